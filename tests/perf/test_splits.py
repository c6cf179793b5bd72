"""Timings of the splits and the labels. METADATA_ROWS=2700000 gives the size of the whole of SpatialVID."""

import os
import uuid

import pytest

from worldreel.benchmark.splits.selection import SplitRequest
from worldreel.benchmark.splits.spatialvid import candidate_records
from worldreel.data.mix import Mix
from worldreel.data.procedural.render import procedural_sample
from worldreel.data.sets.spatialvid.metadata import Metadata
from worldreel.flow.estimators import estimator_named
from worldreel.labels.label import label_sample
from worldreel.media.format import Format

ROWS = int(os.environ.get("METADATA_ROWS", "50000"))
HEADER = (
    "id,group id,video path,annotation path,num frames,fps,resolution,aesthetic score,luminance score,"
    "motion score,ocr score,moveDist,distLevel,rotAngle,trajTurns,dynamicRatio,motionTags,sceneType,"
    "brightness,timeOfDay,weather,crowdDensity\n"
)


@pytest.fixture
def metadata(tmp_path):
    """A made-up table with rows as wide as the real ones."""
    with (tmp_path / "table.csv").open("w") as file:
        file.write(HEADER)
        for row in range(ROWS):
            clip, number = uuid.UUID(int=row * 3**70 % 2**128), 1 + row // 5000
            group, score = f"group_{number:04d}", f"{row / ROWS:.15f}"
            if row % 5000 == 0:
                (tmp_path / "annotations" / group).mkdir(parents=True)
            file.write(
                f"{clip},{number},videos/{group}/{clip}.mp4,annotations/{group}/{clip},899,59.94005994005994,"
                f'1280x720,{score},{score},{score},{score},{score},4,{score},0,{score},"left,forward,down",'
                "Urban;Street Scene,Bright,Daytime,Sunny,Deserted\n"
            )
    return Metadata(tmp_path, tmp_path / "table.csv")


def test_reading_metadata(benchmark, metadata):
    records = benchmark.pedantic(candidate_records, (metadata, SplitRequest()))
    assert len(records) == pytest.approx(ROWS / 50, rel=0.15)


def test_labelling(benchmark):
    sample = procedural_sample(0, Format(10, 128, 192, 8))
    assert len(benchmark.pedantic(label_sample, (sample, estimator_named("dis")), rounds=3).video) == 9


def test_drawing_from_the_mix(benchmark):
    mix = Mix({name: [f"{name}{number}" for number in range(10_000)] for name in "abc"})
    assert len(set(benchmark.pedantic(lambda: [mix[10**9 + n] for n in range(500)], rounds=3))) > 400
