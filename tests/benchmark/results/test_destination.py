"""Results are never stale, mixed or lost, and a user's files are never touched."""

import shutil
import threading
from pathlib import Path

import pandas as pd
import pytest

import worldreel
from tests.support.sliding import MOTION, values, write_sliding
from worldreel.plumbing.files import locked


def test_a_second_method_joins_the_first(score_motion):
    score_motion(write_sliding(Path("a"), 3))
    first = values(worldreel.load_results(Path("out")))
    code, table, _ = score_motion(write_sliding(Path("b"), 1))
    both = worldreel.load_results(Path("out"))
    assert code == 0 and both.methods == ["a", "b"] and "\na " in table
    assert first.items() <= values(both).items() and not Path("out/earlier").exists()


def test_another_metric_joins_the_others(score_motion):
    score_motion(write_sliding(Path("a"), 3))
    score_motion("a", metrics="object_motion")
    assert len(values(worldreel.load_results(Path("out")))) == 4


@pytest.mark.parametrize(("name", "options"), [("a", {"speed": 0}), ("b", {"speed": 3, "frames": 7})])
def test_results_that_cannot_stay_are_moved_aside(name, options, score_motion):
    score_motion(write_sliding(Path("a"), 3))
    first = values(worldreel.load_results(Path("out")))
    code, _, err = score_motion(write_sliding(Path(name), **options))
    (place,) = Path("out/earlier").iterdir()
    assert code == 0 and str(place) in err and values(worldreel.load_results(place)) == first
    assert worldreel.load_results(Path("out")).methods == [name]


def test_saved_tables_follow_a_new_score_unless_they_were_edited(score_motion, cli):
    score_motion(write_sliding(Path("a"), 3))
    cli("table", "out", "--save")
    for name in "all.tex", "mine.tex":
        Path("out/tables", name).write_text("by hand")
    _, _, err = score_motion(write_sliding(Path("a"), 0))
    assert pd.read_csv("out/tables/all.csv")["value"].equals(pd.read_csv("out/summary.csv")["value"])
    assert "all.tex" in err and cli("table", "out", "--save")[0] == 2
    assert [path.read_text() for path in Path("out/tables").glob("*.tex")] == ["by hand"] * 2


def test_a_failed_rerun_leaves_no_current_results_and_a_typo_does(score_motion, cli):
    score_motion(write_sliding(Path("a"), 3))
    shutil.copytree("out", "base")
    assert score_motion("a", metrics="typo")[0] == 2 and cli("check", "out", "--against", "base")[0] == 0
    Path("a/c0.mp4").write_bytes(b"")
    assert score_motion("a")[0] == 2
    code, _, err = cli("check", "out", "--against", "base")
    assert code == 2 and "has not finished" in err and cli("table", "out")[0] == 2
    score_motion(write_sliding(Path("a"), 3))
    assert cli("check", "out", "--against", "base")[0] == 0


@pytest.mark.parametrize("has_results", [False, True])
def test_a_users_media_json_stays(has_results, score_motion):
    write_sliding(Path("a"), 3)
    score_motion("a") if has_results else Path("out").mkdir()
    Path("out/media.json").write_text('{"mine": 1}')
    assert score_motion("a")[0] == 2 and Path("out/media.json").read_text() == '{"mine": 1}'


def test_a_command_waits_for_another_on_the_same_folder(tmp_path):
    options = {"out": tmp_path / "out", "protocol": "lite", "metrics": MOTION}
    second = threading.Thread(target=worldreel.score, args=[write_sliding(tmp_path / "a", 3)], kwargs=options)
    with locked(tmp_path / "out"):
        second.start()
        second.join(1)
        assert not (tmp_path / "out/run.json").exists()
    second.join()
    assert worldreel.load_results(tmp_path / "out").methods == ["a"]


@pytest.mark.parametrize(
    "name", ["general.csv", "images/{clip}.png", "prompts/{clip}.txt", "reference/{clip}.npz"]
)
def test_split_and_export_replace_only_their_own_files(name, cli, tmp_path):
    split = "split", "procedural", "--size", 1, "--format", "5x16x24@8", "--out"
    assert cli(*split, tmp_path / "splits")[0] == cli(*split, tmp_path / "splits", "--seed", 1)[0] == 0
    export = "split", "export", tmp_path / "splits/general.csv", "--out", tmp_path / "data"
    assert cli(*export)[0] == cli(*export)[0] == 0
    mine = tmp_path / "data" / name.format(clip=pd.read_csv(tmp_path / "splits/general.csv")["clip"][0])
    mine.write_text("mine")
    assert cli(*export)[0] == 2
    assert name != "general.csv" or cli(*split, tmp_path / "data")[0] == 2
    assert mine.read_text() == "mine"


def test_a_site_has_no_real_pixels_unless_asked_and_keeps_previews_of_moved_videos(score_motion, cli):
    score_motion(
        write_sliding(Path("a"), 3),
        "--reference",
        write_sliding(Path("real"), 2),
        metrics="motion_smoothness",
    )

    def previews(*options):
        assert cli("report", "out", "--out", "site", *options)[0] == 0
        return set(Path("site/previews").iterdir())

    with_real = previews("--real-clips")
    Path("site/previews/mine.mp4").write_text("mine")
    ours = previews() - {Path("site/previews/mine.mp4")}
    assert len(with_real) == 6 and len(ours) == 3
    Path("a").rename("moved")
    assert previews() == ours | {Path("site/previews/mine.mp4")}
    assert all(path.name in Path("site/data/0.js").read_text() for path in ours)
