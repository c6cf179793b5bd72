from dataclasses import dataclass

import numpy as np
import pytest

from worldreel.annotators.base import Unsolved
from worldreel.annotators.cached import annotation, annotation_key
from worldreel.media.format import Format
from worldreel.scene import Scene


@dataclass
class Counting:
    identity: str = "counting 1"
    refusal: str = ""
    calls: int = 0

    def key(self, clip):
        return clip.pixel_key

    def annotate(self, clip, frames, **_):
        self.calls += 1
        if self.refusal:
            raise Unsolved(self.refusal)
        return Scene(np.asarray(frames))


def test_a_clip_is_annotated_once(clip):
    annotator = Counting()
    path = annotation(annotator, clip, [0, 4])
    assert annotation(annotator, clip, np.array([0, 4])) == path
    assert Scene.load(path).frames.tolist() == [0, 4] and annotator.calls == 1


def test_a_refusal_is_remembered(clip):
    annotator = Counting(refusal="a cut")
    for _ in range(2):
        with pytest.raises(Unsolved, match="a cut"):
            annotation(annotator, clip, [0, 4])
    assert annotator.calls == 1


def test_every_input_is_in_the_key(clip):
    keys = {
        annotation_key(Counting(), clip, [0, 4]),
        annotation_key(Counting(), clip, [0, 2]),
        annotation_key(Counting("counting 2"), clip, [0, 4]),
        annotation_key(Counting(), clip.fitted(Format(6, 8, 8, 8)), [0, 4]),
    }
    assert len(keys) == 4
