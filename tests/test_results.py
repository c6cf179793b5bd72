"""The committed results, and the gate on the model that ships."""

from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from worldreel.benchmark.gate.testing import assert_no_regression
from worldreel.benchmark.results.storage import load_results
from worldreel.benchmark.suites.run import run_suite
from worldreel.benchmark.suites.suite import load_suite
from worldreel.benchmark.tables.render import table_files

RESULTS = Path(__file__).parents[1] / "results"


@pytest.mark.parametrize("name", ["nano", "gate", "paper"])
def test_the_tables_match_their_records(name):
    folder = RESULTS / name
    results = load_results(folder)
    files = table_files(results)
    assert sorted(files) == sorted(path.name for path in folder.glob("tables/[!.]*"))
    for file, text in files.items():
        stored = folder / "tables" / file
        if stored.suffix == ".csv":  # At full precision, the last bit depends on the CPU.
            pd.testing.assert_frame_equal(pd.read_csv(stored), pd.read_csv(StringIO(text)), rtol=1e-9)
        else:
            assert stored.read_text(encoding="utf-8") == text, f"run `worldreel table {folder} --save`"
    if not results.run.quoted:
        # Format 1 averaged a column with gaps over the clips that all methods had.
        summary = results.summary
        whole = summary.groupby(["split", "metric"])["missing"].transform("sum") == 0
        stored = pd.read_csv(folder / "summary.csv")
        np.testing.assert_allclose(stored["value"][whole], summary["value"][whole], 1e-9)


def test_quoted_figures_are_never_ranked_with_measured_ones(cli):
    code, _, err = cli("table", RESULTS / "nano", RESULTS / "paper")
    assert code == 2 and "lite against quoted" in err


def test_nano_has_not_regressed(tmp_path):
    run_suite(load_suite("gate"), tmp_path)
    assert len(assert_no_regression(tmp_path, RESULTS / "gate").findings) == 13


def test_a_table_describes_only_the_metrics_that_it_shows(cli):
    _, out, _ = cli(
        "table", Path(__file__).parents[1] / "results/nano", "--name", "table1", "--format", "markdown"
    )
    assert "subject consistency" in out and "rigid flow" not in out and "reconstructed" not in out
