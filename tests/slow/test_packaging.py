"""Run by `tox -e packaging`. Each kind of install is used beside a user's own `metrics.py`."""

import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SCRIPT = """
import numpy, metrics, worldreel
assert metrics.MINE and "installed" in worldreel.__file__
video = numpy.random.default_rng(0).integers(0, 255, (5, 32, 32, 3))
print(worldreel.Scorer(protocol="lite", metrics=["motion_smoothness"]).score({"a": video}, fps=8))
"""


def built(kind, folder):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", kind, "-d", folder], cwd=ROOT, check=True
    )
    return next(folder.iterdir())


@pytest.mark.parametrize("kind", ["wheel", "sdist", "git"])
def test_it_installs_one_name_and_scores(kind, tmp_path):
    source = f"git+{ROOT.as_uri()}" if kind == "git" else built(kind, tmp_path / "dist")
    installed = tmp_path / "installed"
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", installed, source], check=True
    )
    assert {path.name for path in installed.iterdir() if path.suffix != ".dist-info"} == {"bin", "worldreel"}
    assert all(
        (installed / "worldreel" / name).is_file()
        for name in ("py.typed", "metrics/catalog.py", "model/nano/model_index.json")
    )
    (tmp_path / "metrics.py").write_text("MINE = True")
    (tmp_path / "script.py").write_text(SCRIPT)
    # Without `site`, the checkout is not on the path, and only the libraries are.
    environment = {"PYTHONPATH": f"{installed}:{sysconfig.get_path('purelib')}"}
    output = subprocess.check_output(
        [sys.executable, "-S", "script.py"], cwd=tmp_path, env=environment, text=True
    )
    assert "motion_smoothness" in output
