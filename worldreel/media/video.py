"""Video files as a player shows them.

Frames stream through PyAV. decord gives the same pixels, but it decodes ahead without bound, and it
repeats frames in files that were trimmed without re-encoding.
"""

import math
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from worldreel.errors import InputError
from worldreel.media.format import DEFAULT_FPS, Format, check_limits
from worldreel.media.resize import resize_image
from worldreel.plumbing.files import atomic_path

# FFmpeg goes by content. Without a list, a playlist named like a video would open other files.
_DEMUXERS = "mov,matroska,avi,gif,mpeg,mpegts,asf,flv,ogg,yuv4mpegpipe"
_BT601 = 6
_AUDIO_DELAY = 0.25  # Seconds by which an audio encoder's priming can lengthen a file.


@contextmanager
def _open(path: Path) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    try:
        # An absolute path cannot be mistaken for an address, as "a:b.mp4" would be.
        options = {"format_whitelist": _DEMUXERS}
        with av.open(str(path.absolute()), options=options) as container:
            stream = container.streams.best("video")
            if not isinstance(stream, av.VideoStream) or stream.codec_context is None:
                raise InputError(f"{path}: holds no video stream")
            check_limits(path, stream.frames, stream.codec_context.height, stream.codec_context.width)
            yield container, stream
    except av.FFmpegError as error:
        raise InputError(f"{path}: not a readable video; it may be truncated ({error.strerror})") from error


def decode(path: Path, wanted: Container[int] | None = None) -> Iterator[np.ndarray]:
    """RGB frames in order: all of them, or those whose number is `wanted`."""
    reformatter = VideoReformatter()
    with _open(path) as (container, stream):
        pixel_aspect = float(stream.sample_aspect_ratio or 1)
        # With threads, H.264 misses damage: often on slices, and by chance on frames.
        stream.codec_context.thread_type = "NONE"
        for number, frame in enumerate(container.decode(stream)):
            if frame.is_corrupt:
                raise InputError(f"{path}: frame {number} is damaged")
            if wanted is None or number in wanted:
                rgb = reformatter.reformat(frame, format="rgb24", interpolation="BICUBIC").to_ndarray()
                square = resize_image(rgb, (frame.height, round(frame.width * pixel_aspect)))
                yield np.ascontiguousarray(np.rot90(square, round(frame.rotation / 90)))


def probe(path: Path) -> Format:
    """The format on screen. Walks the packets, so truncation shows without decoding the whole file."""
    with _open(path) as (container, stream):
        stored, shown, times, end = 0, 0, [], 0.0
        for packet in container.demux():
            if packet.pts is not None and packet.time_base:
                end = max(end, float((packet.pts + (packet.duration or 0)) * packet.time_base))
            if packet.stream_index != stream.index or not packet.size:
                continue
            if packet.is_corrupt:
                raise InputError(f"{path}: truncated in frame {stored}")
            stored += 1
            check_limits(path, stored, stream.codec_context.height, stream.codec_context.width)
            if not packet.is_discard:
                shown += 1
                if packet.pts is not None and packet.time_base:
                    times.append(float(packet.pts * packet.time_base))
        fps = _frame_rate(stream, times)
        if _ends_early(path, container, stream, stored, end + 0.5 / fps):
            raise InputError(f"{path}: truncated; it ends after {stored} frames")
    first = next(decode(path), None)
    if first is None:
        raise InputError(f"{path}: holds no frames")
    return Format(shown, first.shape[0], first.shape[1], fps)


def _frame_rate(stream: av.VideoStream, times: list[float]) -> float:
    """The declared rate, unless the time stamps say otherwise, as in variable-rate recordings."""
    declared = float(stream.guessed_rate or stream.average_rate or DEFAULT_FPS)
    span = max(times) - min(times) if times else 0
    if span == 0 or math.isclose(span * declared, len(times) - 1, rel_tol=0.02, abs_tol=0.5):
        return declared
    return (len(times) - 1) / span


def _ends_early(
    path: Path, container: InputContainer, stream: av.VideoStream, stored: int, end: float
) -> bool:
    if container.format.name == "gif":  # A GIF declares no length, but it has a closing mark.
        with path.open("rb") as file:
            file.seek(-2, 2)
            return file.read() != b"\x00;"
    if "matroska" in container.format.name:
        slack = _AUDIO_DELAY if container.streams.audio else 0
        return end + slack < (container.duration or 0) / av.time_base
    if container.format.name == "avi":  # Its count is of time slots, and some may be empty.
        return stored < stream.frames and end < stream.frames * (stream.time_base or 0)
    return stored < stream.frames and end < (stream.duration or 0) * (stream.time_base or 0)


def write_video(
    path: Path, frames: Iterable[np.ndarray], fps: float, *, lossless: bool = False, crf: int = 12
) -> None:
    """H.264: playable in a browser and closer to the frames at a lower `crf`, or else exact in RGB."""
    with atomic_path(path) as partial, av.open(str(partial.absolute()), "w") as container:
        rate = Fraction(fps).limit_denominator(1001)
        # With threads or its macroblock tree, x264 encodes the same frames differently from run to run.
        options = {"crf": str(0 if lossless else crf), "preset": "veryfast", "threads": "1", "mbtree": "0"}
        stream = container.add_stream("libx264rgb" if lossless else "libx264", rate, options)
        assert isinstance(stream, av.VideoStream)
        codec = stream.codec_context
        for number, frame in enumerate(frames):
            if number == 0:
                codec.height, codec.width = frame.shape[:2]
                odd = codec.height % 2 or codec.width % 2
                codec.pix_fmt = "rgb24" if lossless else "yuv444p" if odd else "yuv420p"
                if not lossless:
                    codec.colorspace = _BT601
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(frame), "rgb24")))
        container.mux(stream.encode())
