import numpy as np
import pytest

from worldreel.baselines.generator import Generation, Request
from worldreel.baselines.registry import CONTROLS, generator_named
from worldreel.data.procedural.render import procedural_sample
from worldreel.errors import InputError
from worldreel.media.format import Format

FORMAT = Format(9, 32, 48, 8)


@pytest.mark.parametrize("name", CONTROLS)
def test_a_control_repeats_itself_and_leaves_the_real_clip_alone(name):
    sample, untouched = (procedural_sample(0, FORMAT) for _ in range(2))
    request = Request(sample.video[0], sample.caption, 3, FORMAT, Generation(sample.video, 8, sample.scene))
    first, second = generator_named(name).generate_all([request, request])
    assert (first.video.shape, first.video.dtype, first.fps) == ((9, 32, 48, 3), np.uint8, 8)
    np.testing.assert_equal(
        [first.video, first.scene and first.scene.arrays],
        [second.video, second.scene and second.scene.arrays],
    )
    np.testing.assert_equal([sample.video, sample.scene.arrays], [untouched.video, untouched.scene.arrays])


def test_only_some_controls_start_from_an_image_alone():
    request = Request(np.zeros((20, 30, 3), np.uint8))
    assert generator_named("pan").generate(request).video.shape == (49, 20, 30, 3)
    with pytest.raises(InputError, match="real clip"):
        generator_named("shuffled").generate(request)
    with pytest.raises(InputError, match="worldreel-nano"):
        generator_named("nano")
