"""The splines that a fit chooses among, once its knots are known."""

from typing import NamedTuple

import numpy as np

from .._base.arrays import Floats
from .curve import Basis, Curve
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
        around = Basis(knots[places % count] + places // count * self.period, p)
        columns = basis.coefficients(Curve(around, np.eye(count)[np.arange(basis.size) % count]))
        order = np.column_stack([np.arange(count), np.arange(count)[::-1]]).ravel()[:count]
        return np.where(np.abs(columns) > 1e-13, columns, 0.0)[:, order]
