"""Timing, transparency and orientation, as a player shows them."""

import os

import av
import numpy as np
import pytest
from PIL import Image

from tests.support.encoding import copy_packets, encode
from tests.support.footage import footage
from worldreel.errors import Faults, InputError
from worldreel.media.clip import Clip
from worldreel.media.folders import find_clips
from worldreel.media.format import Format
from worldreel.media.images import write_image
from worldreel.media.video import write_video

EXACT = {"codec": "libx264rgb", "pixels": "rgb24", "options": {"crf": "0"}}


def greys(levels):
    return np.broadcast_to(np.uint8(levels)[:, None, None, None], (len(levels), 32, 32, 3))


def levels(clip):
    return clip.read()[:, 0, 0, 0].tolist()


def animate(path, video, duration=100):
    first, *rest = map(Image.fromarray, video)
    first.save(path, save_all=True, append_images=rest, duration=duration, lossless=True)
    return path


@pytest.mark.parametrize("suffix", ["gif", "webp", "png", "apng"])
def test_held_frames_of_an_animation_are_repeated(suffix, tmp_path):
    shown = [0, 40, 40, 40, 80, 120] + [160] * 19
    clip = Clip.open(animate(tmp_path / f"a.{suffix}", greys(shown)))
    assert levels(clip) == shown and clip.format.fps == pytest.approx(10)


def test_animations_are_clips_even_if_one_never_moves(tmp_path):
    animate(tmp_path / "moves.webp", greys([0, 40, 80]))
    animate(tmp_path / "frozen.webp", greys([40, 40, 40]))
    write_image(tmp_path / "thumbnail.jpg", greys([0])[0])
    assert sorted(find_clips(tmp_path, Faults())) == ["frozen", "moves"]


def test_animations_are_never_the_frames_of_one_clip(tmp_path):
    for number in range(3):
        animate(tmp_path / f"take{number}.webp", greys([0, 40, 80]))
    with pytest.raises(InputError, match=r"take0\.webp: holds several pictures"):
        Clip.open(tmp_path)


def test_a_variable_rate_is_fitted_by_time(tmp_path):
    ticks = [*range(48), *range(48, 97, 3)]
    clip = Clip.open(encode(tmp_path / "a.mp4", greys(ticks), fps=48, ticks=ticks, **EXACT))
    assert levels(clip.fitted(Format(17, 32, 32, 8))) == list(range(0, 97, 6))


def test_a_trim_without_encoding_keeps_the_rate(tmp_path):
    options = {"x264-params": "bframes=3:b-adapt=0:scenecut=0"}
    whole = encode(tmp_path / "whole.mp4", footage(frames=24), options=options, fps=24)
    clip = Clip.open(copy_packets(whole, tmp_path / "cut.mp4", lambda packets: packets[:14]))
    assert clip.format.fps == 24 and len(clip.read()) == clip.format.frames
    np.testing.assert_array_equal(clip.read()[:13], Clip.open(whole).read()[:13])


def test_packets_that_lost_their_references_to_a_cut_are_no_frames(tmp_path):
    options = {"x265-params": "log-level=0:keyint=10:min-keyint=10:bframes=3:b-adapt=0:scenecut=0"}
    whole = encode(tmp_path / "whole.mp4", footage(frames=24), "libx265", options=options)

    def from_second_key_frame(packets):
        return packets[[at for at, packet in enumerate(packets) if packet.is_keyframe][1] :]

    cut = copy_packets(whole, tmp_path / "cut.mkv", from_second_key_frame)
    with av.open(str(cut)) as container:
        assert sum(bool(packet.size) for packet in container.demux()) > 14
    np.testing.assert_array_equal(Clip.open(cut).read(), Clip.open(whole).read()[10:])


@pytest.mark.parametrize("turns", range(4))
def test_a_display_matrix_that_mirrors(turns, tmp_path):
    video = footage(frames=2)
    clip = Clip.open(encode(tmp_path / "a.mp4", video, rotation=90 * turns, mirrored=True, **EXACT))
    np.testing.assert_array_equal(clip.read(), np.rot90(video, turns, axes=(1, 2))[:, :, ::-1])


@pytest.mark.parametrize(
    ("name", "codec", "pixels"), [("a.mov", "png", "rgba"), ("a.webm", "libvpx-vp9", "yuva420p")]
)
def test_a_transparent_video_goes_on_white(name, codec, pixels, tmp_path):
    video = np.full((3, 32, 64, 4), 60, np.uint8)
    video[..., 3] = 255 * (np.arange(64) < 32)
    shown = Clip.open(encode(tmp_path / name, video, codec, pixels, {})).read().astype(int)
    assert np.abs(shown[:, :, :24] - 60).max() <= 3 and shown[:, :, 40:].min() >= 252


@pytest.mark.parametrize(("transfer", "kind"), [(16, "PQ"), (18, "HLG")])
def test_hdr_is_refused_by_name(transfer, kind, tmp_path):
    path = encode(tmp_path / "a.mp4", footage(frames=2), pixels="yuv420p10le", transfer=transfer)
    with pytest.raises(InputError, match=f"HDR video .{kind}"):
        Clip.open(path)


def test_float_frames(tmp_path):
    Image.fromarray(np.full((8, 8), 0.4, np.float32)).save(tmp_path / "0.tif")
    assert levels(Clip.open(tmp_path)) == [102]
    Image.fromarray(np.full((8, 8), -0.4, np.float32)).save(tmp_path / "1.tif")
    with pytest.raises(InputError, match="holds floats"):
        Clip.open(tmp_path).read()


@pytest.mark.parametrize(
    "names",
    [
        [f"{number / 8:g}" for number in range(11)],
        [f"t{number / 8}" for number in range(11)],
        [f"{number / 30:.3f}" for number in range(11)],
        [f"take1.{number}" for number in range(12)],
    ],
)
def test_frames_named_by_time_or_by_two_counters(names, tmp_path):
    for level, name in enumerate(names):
        write_image(tmp_path / f"{name}.png", greys([level])[0])
    assert levels(Clip.open(tmp_path)) == list(range(len(names)))
    (tmp_path / f"{names[3]}.png").unlink()
    with pytest.raises(InputError, match="missing or doubled"):
        Clip.open(tmp_path)


def test_spreading_reaches_the_last_frame(tmp_path):
    write_video(tmp_path / "a.mp4", greys(range(21)), 24, lossless=True)
    assert levels(Clip.open(tmp_path / "a.mp4").fitted(Format(5, 32, 32, 8), spread=True)) == [
        0,
        5,
        10,
        15,
        20,
    ]


def test_a_name_that_is_no_utf_8(tmp_path):
    write_video(tmp_path / "a.mp4", greys([0, 9]), 8, lossless=True)
    (tmp_path / "a.mp4").rename(tmp_path / os.fsdecode(b"caf\xe9.mp4"))
    assert levels(Clip.open(find_clips(tmp_path, Faults())["caf%E9"])) == [0, 9]
