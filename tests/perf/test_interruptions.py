"""Commands that are killed, interrupted or out of disk resume to the same results. Linux only."""

import multiprocessing
import os
import random
import signal
import subprocess
import time
from contextlib import suppress

import numpy as np
import pytest

from tests.support.footage import footage, write_clips
from tests.support.outside import controls, write_suite
from tests.support.processes import COMMAND
from tests.support.tiny_models import TRAINING
from worldreel.plumbing.npz import read_arrays

CHILD = "import os, benchmark.cli.app as app; os.environ['WORLDREEL_CACHE'] = cache; app.main(arguments)"
RESULTS = {
    "score": "out/*.csv",
    "run": "out/[!c]*/*.md",
    "prepare": "out/**/*.npz",
    "train": "out/models/*/*/*.safetensors",
}
FINISHED = (
    "cache/features/*/*",
    "cache/latents/*/*/*",
    "out/generations/*/*/*",
    "out/*.npz",
    "out/stages/*/step-*/*/*",
)


@pytest.fixture(scope="module")
def children():
    """Forked after the imports, so that the kills land in the work."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(
        ["worldreel.training.train", "worldreel.benchmark.suites.run", "torch.utils.tensorboard"]
    )
    (warm := context.Process(target=int)).start()
    warm.join()
    return context


@pytest.fixture(params=RESULTS)
def job(request, tmp_path):
    write_clips(tmp_path / "a", {str(start): footage(start=start) for start in range(77, 93, 2)})
    (tmp_path / "tiny.toml").write_text(TRAINING)
    return request.param, *{
        "score": [tmp_path / "a", "--protocol", "lite", "--metrics", "dynamic_degree,motion_smoothness"],
        "run": [write_suite(tmp_path / "suite.toml", controls("pan", "shuffled"), 3)],
        "prepare": ["procedural", "--format", "9x64x96@8", "--limit", "8"],
        "train": [tmp_path / "tiny.toml"],
    }[request.param]


def started(children, job, home):
    names = {"arguments": [*map(str, job), "--out", f"{home}/out"], "cache": f"{home}/cache"}
    child = children.Process(target=exec, args=(CHILD, names))
    child.start()
    return child


def finished(children, job, home):
    (child := started(children, job, home)).join()
    return child.exitcode


def visible(home, *patterns):
    found = (path for pattern in patterns for path in home.glob(pattern))
    return [path for path in found if not any(part.startswith(".") for part in path.relative_to(home).parts)]


def results(job, home):
    files = visible(home, RESULTS[job[0]])
    assert files
    return {
        path.relative_to(home): read_arrays(path) if path.suffix == ".npz" else path.read_bytes()
        for path in files
    }


def test_twenty_kills(job, children, timed, report, tmp_path):
    seconds, _ = timed(finished, children, job, tmp_path / "whole")
    expected, moments, kills, rounds = results(job, tmp_path / "whole"), random.Random(0), 0, 0
    while kills < 20:
        home, stamps, rounds = tmp_path / str(rounds), {}, rounds + 1
        while True:
            (child := started(children, job, home)).join(
                moments.uniform(0, 0.6 * seconds) if kills < 20 else None
            )
            child.kill()
            child.join()
            if child.exitcode == 0:
                break
            assert child.exitcode == -signal.SIGKILL
            kills += 1
            stamps = {path: path.stat().st_mtime_ns for path in visible(home, *FINISHED)} | stamps
        np.testing.assert_equal(results(job, home), expected)
        assert stamps == {path: path.stat().st_mtime_ns for path in stamps}
    report(f"{job[0]}: {kills} kills in {rounds} runs")


def test_a_full_disk(job, children, capfd, tmp_path):
    assert finished(children, job, tmp_path / "whole") == 0
    needed = sum(path.stat().st_blocks * 512 for path in (tmp_path / "whole").rglob("*") if path.is_file())
    (disk := tmp_path / "disk").mkdir()
    if subprocess.call(["mount", "-t", "tmpfs", "-o", f"size={needed // 2}", "tmpfs", disk]):
        pytest.skip("needs the right to mount a small disk")
    try:
        done = subprocess.run(
            [*COMMAND, *job, "--out", disk / "out"],
            env=os.environ | {"WORLDREEL_CACHE": f"{disk}/cache"},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 4 and "No space left" in done.stderr and "Traceback" not in done.stderr, (
            done.stderr
        )
        subprocess.check_call(["mount", "-o", f"remount,size={4 * needed}", disk])
        assert finished(children, job, disk) == 0
        np.testing.assert_equal(results(job, disk), results(job, tmp_path / "whole"))
    finally:
        subprocess.check_call(["umount", disk])


@pytest.mark.parametrize(
    ("arguments", "sign"),
    [
        ("run suite.toml", "cache/features/*/*"),
        ("run suite.toml --workers 2", "out/generations/*/*"),
        ("prepare procedural --format 17x240x360@8", "out/*.npz"),
        ("train nano", "out/logs/*"),
    ],
)
def test_ctrl_c(arguments, sign, fresh_cache, timed, report, tmp_path):
    write_suite(tmp_path / "suite.toml", controls("pan", "shuffled", "flicker"), 20)
    process = subprocess.Popen(
        [*COMMAND, *arguments.split(), "--out", tmp_path / "out"],
        stderr=subprocess.PIPE,
        cwd=tmp_path,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )
    try:
        while not any(tmp_path.glob(sign)) and process.poll() is None:
            time.sleep(0.2)
        os.killpg(process.pid, signal.SIGINT)
        seconds, (_, err) = timed(process.communicate, None, 120)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    report(f"Ctrl-C in {arguments}: {seconds:.1f} s")
    assert process.returncode == 130 and b"Traceback" not in err, err.decode()
