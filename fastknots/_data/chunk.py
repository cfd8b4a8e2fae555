"""A run of rows, as floats."""

from typing import NamedTuple

import numpy as np

from .._base.arrays import Floats

NAMES = ("x", "y", "weights")


class Chunk(NamedTuple):
    """Float columns, with missing values still in place. `w` is empty where there are no weights."""

    x: Floats
    y: Floats
    w: Floats

    def usable(self) -> np.ndarray:
        present = ~(np.isnan(self.x) | np.isnan(self.y))
        return present & (self.w > 0) if len(self.w) else present

    def clean(self) -> "Chunk":
        """The usable rows, each with a weight."""
        keep, w = self.usable(), self.w if len(self.w) else np.ones(len(self.x))
        return Chunk(self.x, self.y, w) if keep.all() else Chunk(self.x[keep], self.y[keep], w[keep])
