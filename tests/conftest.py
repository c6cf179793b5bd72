import os
import shutil

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=25)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _session_cache(tmp_path_factory):
    os.environ["WORLDREEL_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture
def fresh_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("WORLDREEL_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def lite_weights(tmp_path_factory):
    """A weights folder with the real DINOv2."""
    from worldreel.metrics.weights import DINOV2_SMALL
    from worldreel.weights.store import fetch

    folder = tmp_path_factory.mktemp("weights")
    fetch([DINOV2_SMALL], folder)
    return folder


@pytest.fixture(scope="session")
def seeded_weights(tmp_path_factory):
    """A weights folder for the `paper` protocol. Needs the reference implementations."""
    from tests.support.oracles import write_checkpoints

    folder = write_checkpoints(tmp_path_factory.mktemp("seeded"))
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(scope="session")
def has_bf16():
    from worldreel.networks import runtime

    return runtime.has_bf16(runtime.Runtime.choose().device)


@pytest.fixture
def cli(capsys):
    """Runs the command in this process, and gives its exit code, stdout and stderr."""
    from worldreel.benchmark.cli.app import main

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return (stop.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def score_motion(cli, tmp_path, monkeypatch):
    """Runs `score` in an empty folder, by default into `out` and on metrics that need no network."""
    from tests.support.sliding import MOTION

    monkeypatch.chdir(tmp_path)

    def run(*arguments, metrics=MOTION, out="out"):
        return cli("score", *arguments, "--protocol", "lite", "--metrics", metrics, "--out", out)

    return run
