import csv
import itertools
import json
import zipfile

import numpy as np
import OpenEXR
import pytest
from scipy.sparse import csr_array
from scipy.spatial.transform import Rotation

from worldreel.benchmark.splits.selection import SplitRequest
from worldreel.benchmark.splits.spatialvid import groups_to_download, split_spatialvid
from worldreel.data.holdout import is_held_out
from worldreel.data.sets.spatialvid.metadata import Metadata
from worldreel.errors import InputError
from worldreel.media.format import Format

FORMAT = Format(9, 16, 24, 8.0)  # One second.
HEADER = [
    "",
    "id",
    "video path",
    "annotation path",
    "num frames",
    "fps",
    "resolution",
    "dynamicRatio",
    "sceneType",
]
TABLE = "data/train/SpatialVID_HQ_metadata.csv"


def ids(count, held_out):
    names = (f"clip-{number}" for number in itertools.count())
    return list(itertools.islice((name for name in names if is_held_out(name) == held_out), count))


HELD_OUT, OTHERS = ids(6, True), ids(3, False)


def folder_of(root, clip):
    return next(root.glob(f"annotations/*/{clip}"))


@pytest.fixture
def root(tmp_path):
    """Clip number n starts at (1, 0, 0), travels n units a second and turns 0.5 radians a second."""
    rows = []
    for number, clip in enumerate(HELD_OUT + OTHERS):
        group, (fps, stride) = f"group_{1 + number // 4:04d}", [(30000 / 1001, 5), (30.0, 6)][number % 2]
        folder = tmp_path / "annotations" / group / clip
        folder.mkdir(parents=True)
        seconds = np.arange(0, 45, stride) / fps
        to_camera = Rotation.from_rotvec(np.outer(seconds, (0, -0.5, 0)))
        centres = np.outer(seconds, (0, 0, number)) + np.array([1, 0, 0])
        np.save(folder / "poses.npy", np.hstack([-to_camera.apply(centres), to_camera.as_quat()]))
        (folder / "caption.json").write_text(
            json.dumps({"SceneDescription": clip, "CameraMotion": "Forward."})
        )
        paths = f"videos/{group}/{clip}.mp4", f"annotations/{group}/{clip}"
        rows.append([number, clip, *paths, 45, fps, "32x18", 0.04, "Urban;Street, wet"])
    rows.append(
        [90, "short", "videos/group_0001/short.mp4", "annotations/group_0001/short", 9, 30, "32x18", 0, ""]
    )
    rows.append(
        [91, "far", "videos/group_0077/far.mp4", "annotations/group_0077/far", 45, 30, "32x18", 0, ""]
    )
    (tmp_path / TABLE).parent.mkdir(parents=True)
    with (tmp_path / TABLE).open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([HEADER, *rows])
    return tmp_path


def split(root, size=3, **options):
    return split_spatialvid(Metadata(root), SplitRequest(size, format=FORMAT, **options))


def add_masks(root, clip, mask):
    count = len(np.load(folder_of(root, clip) / "poses.npy"))
    parts = ("data", "indices", "indptr")
    arrays = {f"f_{row}_{part}": getattr(csr_array(mask), part) for row in range(count) for part in parts}
    np.savez(folder_of(root, clip) / "dyn_masks.npz", shape=mask.shape, **arrays)
    return count


def test_complex_takes_the_held_out_clips_that_move_most(root, capsys):
    selection = split(root)
    assert set(selection.complex.clips) == set(HELD_OUT[3:])
    assert set(selection.candidates) == set(HELD_OUT)
    for number, clip in enumerate(HELD_OUT):
        motion = selection.candidates[clip].motion
        assert motion.camera == pytest.approx(number + 0.5, rel=2e-3)
        assert (motion.objects, motion.formula) == (0.05, "proxy-ratio")
    assert "group_0077" in capsys.readouterr().err


def test_the_seed_decides_the_general_split_alone(root):
    selections = [split(root, seed=seed) for seed in range(4)]
    assert len({tuple(selection.general.clips) for selection in selections}) > 1
    assert len({tuple(selection.complex.clips) for selection in selections}) == 1


def test_a_small_root_is_drawn_from_whole_and_says_so(root, capsys):
    assert set(split(root, size=7).candidates) == {*HELD_OUT, *OTHERS}
    assert "drawn from all" in capsys.readouterr().err
    with pytest.raises(InputError, match="only 9 clips"):
        split(root, size=10)


def test_a_spreadsheet_and_workers_change_nothing(root):
    before = split(root, workers=1)
    with (root / TABLE).open(newline="") as file:
        header, *rows = csv.reader(file)
    for row in rows:
        row[5], row[7] = (f"{float(row[at]):.10g}".replace(".", ",") for at in (5, 7))
    with (root / TABLE).open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, delimiter=";").writerows([header, *reversed(rows)])
    assert split(root, workers=3) == before


def test_only_groups_with_a_missing_video_are_asked_for(root):
    complex = split(root).complex
    assert groups_to_download(root, [complex]) == ["group_0001", "group_0002"]
    (root / "videos/group_0001").mkdir(parents=True)
    (root / complex.clips[HELD_OUT[3]].video).touch()
    assert groups_to_download(root, [complex]) == ["group_0002"]


def test_masks_count_inside_the_crop_only(root):
    mask = np.zeros((18, 32), bool)
    mask[:, :2] = True
    add_masks(root, HELD_OUT[0], mask)
    add_masks(root, HELD_OUT[1], ~mask)
    motions = [split(root).candidates[clip].motion for clip in HELD_OUT[:2]]
    assert [(motion.objects, motion.formula) for motion in motions] == [
        (0, "proxy-masks"),
        (0.25, "proxy-masks"),
    ]


def test_depth_is_used_once_every_candidate_has_it(root):
    OpenEXR.File({"type": OpenEXR.scanlineimage}, {"Z": np.full((9, 16), 0.25, np.float16)}).write(
        str(root / "z.exr")
    )
    for clip in HELD_OUT:
        assert split(root).candidates[clip].motion.formula == "proxy-ratio"
        count, folder = add_masks(root, clip, np.zeros((18, 32), bool)), folder_of(root, clip)
        np.save(folder / "intrinsics.npy", np.tile([1, 1.8, 0.5, 0.5], (count, 1)))
        (root / "depths" / folder.parent.name).mkdir(parents=True, exist_ok=True)
        with zipfile.ZipFile(root / "depths" / folder.parent.name / f"{clip}.zip", "w") as archive:
            for row in range(count):
                archive.write(root / "z.exr", f"{row:05d}.exr")
    motion = split(root).candidates[HELD_OUT[4]].motion
    assert (motion.camera, motion.formula) == (pytest.approx(4 / 4 + 0.5, rel=2e-3), "nearest-point")


def test_damaged_annotations_are_all_listed_or_left_out(root):
    (folder_of(root, HELD_OUT[0]) / "poses.npy").write_bytes(b"<html>")
    (folder_of(root, HELD_OUT[5]) / "caption.json").write_text("{}")
    with pytest.raises(InputError) as caught:
        split(root)
    assert all(word in str(caught.value) for word in ("poses.npy", "caption.json", "--skip-bad"))
    assert set(split(root, skip_bad=True).candidates) == set(HELD_OUT[1:5])


def test_a_repeated_row_is_refused(root):
    text = (root / TABLE).read_text()
    (root / TABLE).write_text(text + text.splitlines()[1])
    with pytest.raises(InputError, match=f"twice.*{HELD_OUT[0]}"):
        split(root)
