"""The first look at the rows: their number, range and spread of distinct x, and whether they can be fitted."""

from typing import NamedTuple

import numpy as np

from .._base.arrays import Floats
from .._kernels import tally
from .chunk import NAMES, Chunk

# Distinct x that the survey samples. Cells are cut at their quantiles.
SAMPLE = 1 << 14
# Squares and their sums must stay within what a float can hold.
LARGEST, SMALLEST = 1e100, 1e-100


class Survey(NamedTuple):
    n: int
    dropped: int  # Rows with a missing value. Rows with no weight are not counted at all.
    weight: float
    lows: Floats  # Of x and y.
    highs: Floats
    hashes: np.ndarray
    sample: Floats

    @classmethod
    def of(cls, chunk: Chunk, size: int = SAMPLE) -> "Survey":
        if len(chunk.w) and (chunk.w < 0).any():
            raise ValueError(f"weights must not be negative, but one is {chunk.w[chunk.w < 0][0]:g}.")
        hashes, sample = np.full(size, 2**64 - 1, np.uint64), np.full(size, np.nan)
        n, weight, *ends = tally.survey(*chunk, hashes, sample)
        dropped = len(chunk.x) - int(n) - int(np.count_nonzero(chunk.w == 0))
        return cls(int(n), dropped, weight, np.array(ends[::2]), np.array(ends[1::2]), hashes, sample)

    def plus(self, other: "Survey") -> "Survey":
        return Survey(
            self.n + other.n,
            self.dropped + other.dropped,
            self.weight + other.weight,
            np.minimum(self.lows, other.lows),
            np.maximum(self.highs, other.highs),
            np.minimum(self.hashes, other.hashes),
            np.where(self.hashes <= other.hashes, self.sample, other.sample),
        )

    @property
    def distinct(self) -> Floats:
        """The sampled x and the two ends, in order."""
        return np.unique(np.append(self.sample[~np.isnan(self.sample)], [self.lows[0], self.highs[0]]))

    def checked(self) -> "Survey":
        if not self.n:
            cause = "every row has a missing value or a weight of zero" if self.dropped else "none has any weight"
            raise ValueError(f"x and y have no rows to fit: they are empty, or {cause}.")
        mean = self.weight / self.n
        for name, low, high in zip(NAMES, [*self.lows.tolist(), 0.0], [*self.highs.tolist(), mean]):
            size = max(abs(low), abs(high))
            if size == np.inf:
                raise ValueError(f"{name} holds inf. Use NaN to leave a row out.")
            if size > LARGEST or 0 < high - low < SMALLEST:
                raise ValueError(f"{name} must vary on a scale from {SMALLEST:g} to {LARGEST:g}. Change its unit.")
        if self.lows[0] == self.highs[0]:
            raise ValueError("x has only one distinct value, and a curve needs at least two.")
        return self
