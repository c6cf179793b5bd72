"""Reading a window from the middle of a data set's video, without decoding all that comes before it.

decord seeks, but in some files it lands on the wrong frame and says nothing: HEVC with open groups of
pictures is one kind. So each key frame that it seeks to is checked, and such a file is streamed instead.
"""

import bisect
from collections.abc import Sequence
from importlib.util import find_spec

import av
import numpy as np

from worldreel.media.clip import Clip
from worldreel.media.format import Window
from worldreel.media.picture import Screen
from worldreel.media.resize import resize_image


def read_window(clip: Clip, window: Window) -> np.ndarray:
    """The same frames as `clip.through(window).read()`."""
    streamed = clip.through(window)
    frames = sought_frames(clip, window.source_frames) if find_spec("decord") else None
    if frames is None:
        return streamed.read()
    return np.stack([resize_image(frame[window.crop.slices], window.format.size) for frame in frames])


def sought_frames(clip: Clip, numbers: Sequence[int]) -> list[np.ndarray] | None:
    """Those frames of a video file, or None if decord cannot be trusted with it."""
    import decord

    if clip.pictures:
        return None
    try:
        keys, pictures = _key_frames(clip, numbers)
        reader = decord.VideoReader(str(clip.path.absolute()), num_threads=1, fault_tol=0)
        if (len(reader), reader.get_key_indices()) != (clip.stored.frames, keys):
            return None
        wanted = sorted({*numbers, *pictures})
        frames = dict(zip(wanted, reader.get_batch(wanted).asnumpy(), strict=True))
        del reader  # While it lives, it keeps decoding ahead.
    except (
        decord.DECORDError,
        decord.DECORDLimitReachedError,
        av.FFmpegError,
        RuntimeError,
        LookupError,
        ValueError,
    ):
        return None  # If the file is damaged, streaming says where.
    if not all(np.array_equal(frames[key], picture) for key, picture in pictures.items()):
        return None
    return (
        [frames[number] for number in numbers] if frames[numbers[0]].shape[:2] == clip.stored.size else None
    )


def _key_frames(clip: Clip, numbers: Sequence[int]) -> tuple[list[int], dict[int, np.ndarray]]:
    """The numbers of all key frames, and the pictures of those from which `numbers` are decoded."""
    with av.open(str(clip.path.absolute())) as container:
        stream = container.streams.video[0]
        packets = [packet for packet in container.demux(stream) if packet.size and not packet.is_discard]
        packets.sort(key=lambda packet: packet.pts or 0)
        keys = [number for number, packet in enumerate(packets) if packet.is_keyframe]
        pictures = {}
        for key in sorted({keys[bisect.bisect_right(keys, number) - 1] for number in numbers}):
            (frame,) = *stream.decode(packets[key]), *stream.decode(None)
            pictures[key] = Screen(clip.path, stream).show(frame)
            stream.codec_context.flush_buffers()
    return keys, pictures
