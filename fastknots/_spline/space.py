"""The splines that a fit chooses among, once its knots are known."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from .._base.arrays import Floats
from .._kernels import banded
from .curve import Basis
from .penalties import Band, straight_ends


class Space(NamedTuple):
    """natural: the second derivative vanishes at both ends. period: the range is 0 to this, and its ends are joined.

    `covers` holds places that the range must include, beside the rows. Every set of knots has the `fixed` ones too.
    With `jumps`, each of its own stands degree + 1 times.
    """

    degree: int
    natural: bool = False
    period: float | None = None
    covers: tuple[float, ...] = ()
    fixed: tuple[float, ...] = ()
    jumps: bool = False

    @property
    def has_breaks(self) -> bool:
        """Whether its knots are read as places where something happened."""
        return self.degree <= 1 or self.jumps

    @property
    def repeats(self) -> int:
        """How often a searched knot stands."""
        return self.degree + 1 if self.jumps else 1

    @property
    def adds_knots(self) -> bool:
        return bool(self.fixed) or self.repeats > 1

    def completed(self, knots: Floats) -> Floats:
        """All knots of a set, in order. Completing them again changes nothing."""
        if not self.adds_knots:
            return knots
        counts = Counter(self.fixed)
        counts |= Counter(
            {
                knot: count if knot in counts else max(count, self.repeats)
                for knot, count in Counter(knots.tolist()).items()
            }
        )
        return np.array(sorted(counts.elements()), float)

    @property
    def straightened(self) -> bool:
        """Below degree 2 the ends are straight anyway."""
        return self.natural and self.degree >= 2

    def ends(self, of_rows: tuple[float, float]) -> tuple[float, float]:
        return (0.0, self.period) if self.period else (min(of_rows + self.covers), max(of_rows + self.covers))

    def basis(self, knots: Floats, ends: tuple[float, float]) -> Basis:
        return Basis.on(self.completed(knots), self.ends(ends), self.degree)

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
