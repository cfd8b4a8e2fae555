"""The splines that a fit chooses among, once its knots are known."""

from typing import NamedTuple

import numpy as np

from .._base.arrays import Floats
from .._kernels import banded
from .curve import Basis
from .penalties import Band, straight_ends


class Space(NamedTuple):
    """natural: the second derivative vanishes at both ends. period: the range is 0 to this, and its ends are joined.

    `covers` holds places that the range must include, beside the rows.
    """

    degree: int
    natural: bool = False
    period: float | None = None
    covers: tuple[float, ...] = ()

    @property
    def straightened(self) -> bool:
        """Below degree 2 the ends are straight anyway."""
        return self.natural and self.degree >= 2

    def ends(self, of_rows: tuple[float, float]) -> tuple[float, float]:
        return (0.0, self.period) if self.period else (min(of_rows + self.covers), max(of_rows + self.covers))

    def basis(self, knots: Floats, ends: tuple[float, float]) -> Basis:
        return Basis.on(knots, self.ends(ends), self.degree)

    def ties(self, basis: Basis) -> list[Band]:
        """Rows of length 1 that the coefficients must make zero."""
        return [straight_ends(basis)] if self.straightened else []

    def periodic(self, basis: Basis) -> Floats:
        """The periodic B-splines on the knots, as columns of coefficients of `basis`. The seam is no knot of theirs.

        They come in the order first, last, second and so on, which keeps a matrix on the circle banded.
        """
        knots, p, count = basis.knots, self.degree, len(basis.knots)
        if not (count and self.period):
            return np.ones((basis.size, 1))
        places = np.arange(-p - 1, count + p + 1)
        around, matrix = knots[places % count] + places // count * self.period, np.zeros((basis.size, count))
        first = np.minimum(knots.searchsorted(basis.t[: basis.size], "right"), count)
        turn = (first[:, None] + np.arange(p + 1)) % count
        columns = np.minimum(2 * turn, 2 * (count - turn) - 1)
        np.add.at(matrix, (np.arange(basis.size)[:, None], columns), banded.inserted(around, p, basis.t, first))
        return matrix
