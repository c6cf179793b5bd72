"""Files as people save them are read as a player or a viewer shows them."""

from contextlib import suppress

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from tests.support.encoding import FINE, encode
from tests.support.footage import footage, write_frames
from worldreel.errors import InputError
from worldreel.media.clip import Clip
from worldreel.media.format import Format, Window
from worldreel.media.images import read_image
from worldreel.media.video import write_video
from worldreel.plumbing.files import file_digest


@pytest.fixture(scope="module")
def video():
    """Strong colours, on which a wrong matrix or range shows."""
    frames = footage("bigbuckbunny", 10, 12, (96, 128)).astype(float)
    grey = frames.mean(axis=-1, keepdims=True)
    return (grey + 1.6 * (frames - grey)).clip(0, 255).astype(np.uint8)


ENCODINGS = {
    "h264.mp4": {},
    "h264.MOV": {},
    "h264.avi": {},
    "hevc.mp4": {"codec": "libx265", "options": FINE | {"x265-params": "log-level=0"}},
    "av1.mkv": {"codec": "libsvtav1"},
    "vp9.webm": {"codec": "libvpx-vp9", "options": FINE | {"b": "0"}},
    "mpeg4.avi": {"codec": "mpeg4", "options": {"b": "20M", "qmax": "1", "qmin": "1"}},
    "10-bit.mkv": {"pixels": "yuv420p10le", "bt709": True},
    "444.mov": {"pixels": "yuv444p"},
    "full range.mp4": {"full_range": True},
    "bt709.mp4": {"bt709": True},
    "bt709 full.webm": {
        "codec": "libvpx-vp9",
        "options": FINE | {"b": "0"},
        "bt709": True,
        "full_range": True,
    },
    "with: sound.mp4": {"audio": True},
    "with sound.mkv": {"audio": True},
}


@pytest.mark.parametrize("name", ENCODINGS)
def test_codecs_containers_and_colours(name, video, tmp_path):
    clip = Clip.open(encode(tmp_path / name, video, **ENCODINGS[name]))
    assert clip.format == Format(12, 96, 128, 8)
    # Blocks average out the coding noise, and leave any shift in colour.
    error = (clip.read() - video.astype(float)).reshape(12, 3, 32, 4, 32, 3).mean(axis=(2, 4))
    assert np.abs(error).mean() < 2


def test_that_bound_notices_a_wrong_matrix(video):
    as_709 = av.VideoFrame.from_ndarray(video[0]).reformat(format="yuv420p", dst_colorspace="ITU709")
    misread = av.VideoFrame.from_ndarray(as_709.to_ndarray(), "yuv420p").to_ndarray(format="rgb24")
    assert np.abs((misread - video[0].astype(float)).reshape(3, 32, 4, 32, 3).mean(axis=(1, 3))).mean() > 3


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_rotation_tag(turns, video, tmp_path):
    clip = Clip.open(encode(tmp_path / "a.mp4", video, pixels="yuv444p", rotation=90 * turns))
    assert np.abs(clip.read() - np.rot90(video, turns, axes=(1, 2)).astype(float)).mean() < 2


def test_wide_pixels_are_stretched(video, tmp_path):
    assert Clip.open(encode(tmp_path / "a.mp4", video, aspect=2)).read().shape == (12, 96, 256, 3)


def test_frames_that_an_edit_list_hides_are_not_read(video, tmp_path):
    clip = Clip.open(encode(tmp_path / "a.mp4", video, pixels="yuv444p", trimmed=3))
    assert np.abs(clip.read() - video[3:].astype(float)).mean() < 2


def test_gif(video, tmp_path):
    frames = [Image.fromarray(frame).quantize() for frame in video]
    frames[0].save(tmp_path / "a.gif", save_all=True, append_images=frames[1:], duration=100)
    clip = Clip.open(tmp_path / "a.gif")
    assert clip.format.fps == 10
    np.testing.assert_array_equal(clip.read(), [frame.convert("RGB") for frame in frames])


def test_odd_sizes_and_lossless_round_trip(video, tmp_path):
    odd = video[:, :71, :101]
    write_video(tmp_path / "exact.mp4", odd, 29.97, lossless=True)
    write_video(tmp_path / "close.mp4", odd, 8)
    np.testing.assert_array_equal(Clip.open(tmp_path / "exact.mp4").read(), odd)
    assert Clip.open(tmp_path / "exact.mp4").format.fps == pytest.approx(29.97)
    assert np.abs(Clip.open(tmp_path / "close.mp4").read() - odd.astype(float)).mean() < 4


def test_the_same_frames_give_the_same_file(video, tmp_path):
    for number in range(5):
        write_video(tmp_path / f"{number}.mp4", video, 8)
    assert len({file_digest(path) for path in tmp_path.iterdir()}) == 1


