import io
import json
import shutil
import subprocess

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.footage import shots, write_clips
from tests.support.records import AWKWARD, made_up
from worldreel.benchmark.results.merging import load_merged
from worldreel.benchmark.results.storage import load_results, save_results
from worldreel.benchmark.tables.layout import lay_out
from worldreel.benchmark.tables.render import render
from worldreel.errors import InputError
from worldreel.plumbing.csv_files import escape, unescape


def test_ranks_grey_rows_and_significance_are_by_split():
    (table,) = lay_out(made_up({"still": 0.9, "good": 0.81, "fair": 0.8, "poor": 0.7}))
    assert table.headings[1::2] == [("general", "s.c. ↑"), ("complex", "s.c. ↑")]
    assert [[cell.rank for cell in cells[1::2]] for cells in table.rows.values()] == [
        [None, 1],
        [1, 2],
        [2, 3],
        [3, 4],
    ]
    assert [cell.static for cell in table.rows["still"]] == [True, True, False, False]
    # The intervals of `good` and `fair` overlap, but the paired test tells them apart.
    assert not table.rows["good"][1].doubtful_lead
    (tied,) = lay_out(made_up({"a": 0.8, "b": 0.8}))
    assert [cells[1].doubtful_lead for cells in tied.rows.values()].count(True) == 1


def test_each_format_shows_the_marks():
    results = made_up({"still": 0.9, "good": 0.81, "fair": 0.8})
    assert all(
        mark in render(results, "markdown")
        for mark in ("| **0.8", "<ins>0.", "| *0.", "**1.00**†", "general: d.d. ↑")
    )
    marks = (
        r"\textbf{0.8",
        r"\underline{0.",
        r"\textcolor{gray}{0.",
        r"$^\dagger$",
        r"\cmidrule(lr){4-5}",
        r"$\uparrow$",
    )
    assert all(mark in render(results, "latex") for mark in marks)
    assert "0.00*" in render(results) and "lite protocol" in render(results)


def test_names_stay_text(tmp_path):
    save_results(made_up(dict.fromkeys(AWKWARD, 0.8)), tmp_path)
    results = load_results(tmp_path)
    assert list(results.clips["method"].unique()) == AWKWARD and results.clips["clip"][0] == "000"
    assert all(name in render(results) for name in AWKWARD)
    assert "<script>" not in render(results, "markdown")
    for text in (
        render(results, "csv"),
        *((tmp_path / name).read_text() for name in ("summary.csv", "clips.csv", "comparisons.csv")),
    ):
        assert "'=1+1" in set(pd.read_csv(io.StringIO(text))["method"])


@given(st.text("'=+-@a\t"))
def test_escaping_is_reversible(text):
    assert unescape(escape(text)) == text and not escape(text).startswith(tuple("=+-@\t"))


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles_and_fits_the_page(tmp_path):
    table = render(made_up(dict.fromkeys([*AWKWARD, "still"], 0.8), ("general", "a_b")), "latex")
    preamble = r"\documentclass{article}\usepackage{booktabs,graphicx,xcolor}\begin{document}\sloppy"
    (tmp_path / "paper.tex").write_text(f"{preamble}\n{table}\\end{{document}}")
    finished = subprocess.run(
        ["pdflatex", "-halt-on-error", "paper.tex"],
        cwd=tmp_path,
        capture_output=True,
        stdin=subprocess.DEVNULL,
    )
    assert finished.returncode == 0 and b"Overfull" not in finished.stdout, finished.stdout.decode()


def test_values_are_stored_at_full_precision(tmp_path):
    results = made_up({"a": 0.8})
    save_results(results, tmp_path)
    assert load_results(tmp_path).clips["value"].tolist() == results.clips["value"].tolist()
    assert (tmp_path / "summary.csv").read_text().startswith("method,split,metric,value,low,high,n,protocol,")
    assert (tmp_path / "clips.csv").read_text().startswith("method,split,clip,metric,value,")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 99}, "newer"),
        ({"complete": False}, "interrupted"),
        ({"clip_records": 99}, "not 99"),
    ],
)
def test_results_that_are_not_whole_are_refused(change, message, tmp_path):
    save_results(made_up({"a": 0.8}), tmp_path)
    (tmp_path / "run.json").write_text(json.dumps(json.loads((tmp_path / "run.json").read_text()) | change))
    with pytest.raises(InputError, match=message):
        load_results(tmp_path)


def test_runs_join_and_a_name_with_other_videos_stays_apart(tmp_path):
    save_results(made_up({"a": 0.8, "b": 0.7}), tmp_path / "old")
    save_results(made_up({"a": 0.8, "b": 0.9}), tmp_path / "new")
    merged = load_merged([tmp_path / "old", tmp_path / "new"])
    assert merged.methods == ["a", "b", f"b ({tmp_path / 'new'})"] and set(merged.summary["n"]) == {20}


@pytest.mark.parametrize(
    ("clips", "frames", "protocol", "message"),
    [
        (3, 9, "lite", "the clips of the split 'all'"),
        (2, 7, "lite", "clip formats"),
        (2, 9, "paper", "protocol: lite against paper"),
    ],
)
def test_unlike_runs_are_not_ranked_together(clips, frames, protocol, message, cli, tmp_path):
    for name, videos, own in ("a", shots(2), "lite"), ("b", shots(clips, frames=frames), protocol):
        cli(
            "score",
            write_clips(tmp_path / name, videos),
            "--protocol",
            own,
            "--metrics",
            "camera_motion",
            "--out",
            tmp_path / f"{name}-out",
        )
    code, out, err = cli("table", tmp_path / "a-out", tmp_path / "b-out")
    assert (code, out) == (2, "") and message in err
