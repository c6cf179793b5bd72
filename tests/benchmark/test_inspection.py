import numpy as np
import pytest

from tests.worldreel.formats.writers import WRITERS
from worldreel.benchmark.inspection import inspect_path
from worldreel.data.procedural.render import procedural_sample
from worldreel.errors import InputError
from worldreel.formats.conventions import Conventions
from worldreel.media.format import Format
from worldreel.media.video import write_video


@pytest.fixture(scope="module")
def sample():
    return procedural_sample(1000, Format(5, 64, 96, 2))


def test_a_trajectory(tmp_path):
    (tmp_path / "a.txt").write_text("0 0 0 0 0 0 0 1\n0.5 3 0 0 0 0 0 1\n1 3 4 0 0 0.7071 0 0.7071\n")
    inspection = inspect_path(tmp_path / "a.txt")
    facts = dict(inspection.facts)
    assert (facts["Format"], facts["Rate"]) == ("TUM", "2 poses a second, over 1 s")
    assert facts["Camera"] == "travels 7 and turns 90.0°; ends 5 and 90.0° from its start"
    assert inspection.scene_parts == {"camera_to_world"} and not inspection.has_video
    assert str(inspection).endswith("Looks wrong:  nothing")


def test_a_video_is_checked_against_the_geometry_beside_it(tmp_path, sample):
    write_video(tmp_path / "a.mp4", sample.video, 2)
    assert inspect_path(tmp_path / "a.mp4").scene_parts == set()
    np.savez(tmp_path / "a.npz", **sample.scene.arrays | {"depth": 1000 * sample.scene.depth})
    for name in "a.mp4", "a.npz":
        inspection = inspect_path(tmp_path / name)
        assert inspection.has_video and {"depth", "scene_flow"} < inspection.scene_parts
        assert "5 frames of 64x96" in str(inspection) and "--conventions depth-unit=0.001" in str(inspection)
    assert not inspect_path(tmp_path / "a.mp4", Conventions.parse("depth-unit=mm")).warnings


def test_a_folder_counts_clips_and_geometry(tmp_path, sample):
    for name in "abc":
        write_video(tmp_path / f"{name}.mp4", sample.video, 2)
    WRITERS["monst3r"](tmp_path, "a", sample.scene)
    (tmp_path / "b.npz").write_text("damaged")
    inspection = inspect_path(tmp_path)
    assert dict(inspection.facts)["Folder"] == "3 clips, and geometry for 2"
    assert dict(inspection.facts)["Format"] == "MonST3R" and "b.npz" in inspection.faults[0]
    assert inspection.warnings == ["1 of the clips have no geometry, the first being c"]


def test_an_empty_folder_is_refused(tmp_path):
    with pytest.raises(InputError, match="holds no videos, frames or geometry"):
        inspect_path(tmp_path)
