"""Sets of knots with their scores."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .._base.arrays import Floats, Ints
from .._kernels.search.shelve import Shelves, shelve


class KnotSet(NamedTuple):
    score: float
    knots: Floats

    @property
    def size(self) -> int:
        return len(self.knots)


def best_of(candidates: list[KnotSet]) -> KnotSet:
    return min(candidates, key=lambda found: found.score)


class Shelf:
    """The best set known of each size up to `most`. `scores` holds inf where there is none."""

    def __init__(self, most: int) -> None:
        self.scores, self._starts, self._store = np.full(most + 1, np.inf), np.zeros(most + 2, np.int64), np.empty(1)
        self._starts[-1] = 1

    def with_room(self, knots: int) -> Shelves:
        """For a kernel that may leave so many more knots."""
        if (used := int(self._starts[-1])) + knots > len(self._store):
            self._store = np.concatenate([self._store[:used], np.empty(used + knots)])
        return self.scores, self._starts, self._store

    def offer(self, found: KnotSet) -> None:
        shelve(self.with_room(len(found.knots)), found.knots, float(found.score))

    def __contains__(self, size: int) -> bool:
        return 0 <= size < len(self.scores) and self._starts[size] > 0

    def __getitem__(self, size: int) -> KnotSet:
        start = self._starts[size]
        return KnotSet(float(self.scores[size]), self._store[start : start + size].copy())

    @property
    def sizes(self) -> Ints:
        return self._starts[:-1].nonzero()[0]

    def at_least(self, size: int) -> KnotSet:
        """The smallest set of that size or more that has a score, or else the nearest."""
        if size < len(self.scores) and self.scores[size] < np.inf:
            return self[size]
        larger = (self.scores[size:] < np.inf).nonzero()[0]
        return self[size + larger[0] if len(larger) else self.sizes[np.abs(self.sizes - size).argmin()]]
