"""A weighted mix of training sets, as an endless sequence that can be entered at any position."""

import math
from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from worldreel.data.holdout import is_held_out
from worldreel.errors import InputError
from worldreel.plumbing.files import digest, seed_from

_BLOCK = 256  # Sets take their shares of each block of draws in a random order.


class Draw(NamedTuple):
    set: str
    clip: str


class Mix:
    """`mix[n]` depends on the sets, the weights, the seed and n alone.

    So a saved position is one integer, and rank r of R takes the positions r, r + R, and so on. Each set
    yields all its clips, shuffled, before any of them again. Without weights, a set weighs its clip count.
    """

    def __init__(
        self, sets: Mapping[str, Iterable[str]], weights: Mapping[str, float] | None = None, seed: int = 0
    ) -> None:
        usable = {name: sorted(c for c in set(sets[name]) if not is_held_out(c)) for name in sorted(sets)}
        weights = {name: len(clips) for name, clips in usable.items()} if weights is None else weights
        if weights.keys() != usable.keys() or not all(0 <= w < math.inf for w in weights.values()):
            raise InputError(f"expected one weight of 0 or more for each of {list(usable)}; got {weights}")
        self.sets = {name: clips for name, clips in usable.items() if weights[name]}
        if empty := [name for name, clips in self.sets.items() if not clips]:
            raise InputError(
                f"{', '.join(empty)}: no clips that are not held out; prepare more, or weigh it 0"
            )
        if not self.sets:
            raise InputError("nothing to train on: every set is empty, held out or of weight 0")
        self.seed = seed
        self._weights = [Fraction(weights[name]) for name in self.sets]
        self._orders: dict[str, tuple[int, np.ndarray]] = {}

    @property
    def identity(self) -> str:
        """A saved position means the same in two mixes only if this is equal."""
        return digest(self.sets, [str(weight) for weight in self._weights], self.seed)

    def __getitem__(self, position: int) -> Draw:
        block, offset = divmod(position, _BLOCK)
        before, after = self._counts(block * _BLOCK), self._counts((block + 1) * _BLOCK)
        turns = np.repeat(np.arange(len(before)), after - before)[self._shuffle(_BLOCK, "block", block)]
        turn = turns[offset]
        name = list(self.sets)[turn]
        drawn = int(before[turn] + np.count_nonzero(turns[:offset] == turn))
        epoch, place = divmod(drawn, len(self.sets[name]))
        if name not in self._orders or self._orders[name][0] != epoch:
            self._orders[name] = epoch, self._shuffle(len(self.sets[name]), "epoch", name, epoch)
        return Draw(name, self.sets[name][self._orders[name][1][place]])

    def _counts(self, draws: int) -> np.ndarray:
        """How many of the first `draws` each set gets. No count ever falls as `draws` grows."""
        counts = []
        for at, weight in enumerate(self._weights):
            counts.append(math.floor(draws * weight / sum(self._weights[at:])))
            draws -= counts[-1]
        return np.array(counts)

    def _shuffle(self, count: int, *purpose: object) -> np.ndarray:
        # Unlike Generator's, RandomState's stream is the same in every NumPy release.
        return np.random.RandomState(seed_from(self.seed, *purpose)).permutation(count)
