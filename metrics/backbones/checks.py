"""Checks on what a network returns."""

import numpy as np

from worldreel.errors import RunError


def finite(values: np.ndarray) -> np.ndarray:
    """Clamps and comparisons further on would turn a NaN into a plausible score."""
    if not np.isfinite(values).all():
        raise RunError("the network returned NaN or infinity; check its weights")
    return values


def embedding_rows(rows: np.ndarray) -> np.ndarray:
    if not finite(rows).any(axis=-1).all():
        raise RunError("the network returned only zeros; check its weights")
    return rows
