import pytest

from worldreel.benchmark.scoring.options import ScoreOptions
from worldreel.benchmark.scoring.score import score
from worldreel.metrics.protocols import Protocol


@pytest.fixture
def ours(seeded_weights, tmp_path, monkeypatch):
    """One metric of one method through `score`, with an empty cache each time."""
    calls = []

    def value(metric, folder, protocol=None, **options):
        calls.append(metric)
        monkeypatch.setenv("WORLDREEL_CACHE", str(tmp_path / f"cache{len(calls)}"))
        options = {"weights": seeded_weights, "protocol": protocol or Protocol(), "device": "cpu"} | options
        return (
            score([folder], tmp_path / f"out{len(calls)}", ScoreOptions(metrics=[metric], **options))
            .summary["value"]
            .item()
        )

    return value
