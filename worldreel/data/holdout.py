"""Which clips are kept for evaluation. Splits and training ask here, so that they cannot disagree.

No data set that we read publishes a validation list, so a hash of the id decides. A user's own videos are
exempt: they may be only two, and the user chose them for training.
"""

import hashlib
import re

HELD_OUT_ONE_IN = 50
_OWN_PREFIX = "own."
_WINDOW_SUFFIX = re.compile(r"@\d+$")


def window_id(source: str, start: int) -> str:
    """The id of the window that begins at frame `start` of a source video."""
    return f"{source}@{start:06d}"


def source_id(clip: str) -> str:
    return _WINDOW_SUFFIX.sub("", clip) if "@" in clip else clip


def own_id(name: str) -> str:
    """The training id of a user's own video."""
    return _OWN_PREFIX + name


def is_held_out(clip: str) -> bool:
    """The same on every machine, and for every window of one source video."""
    hashed = hashlib.blake2b(source_id(clip).encode(), digest_size=8).digest()
    return int.from_bytes(hashed) % HELD_OUT_ONE_IN == 0 and not clip.startswith(_OWN_PREFIX)
