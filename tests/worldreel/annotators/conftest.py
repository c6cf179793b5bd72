import numpy as np
import pytest

from worldreel.media.clip import Clip
from worldreel.media.images import write_image


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("WORLDREEL_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def clip(tmp_path):
    """Six frames of noise, 16x24, as the clip `dog.v2` of the method `ours`."""
    folder = tmp_path / "videos" / "ours" / "dog.v2"
    for number, frame in enumerate(np.random.default_rng(0).integers(0, 256, (6, 16, 24, 3), np.uint8)):
        write_image(folder / f"{number}.png", frame)
    return Clip.open(folder)
