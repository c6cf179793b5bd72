import av
import numpy as np
import pytest

from worldreel.data.procedural.render import procedural_sample
from worldreel.data.random_access import read_window, sought_frames
from worldreel.media.clip import Clip
from worldreel.media.format import Format, Window


@pytest.fixture(scope="module")
def video():
    return procedural_sample(3, Format(40, 72, 128, 8)).video


def encode(path, video, codec, options):
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, 30, options)
        stream.codec_context.height, stream.codec_context.width = video.shape[1:3]
        for frame in video:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
        container.mux(stream.encode())
    return Clip.open(path)


def test_an_ordinary_video_is_sought(video, tmp_path):
    clip = encode(tmp_path / "a.mp4", video, "libx264", {"g": "12"})
    np.testing.assert_array_equal(sought_frames(clip, [14, 22, 30]), clip.read()[[14, 22, 30]])


def test_open_groups_of_pictures_give_the_right_frames(video, tmp_path):
    clip = encode(tmp_path / "a.mp4", video, "libx265", {"g": "12", "x265-params": "log-level=0"})
    for start in 0, 4, 10, 23:
        window = Window.fit(clip.stored, Format(4, 32, 48, 10), start)
        np.testing.assert_array_equal(read_window(clip, window), clip.through(window).read())
