"""Small videos for the browser. A clip, its flow and its depth share a file, and so stay in step."""

from collections.abc import Iterator, Mapping
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from worldreel.benchmark.scoring.media import Media
from worldreel.errors import InputError
from worldreel.flow.dis import dis_flow, to_grey, working_size
from worldreel.media.clip import Clip
from worldreel.media.folders import scene_beside
from worldreel.media.resize import resize_flow, resize_image, with_short_side
from worldreel.media.video import write_video
from worldreel.metrics.geometry.depth import resize_maps
from worldreel.plumbing.files import digest, file_digest
from worldreel.plumbing.parallel import DEFAULT_WORKERS, run_each
from worldreel.plumbing.progress import note
from worldreel.scene import Scene
from worldreel.viewing.preview import colour_depth, colour_flow, depth_range, scene_rows

_VERSION = 1
_SIDE, _FLOW_SIDE, _CRF = 240, 96, 24
_MOST_FRAMES = 500
_FULL_COLOUR = 0.5  # Short sides a second. One scale for all, so that a still video shows no flow.


class Preview(NamedTuple):
    file: str
    frames: int
    fps: float


def _panels(clip: Clip, scene: Scene | None, count: int) -> Iterator[np.ndarray]:
    height, width = (side + side % 2 for side in working_size(clip.format.size, _SIDE))
    size, flow_size = (height, width), with_short_side((height, width), _FLOW_SIDE)
    depth = []
    if scene and scene.depth is not None:
        maps = resize_maps(scene.depth, size)
        near, far = depth_range(maps[:, ::2, ::2])
        coloured = [colour_depth(own, near, far) for own in maps]
        depth = [coloured[row] for row in scene_rows(scene, count)]
    small = (resize_image(frame, size) for frame in islice(clip.frames(), count))
    frames = ((frame, to_grey(frame, flow_size)) for frame in small)
    flow, longest = np.full((*size, 3), 255, np.uint8), _FULL_COLOUR * min(size) / clip.format.fps
    for number, (current, following) in enumerate(pairwise(chain(frames, [None]))):
        assert current
        if following:
            flow = colour_flow(resize_flow(dis_flow(current[1], following[1]), size), longest)
        yield np.vstack([current[0], flow, *depth[number : number + 1]])


def _write(folder: Path, media: Media) -> Preview | None:
    if not (clip := media.open()):
        return None
    scene = scene_beside(media.path)
    key = digest(_VERSION, clip.pixel_key, clip.format.fps, scene.exists() and file_digest(scene))
    preview = Preview(f"{key[:20]}.mp4", min(clip.format.frames, _MOST_FRAMES), clip.format.fps)
    if not (folder / preview.file).exists():
        try:
            write_video(
                folder / preview.file, _panels(clip, media.scene(), preview.frames), preview.fps, crf=_CRF
            )
        except InputError:
            return None
    return preview


def write_previews(media: Mapping[tuple[str, str], Media], folder: Path) -> dict[tuple[str, str], Preview]:
    """Those that `folder` has already are kept."""
    if not media:
        return {}
    done = run_each(lambda key: _write(folder, media[key]), list(media), DEFAULT_WORKERS, "Previews")
    found = {key: preview for key, future in done if (preview := future.result())}
    if gone := len(media) - len(found):
        note(f"{gone} videos have moved or changed since they were scored, and have no preview.")
    return found
