"""Images as a viewer shows them: upright, opaque, 8-bit RGB."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps

from worldreel.errors import InputError
from worldreel.media.format import check_limits
from worldreel.plumbing.files import atomic_path, is_litter

# Pillow reads no colour images of floats. They are listed so that they are refused, and not overlooked.
_FLOAT_SUFFIXES = frozenset({".tif", ".tiff", ".exr", ".hdr", ".pfm"})
IMAGE_SUFFIXES = _FLOAT_SUFFIXES | {".png", ".jpg", ".jpeg", ".bmp", ".webp", ".avif", ".ppm"}
_SIDEWAYS_ORIENTATIONS = {5, 6, 7, 8}


@contextmanager
def open_image(path: Path) -> Iterator[Image.Image]:
    try:
        with Image.open(path) as image:
            check_limits(path, 1, image.height, image.width)
            yield image
    except (OSError, SyntaxError, ValueError, EOFError, Image.DecompressionBombError) as error:
        hint = "; save float colours with 8 or 16 bits" if path.suffix.lower() in _FLOAT_SUFFIXES else ""
        raise InputError(f"{path}: not a readable image ({error}){hint}") from error


def as_shown(path: Path, stored: Image.Image) -> np.ndarray:
    """Return an image of the file at `path` upright, on white, and as 8-bit RGB."""
    image = ImageOps.exif_transpose(stored)
    if image.mode == "F" or image.mode.startswith("I"):  # Pillow would clip these instead of scaling them.
        image = Image.fromarray(_eight_bit(path, np.asarray(image)))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return np.array(image.convert("RGB"))


def _eight_bit(path: Path, values: np.ndarray) -> np.ndarray:
    is_float = values.dtype.kind == "f"
    if not (values.min() >= 0 and values.max() <= (1 if is_float else 0xFFFF)):
        raise InputError(
            f"{path}: holds {'floats' if is_float else '32-bit numbers'} from {values.min():g} to "
            f"{values.max():g}, and does not say which is white; save the frames with 8 or 16 bits"
        )
    return (np.round(255 * values) if is_float else values >> 8).astype(np.uint8)


def read_image(path: Path) -> np.ndarray:
    with open_image(path) as image:
        return as_shown(path, image)


def checked_size(path: Path) -> tuple[int, int]:
    """Return the (height, width) on screen of a still image, after checking that it is whole."""
    with open_image(path) as image:
        if getattr(image, "is_animated", False) and image.format != "MPO":  # A photo with a thumbnail.
            raise InputError(
                f"{path}: holds several pictures, so it is no single frame; "
                "put animations directly in the method's folder, as clips"
            )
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
