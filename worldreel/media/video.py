"""Video files as a player shows them.

Frames stream through PyAV. decord gives the same pixels, but it decodes ahead without bound, and it
repeats frames in files that were trimmed without re-encoding.
"""

from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import cast

import av
import numpy as np
from av.container import InputContainer

from worldreel.errors import InputError
from worldreel.media.format import DEFAULT_FPS, Format, check_limits
from worldreel.media.picture import Screen
from worldreel.media.timing import even_frames
from worldreel.plumbing.files import atomic_path

# FFmpeg goes by content. Without a list, a playlist named like a video would open other files.
_DEMUXERS = "mov,matroska,avi,gif,mpeg,mpegts,asf,flv,ogg,yuv4mpegpipe"
_PICTURE_A_PACKET = {"h264", "hevc"}
_ALPHA_DECODERS = {"vp8": "libvpx", "vp9": "libvpx-vp9"}  # FFmpeg's own skip WebM's alpha.
_Times = list[
    tuple[int | None, int | None]
]  # Of each picture: its start and duration, in the stream's ticks.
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


def _decoded(path: Path, container: InputContainer, stream: av.VideoStream) -> Iterator[av.VideoFrame]:
    codec: av.VideoCodecContext = stream.codec_context
    has_alpha = {key.lower(): value for key, value in stream.metadata.items()}.get("alpha_mode") == "1"
    if has_alpha and codec.name in _ALPHA_DECODERS:
        codec = cast(av.VideoCodecContext, av.CodecContext.create(_ALPHA_DECODERS[codec.name], "r"))
    codec.thread_type = "NONE"  # With threads, H.264 misses damage: often on slices, and by chance on frames.
    frames = (frame for packet in container.demux(stream) for frame in codec.decode(packet))
    for number, frame in enumerate(frames):
        if frame.is_corrupt:
            raise InputError(f"{path}: frame {number} is damaged")
        yield frame


def decode(path: Path, wanted: Container[int] | None = None) -> Iterator[np.ndarray]:
    """Yield the file's RGB pictures in order: all of them, or those whose number is `wanted`."""
    with _open(path) as (container, stream):
        screen = Screen(path, stream)
        for number, frame in enumerate(_decoded(path, container, stream)):
            if wanted is None or number in wanted:
                yield screen.show(frame)


def probe(path: Path) -> tuple[Format, list[int]]:
    """Return the format on screen, and the picture that each frame shows."""
    packets = _packet_times(path)
    with _open(path) as (container, stream):
        frames = _decoded(path, container, stream)
        if (first := next(frames, None)) is None:
            raise InputError(f"{path}: holds no frames")
        height, width, _ = Screen(path, stream).show(first).shape
        # Some packets show no picture: hidden reference frames, and those that lost theirs to a cut.
        # Where that cannot be ruled out, only the decoder can count the pictures.
        stamps = {start for start, _ in packets}
        times = packets
        if not (
            stream.codec_context.name in _PICTURE_A_PACKET
            and None not in stamps
            and len(stamps) == len(packets)
            and first.pts == min(cast(set[int], stamps))
        ):
            times = [(frame.pts, frame.duration) for frame in chain([first], frames)]
        fps, pictures = _even_frames(path, stream, times)
    return Format(len(pictures), height, width, fps), pictures


def _declared_fps(stream: av.VideoStream) -> float:
    return float(stream.guessed_rate or stream.average_rate or DEFAULT_FPS)


def _even_frames(path: Path, stream: av.VideoStream, times: _Times) -> tuple[float, list[int]]:
    stamped = sorted((start, duration or 0) for start, duration in times if start is not None)
    if len(stamped) < len(times) or not stream.time_base:
        return _declared_fps(stream), list(range(len(times)))
    tick = float(stream.time_base)
    return even_frames(
        path, [start * tick for start, _ in stamped], stamped[-1][1] * tick, _declared_fps(stream)
    )


def _packet_times(path: Path) -> _Times:
    """Walk the packets, which shows truncation without decoding, and return the times of those on show."""
    with _open(path) as (container, stream):
        stored, times, end = 0, [], 0.0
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
                times.append((packet.pts, packet.duration))
        if _ends_early(path, container, stream, stored, end + 0.5 / _declared_fps(stream)):
            raise InputError(f"{path}: truncated; it ends after {stored} frames")
    return times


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
