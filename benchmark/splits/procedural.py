"""The splits of the procedural scenes."""

import itertools

from worldreel.benchmark.splits.manifest import Entry
from worldreel.benchmark.splits.motion import scene_flow_motion
from worldreel.benchmark.splits.selection import Selection, SplitRequest, select
from worldreel.data.procedural.render import procedural_sample, scene_name
from worldreel.data.procedural.world import World
from worldreel.data.sets.procedural import check_count, scene_seeds
from worldreel.media.format import Format
from worldreel.media.resize import with_short_side
from worldreel.scene import GEOMETRY_STRIDE, geometry_frames

CANDIDATES_PER_CLIP = 4
_MAP_SIDE = 48


def split_procedural(request: SplitRequest, pool: int | None = None) -> Selection:
    """From the first `pool` held-out scenes."""
    check_count("--pool", pool or 0)
    target = request.format
    # Small, and with only the geometry frames, so that the scene flow leads from one of those to the next.
    count, size = len(geometry_frames(target.frames)), with_short_side(target.size, _MAP_SIDE)
    sketch = Format(count, *size, target.fps / GEOMETRY_STRIDE)

    def measure(seed: int) -> Entry:
        prompt = World.draw(seed).caption((target.frames - 1) / target.fps)
        motion = scene_flow_motion(procedural_sample(seed, sketch).scene)
        return Entry(None, request.window_in(target), prompt, motion)

    seeds = itertools.islice(scene_seeds(held_out=True), pool or CANDIDATES_PER_CLIP * request.size)
    return select({scene_name(seed): seed for seed in seeds}, measure, request)
