"""`bundle` beside COLMAP, on the folder that WORLDREEL_PERF_VIDEOS names.

It holds generated clips at any depth under `generated/`, and real ones as `realestate10k/videos/NAME.mp4`,
each with one row for each frame in `realestate10k/poses/NAME.txt`.
"""

import os
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from worldreel.annotators.base import Unsolved
from worldreel.annotators.bundle.annotator import BundleAnnotator
from worldreel.annotators.colmap import ColmapAnnotator
from worldreel.media.clip import VIDEO_SUFFIXES, Clip
from worldreel.media.video import write_video

ROOT = Path(os.environ.get("WORLDREEL_PERF_VIDEOS", ""))
MIRROR = np.diag([-1, 1, 1])
pytestmark = pytest.mark.skipif(not ROOT.name, reason="WORLDREEL_PERF_VIDEOS names no folder of clips")


def cpu_seconds():
    """Of this process and its children, of which COLMAP is one."""
    return sum(os.times()[:4])


def rotations(annotator, path):
    """The rotation of every frame, or None for an unsolved clip; and the CPU seconds."""
    clip, start = Clip.open(path), cpu_seconds()
    try:
        scene = annotator.annotate(clip, range(clip.format.frames), maps=False)
    except Unsolved:
        return None, cpu_seconds() - start
    return Rotation.from_matrix(scene.camera_to_world[:, :3, :3]), cpu_seconds() - start


def is_confirmed(annotator, path, final, scratch):
    """Whether the mirrored clip, played backwards, gives the same final rotation within 2 degrees or 15%."""
    clip = Clip.open(path)
    write_video(scratch, np.ascontiguousarray(clip.read()[::-1, :, ::-1]), clip.format.fps, lossless=True)
    if (backwards := rotations(annotator, scratch)[0]) is None:
        return False
    apart = (Rotation.from_matrix(MIRROR @ backwards[-1].as_matrix() @ MIRROR) * final).magnitude()
    print(
        f"  {np.degrees(final.as_rotvec()).round(1)}, {np.degrees(apart):.1f} degrees from its mirror image"
    )
    return apart < max(np.radians(2), 0.15 * final.magnitude())


def mean_error(path, found):
    rows = np.loadtxt(path.parents[1] / "poses" / f"{path.stem}.txt", skiprows=1)
    world_to_camera = Rotation.from_matrix(rows[:, 7:].reshape(-1, 3, 4)[..., :3])
    return np.degrees((world_to_camera * world_to_camera[0].inv() * found).magnitude()).mean()


@pytest.mark.parametrize("annotator", [BundleAnnotator(), ColmapAnnotator()], ids=["bundle", "colmap"])
def test_generated_and_real_clips(annotator, once, report, tmp_path, monkeypatch):
    monkeypatch.setenv("WORLDREEL_CACHE", str(tmp_path))
    generated = sorted(path for path in (ROOT / "generated").rglob("*") if path.suffix in VIDEO_SUFFIXES)
    real = sorted((ROOT / "realestate10k" / "videos").glob("*.mp4"))
    _, results = once(lambda: {path: rotations(annotator, path) for path in generated + real})
    solved = {path: found for path, (found, _) in results.items() if found is not None}
    errors = [mean_error(path, solved[path]) for path in real if path in solved]
    is_ours, confirmed = isinstance(annotator, BundleAnnotator), 0
    for path, (_, seconds) in results.items():
        print(f"{path.relative_to(ROOT)}: {'solved' if path in solved else 'unsolved'} in {seconds:.1f} s")
        if is_ours and path in solved and path in generated:
            confirmed += is_confirmed(annotator, path, solved[path][-1], tmp_path / "backwards.mp4")
    report(
        f"{annotator.identity}: solved {len(solved) - len(errors)} of {len(generated)} generated clips"
        + (f", confirmed {confirmed};" if is_ours else ";"),
        f"solved {len(errors)} of {len(real)} real clips, with mean rotation errors of",
        f"{', '.join(f'{error:.2f}' for error in sorted(errors))} degrees;",
        f"{sum(seconds for _, seconds in results.values()):.0f} s of CPU time",
    )
    if is_ours:
        assert len(solved) - len(errors) >= 0.95 * len(generated) and confirmed >= 0.9 * len(generated)
        assert len(errors) == len(real) and np.median(errors) <= 0.3 and max(errors) <= 1