@pytest.mark.parametrize("name", ["end.mp4", "start.mp4", "a.mkv", "a.avi", "a.gif"])
@pytest.mark.parametrize("share", [0, 0.6, 0.9])
def test_a_truncated_file_is_refused_when_opened(name, share, video, tmp_path):
    options = {"codec": "gif", "pixels": "rgb8", "options": {}} if name == "a.gif" else {}
    path = encode(
        tmp_path / name, video, muxing={"movflags": "faststart"} if "start" in name else None, **options
    )
    whole = path.read_bytes()
    path.write_bytes(whole[: int(len(whole) * share)])
    with pytest.raises(InputError, match=name):
        Clip.open(path)


def test_a_playlist_named_like_a_video_opens_nothing_else(video, tmp_path):
    encode(tmp_path / "other.mp4", video)
    (tmp_path / "a.mp4").write_text("ffconcat version 1.0\nfile other.mp4\n")
    with pytest.raises(InputError, match="not a readable video"):
        Clip.open(tmp_path / "a.mp4")


def test_frames_come_in_natural_order_without_the_litter(video, tmp_path):
    folder = write_frames(tmp_path / "clip", video)
    for name in (".DS_Store", "._1.png", "Thumbs.db", "notes.txt"):
        (folder / name).write_text("litter")
    np.testing.assert_array_equal(Clip.open(folder).read(), video)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: (folder / "5.png").unlink(), "between 4.png and 6.png"),
        (lambda folder: Image.new("RGB", (9, 9)).save(folder / "preview.png"), "not one sequence"),
        (lambda folder: Image.new("RGB", (9, 9)).save(folder / "13.png"), "13.png: is 9x9"),
        (lambda folder: (folder / "7.png").write_bytes((folder / "7.png").read_bytes()[:900]), "7.png"),
    ],
)
def test_a_broken_folder_of_frames_is_refused(damage, message, video, tmp_path):
    damage(write_frames(tmp_path, video))
    with pytest.raises(InputError, match=message):
        Clip.open(tmp_path)


def test_images_as_a_viewer_shows_them(video, tmp_path):
    rgb, path = video[0], tmp_path / "image.png"

    def shown(image, **options):
        image.save(path, **options)
        assert Clip.open(path).format.size == read_image(path).shape[:2]
        return read_image(path)

    grey = np.repeat(rgb[..., :1], 3, axis=-1)
    np.testing.assert_array_equal(shown(Image.fromarray(rgb[..., 0])), grey)
    np.testing.assert_array_equal(shown(Image.fromarray(rgb[..., 0].astype(np.uint16) * 257)), grey)
    opaque = np.arange(128) < 64
    rgba = np.dstack([rgb, np.broadcast_to(255 * opaque, (96, 128))]).astype(np.uint8)
    np.testing.assert_array_equal(shown(Image.fromarray(rgba)), np.where(opaque[:, None], rgb, 255))
    exif = Image.Exif()
    exif[0x0112] = 6
    np.testing.assert_array_equal(shown(Image.fromarray(np.rot90(rgb)), exif=exif), rgb)


def test_an_oversized_image_is_refused_from_its_header(tmp_path):
    Image.new("1", (8000, 5000)).save(tmp_path / "huge.png")
    with pytest.raises(InputError, match="past the limit"):
        Clip.open(tmp_path / "huge.png")


def test_fitting_takes_the_nearest_frames_and_the_centre(video, tmp_path):
    write_video(tmp_path / "a.mp4", video, 20, lossless=True)
    clip = Clip.open(tmp_path / "a.mp4")
    np.testing.assert_array_equal(
        clip.fitted(Format(5, 96, 96, 8)).read(), video[[0, 3, 5, 8, 10], :, 16:112]
    )
    with pytest.raises(InputError, match="takes 14 of its frames"):
        clip.fitted(Format(6, 96, 96, 8))
    with pytest.raises(InputError, match="frame rate is below"):
        clip.fitted(Format(2, 96, 96, 30))


@given(*[st.integers(16, 2000)] * 4, st.floats(8, 120))
def test_a_fitted_window_stays_inside_and_never_repeats_a_frame(height, width, to_height, to_width, fps):
    source = Format(1000, height, width, fps)
    window = Window.fit(source, Format(49, to_height, to_width, 8))
    assert window.misfit(source) is None and np.diff(window.source_frames).min() >= 1


def test_damage_inside_a_stream_is_reported(tmp_path):
    write_video(path := tmp_path / "clip.mp4", footage(size=(320, 480)), 8)
    whole, rng, missed = path.read_bytes(), np.random.default_rng(0), 0
    for start in rng.integers(1000, len(whole) - 2000, 30):
        path.write_bytes(whole[:start] + rng.bytes(200) + whole[start + 200 :])
        with suppress(InputError):
            missed += len(Clip.open(path).read()) > 0
    assert missed <= 3  # H.264 has no checksum, so some damage is valid data; in small frames, much is.
