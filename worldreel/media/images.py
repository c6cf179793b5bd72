"""Images as a viewer shows them: upright, opaque, 8-bit RGB."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps

from worldreel.errors import InputError
from worldreel.media.format import check_limits
from worldreel.plumbing.files import atomic_path, is_litter

IMAGE_SUFFIXES = frozenset({".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp", ".avif", ".ppm"})
_SIDEWAYS_ORIENTATIONS = {5, 6, 7, 8}


@contextmanager
def open_image(path: Path) -> Iterator[Image.Image]:
    try:
        with Image.open(path) as image:
            check_limits(path, 1, image.height, image.width)
            yield image
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise InputError(f"{path}: not a readable image ({error})") from error


def read_image(path: Path) -> np.ndarray:
    with open_image(path) as stored:
        image = ImageOps.exif_transpose(stored)
        if image.mode.startswith("I"):  # Pillow's own conversion clips 16-bit grey instead of scaling it.
            image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        if image.has_transparency_data:
            image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
        return np.array(image.convert("RGB"))


def checked_size(path: Path) -> tuple[int, int]:
    """The (height, width) on screen of an image that is known to be whole."""
    with open_image(path) as image:
        image.load()
        sideways = image.getexif().get(ExifTags.Base.Orientation) in _SIDEWAYS_ORIENTATIONS
        return (image.width, image.height) if sideways else (image.height, image.width)


def write_image(path: Path, image: np.ndarray) -> None:
    with atomic_path(path) as partial:
        Image.fromarray(image).save(partial)


def images_in(folder: Path) -> list[Path]:
    return sorted(
        path for path in folder.iterdir() if path.suffix.lower() in IMAGE_SUFFIXES and not is_litter(path)
    )


def frame_files(folder: Path) -> list[Path]:
    """A folder's frames in natural order. Refuses what is not one unbroken sequence."""
    numbers = {path: [int(run) for run in re.findall(r"\d+", path.stem)] for path in images_in(folder)}
    if not numbers:
        raise InputError(f"{folder}: holds no frames")
    files = sorted(numbers, key=numbers.__getitem__)
    patterns = {re.sub(r"\d+", "#", path.stem) + path.suffix.lower(): path.name for path in files}
    if len(patterns) > 1:
        examples = ", ".join(list(patterns.values())[:3])
        raise InputError(f"{folder}: its images are not one sequence ({examples}); keep only the frames")
    counters = [np.diff(column) for column in zip(*(numbers[path] for path in files), strict=True)]
    changing = [steps for steps in counters if steps.any()]
    if len(changing) == 1:
        # Time stamps step unevenly, but a lost frame at least doubles the step.
        steps = changing[0]
        if steps.min() == 0 or steps.max() >= 2 * steps.min():
            at = int(steps.argmin() if steps.min() == 0 else steps.argmax())
            raise InputError(
                f"{folder}: a frame is missing or doubled between {files[at].name} and {files[at + 1].name}"
            )
    return files
