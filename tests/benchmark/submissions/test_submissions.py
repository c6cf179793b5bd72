import io
import json
import pickle
import shutil
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.outside import controls, write_suite
from worldreel.benchmark.results.aggregates import Results
from worldreel.benchmark.results.merging import load_merged
from worldreel.benchmark.results.storage import load_results, save_results
from worldreel.benchmark.submissions import archive
from worldreel.benchmark.submissions.accept import accept
from worldreel.benchmark.suites.run import run_suite
from worldreel.benchmark.suites.suite import load_suite
from worldreel.errors import InputError

METRICS = ("motion_smoothness", "subject_consistency", "video_fd")
THEIRS = {"=theirs": {"kind": "class", "entry_point": "tests.support.outside:Slider"}}


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("submissions")
    for name, methods in ("board", controls("real")), ("team", THEIRS | controls("frozen")):
        run_suite(load_suite(write_suite(folder / "suite.toml", methods, 6, metrics=METRICS)), folder / name)
    archive.pack(folder / "team", folder / "good.zip", "Lab X")
    return folder


@pytest.fixture
def board(home, tmp_path):
    return shutil.copytree(home / "board", tmp_path / "board")


def altered(home, target, change):
    with zipfile.ZipFile(home / "good.zip") as good:
        members = {name: good.read(name) for name in good.namelist()}
    change(members)
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as bad:
        for name, content in members.items():
            bad.writestr(name, content)
    return target


def test_a_packed_run_joins_the_leaderboard(home, board, cli, tmp_path):
    assert cli("pack", home / "team", "--team", "Lab X", "--out", tmp_path / "run.zip")[0] == 0
    with zipfile.ZipFile(tmp_path / "run.zip") as file:
        assert not any(str(home).encode() in file.read(name) for name in file.namelist())
    code, out, _ = cli("accept", tmp_path / "run.zip", "--into", board, "--videos", home / "team/videos")
    assert code == 0 and "added =theirs; 20 values agree" in out
    assert "=theirs (submitted)" in cli("table", board)[1]
    merged, own = (
        results.only(["=theirs"]).summary for results in (load_merged([board]), load_results(home / "team"))
    )
    pd.testing.assert_frame_equal(merged, own)
    assert "submitted before" in cli("accept", tmp_path / "run.zip", "--into", board)[2]


def in_csv(name, change):
    def edit(members):
        members[name] = change(pd.read_csv(io.BytesIO(members[name]))).to_csv(index=False)

    return edit


def in_run(change):
    def edit(members):
        change(record := json.loads(members["run.json"]))
        members["run.json"] = json.dumps(record)

    return edit


def pickled_features(members):
    np.savez(file := io.BytesIO(), clip=np.array([print], object))
    members[next(name for name in members if name.endswith(".npz"))] = file.getvalue()


def without_a_clip(members):
    in_csv("clips.csv", lambda table: table[1:])(members)
    in_run(lambda run: run.update(clip_records=run["clip_records"] - 1))(members)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda members: members.update({"../escaped.csv": ""}), "a path out of its folder"),
        (lambda members: members.update({"scores.pkl": pickle.dumps(1)}), "holds a pickle"),
        (lambda members: members.update({"quoted.toml": ""}), "no part of a submission"),
        (lambda members: members.pop("summary.csv"), "lacks summary.csv"),
        (pickled_features, "allow_pickle"),
        (without_a_clip, "for 5 of the 6 clips"),
        (in_csv("summary.csv", lambda table: table.assign(value=table["value"] * 1.001)), "by its records"),
        (in_csv("clips.csv", lambda table: table.assign(value=1.5)), "cannot take"),
        (in_csv("clips.csv", lambda table: table.assign(value=None, flag="unsolved")), "cannot take"),
        (
            in_run(lambda run: run["distances"][0]["jackknife"].update(whole=1)),
            "does not follow from its features",
        ),
        (in_run(lambda run: run["distances"][0].update(real="../../x.npz")), "not a worldreel run record"),
        (in_run(lambda run: run.update(format_version=99)), "format 99"),
        (in_run(lambda run: run["protocol"].update(precision="bf16")), "precision: bf16 against fp32"),
        (in_run(lambda run: run["protocol"].update(weights={})), "does not state its"),
        (
            in_run(lambda run: run["splits"]["general"]["digests"].update(source="x")),
            "the source of the split",
        ),
        (in_run(lambda run: run.update(submitted_by={"=theirs": "../up"})), "names a folder"),
        (in_run(lambda run: run.update(controls=["real"])), "its own methods and no others"),
    ],
)
def test_a_bad_file_is_refused_with_the_reason(change, reason, home, board, cli, tmp_path):
    code, _, err = cli("accept", altered(home, tmp_path / "bad.zip", change), "--into", board)
    assert code == 2 and reason in err and not (board / "submissions").exists()


def test_an_oversized_file_is_refused_before_it_is_unpacked(home, board, tmp_path, monkeypatch):
    with (tmp_path / "huge.zip").open("wb") as file:
        file.truncate(archive.MAX_BYTES + 1)
    with pytest.raises(InputError, match="larger than the limit of 4 GiB"):
        accept(tmp_path / "huge.zip", board)
    monkeypatch.setattr(archive, "MAX_BYTES", 2**22)
    bomb = altered(home, tmp_path / "bomb.zip", lambda members: members.update({"clips.csv": bytes(2**23)}))
    with pytest.raises(InputError, match="unpacks to more than"):
        accept(bomb, board)


def test_rescoring_finds_records_that_were_edited_with_their_totals(home, board, cli, tmp_path):
    team = shutil.copytree(home / "team", tmp_path / "team")
    results = load_results(team)
    save_results(Results.of(results.run, results.clips.assign(value=0.999)), team)
    archive.pack(team, tmp_path / "edited.zip", "Lab Y")
    code, _, err = cli("accept", tmp_path / "edited.zip", "--into", board, "--videos", team / "videos")
    assert code == 2 and "subject_consistency: submitted as 0.999, rescored as 0." in err


@given(data=st.data())
def test_a_damaged_file_is_refused_or_reads_the_same(data, home, tmp_path_factory):
    folder, content = tmp_path_factory.mktemp("damaged"), bytearray((home / "good.zip").read_bytes())
    content[data.draw(st.integers(-400, 3000))] ^= data.draw(st.integers(1, 255))
    (folder / "file.zip").write_bytes(content)
    try:
        archive.unpack(folder / "file.zip", folder)
    except InputError:
        return
    assert load_results(folder).clips.equals(
        load_results(home / "team").only(["=theirs"]).clips.reset_index(drop=True)
    )
