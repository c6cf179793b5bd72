"""Animated WebP, PNG and AVIF files, through Pillow."""

from collections.abc import Container, Iterator
from contextlib import suppress
from itertools import accumulate
from pathlib import Path

import numpy as np
from PIL import Image

from worldreel.errors import InputError
from worldreel.media.format import DEFAULT_FPS, Format, check_limits
from worldreel.media.images import as_shown, open_image
from worldreel.media.timing import even_frames

ANIMATION_SUFFIXES = frozenset({".webp", ".png", ".apng", ".avif"})


def is_animated(path: Path) -> bool:
    if path.suffix.lower() in ANIMATION_SUFFIXES:
        with suppress(InputError), open_image(path) as image:
            return getattr(image, "is_animated", False)
    return False


def _pictures(path: Path) -> Iterator[Image.Image]:
    with open_image(path) as image:
        count = getattr(image, "n_frames", 1)
        check_limits(path, count, image.height, image.width)
        # An animated PNG may start with a still for viewers that cannot play it.
        for number in range(bool(image.info.get("default_image")), count):
            image.seek(number)
            image.load()
            yield image


def decode(path: Path, wanted: Container[int]) -> Iterator[np.ndarray]:
    """Yield the RGB pictures whose number is `wanted`."""
    return (as_shown(path, picture) for number, picture in enumerate(_pictures(path)) if number in wanted)


def probe(path: Path) -> tuple[Format, list[int]]:
    """Return the format on screen, and the picture that each frame shows."""
    durations = [picture.info.get("duration", 0) / 1000 for picture in _pictures(path)]
    starts = list(accumulate(durations[:-1], initial=0.0))
    fps, pictures = even_frames(
        path, starts, durations[-1], 1 / durations[0] if durations[0] else DEFAULT_FPS
    )
    height, width, _ = next(decode(path, {0})).shape
    return Format(len(pictures), height, width, fps), pictures
