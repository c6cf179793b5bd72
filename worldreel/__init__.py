"""Evaluate 4D video generators. Each name below is imported when it is first used."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from worldreel.annotators.user_annotator import annotator
    from worldreel.baselines.generator import Generation, Generator, Request
    from worldreel.benchmark.api import Scorer, score
    from worldreel.benchmark.gate.testing import assert_no_regression
    from worldreel.benchmark.results.aggregates import Results
    from worldreel.benchmark.results.storage import load_results
    from worldreel.errors import InputError, RunError
    from worldreel.metrics.user_metric import metric
    from worldreel.scene import Scene

_HOMES = {
    "Generation": "baselines.generator",
    "Generator": "baselines.generator",
    "InputError": "errors",
    "Request": "baselines.generator",
    "Results": "benchmark.results.aggregates",
    "RunError": "errors",
    "Scene": "scene",
    "Scorer": "benchmark.api",
    "annotator": "annotators.user_annotator",
    "assert_no_regression": "benchmark.gate.testing",
    "load_results": "benchmark.results.storage",
    "metric": "metrics.user_metric",
    "score": "benchmark.api",
}
__all__ = [
    "Generation", "Generator", "InputError", "Request", "Results", "RunError", "Scene", "Scorer",
    "annotator", "assert_no_regression", "load_results", "metric", "score",
]  # fmt: skip


def __getattr__(name: str) -> object:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
