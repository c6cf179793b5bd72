"""The splits of any folder of videos, measured through an annotator."""

from pathlib import Path

from worldreel.annotators.base import Unsolved
from worldreel.benchmark.splits.manifest import Entry
from worldreel.benchmark.splits.motion import nearest_point_motion
from worldreel.benchmark.splits.selection import Selection, SplitRequest, select
from worldreel.data.sets.videos import Geometry, VideoShot
from worldreel.errors import Faults
from worldreel.formats.videos import find_videos
from worldreel.scene import geometry_frames


def split_videos(folder: Path, geometry: Geometry, request: SplitRequest) -> Selection:
    """Every video is a candidate: the hash that holds clips out does not apply to a user's own."""
    faults = Faults()
    shots = {clip: VideoShot(clip, path, geometry) for clip, path in find_videos(folder, faults).items()}
    faults.raise_if_any()

    def measure(shot: VideoShot) -> Entry:
        window = request.window_in(shot.stored)
        if reason := window.misfit(shot.stored):
            raise Unsolved(f"it is {shot.stored} and cannot be fitted to {request.format}: {reason}")
        scene, _ = shot.scene(window, geometry_frames(request.format.frames))
        return Entry(shot.path.name, window, shot.caption(), nearest_point_motion(scene))

    return select(shots, measure, request)
