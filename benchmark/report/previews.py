"""Small videos for the browser. A clip, its flow and its depth share a file, and so stay in step."""

from collections.abc import Iterator, Mapping
from itertools import chain, islice, pairwise
from typing import NamedTuple

import numpy as np

from worldreel.benchmark.results.media import Media
from worldreel.errors import InputError
from worldreel.flow.dis import dis_flow, to_grey, working_size
from worldreel.media.clip import Clip
from worldreel.media.resize import resize_flow, resize_image, with_short_side
from worldreel.media.video import write_video
from worldreel.metrics.geometry.depth import resize_maps
from worldreel.plumbing.files import digest
from worldreel.plumbing.ledger import Ledger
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
        coloured = [colour_depth(frame, near, far) for frame in maps]
        depth = [coloured[row] for row in scene_rows(scene, count)]
    small = (resize_image(frame, size) for frame in islice(clip.frames(), count))
    frames = ((frame, to_grey(frame, flow_size)) for frame in small)
    flow, longest = np.full((*size, 3), 255, np.uint8), _FULL_COLOUR * min(size) / clip.format.fps
    for number, (current, following) in enumerate(pairwise(chain(frames, [None]))):
        assert current
        if following:
            flow = colour_flow(resize_flow(dis_flow(current[1], following[1]), size), longest)
        yield np.vstack([current[0], flow, *depth[number : number + 1]])


def preview_name(media: Media) -> str:
    """Return the preview's place in the site, from what was recorded when the video was scored."""
    fps = media.window.format.fps if media.window else media.fps
    return f"previews/{digest(_VERSION, media.pixel_key, fps, media.scene_digest or False)[:20]}.mp4"


def _write(site: Ledger, media: Media) -> Preview | None:
    path = site.folder / preview_name(media)
    try:
        if not path.exists() and (clip := media.open()):
            with site.writing(preview_name(media)) as partial:
                panels = _panels(clip, media.scene(), min(clip.format.frames, _MOST_FRAMES))
                write_video(partial, panels, clip.format.fps, crf=_CRF)
        format = Clip.open(path).format
    except InputError:
        return None
    return Preview(path.name, format.frames, format.fps)


def write_previews(media: Mapping[tuple[str, str], Media], site: Ledger) -> dict[tuple[str, str], Preview]:
    """Those that the site has already are kept, even if their videos have gone."""
    done = run_each(lambda key: _write(site, media[key]), list(media), DEFAULT_WORKERS, "Previews")
    found = {key: preview for key, future in done if (preview := future.result())}
    if gone := len(media) - len(found):
        note(f"{gone} videos have moved or changed since they were scored, and have no preview.")
    return found
