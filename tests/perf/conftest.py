"""Benchmarks, which `tox -e bench` runs. They report ratios to a peer in the same run, and assert no time."""

import subprocess
import time

import pytest

from tests.support.processes import COMMAND

_FIGURES = []


@pytest.fixture
def report(benchmark):
    def add(*parts):
        text = " ".join(parts)
        _FIGURES.append(text)
        benchmark.extra_info.setdefault("figures", []).append(text)
        print(text)

    return add


@pytest.fixture
def once(benchmark):
    """Times one call of a slow function, and gives its seconds and its result."""

    def run(function):
        result = benchmark.pedantic(function, rounds=1)
        return benchmark.stats["min"], result

    return run


@pytest.fixture(scope="session")
def timed():
    def run(function, *arguments):
        start = time.perf_counter()
        result = function(*arguments)
        return time.perf_counter() - start, result

    return run


@pytest.fixture(scope="session")
def command():
    return lambda *arguments: subprocess.run(
        [*COMMAND, *map(str, arguments)], check=True, capture_output=True
    )


def pytest_terminal_summary(terminalreporter):
    terminalreporter.section("figures")
    for text in _FIGURES:
        terminalreporter.line(text)
