"""A spline as two plain arrays, so that fitting needs no import of SciPy."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from .._base.arrays import Floats, Ints, writable
from .._kernels import banded, piecewise

# From this many x on, a table of buckets finds their pieces sooner than a search does.
MANY_PLACES = 5000


def values(table: Floats, x: Floats) -> Floats:
    """Of a table of pieces, at flat x in any order."""
    if len(x) < max(MANY_PLACES, len(table) // 4) or len(table) == 1:
        return piecewise.values(table, writable(x))
    return piecewise.located_values(piecewise.lookup(table), writable(x))


class Basis(NamedTuple):
    """The B-splines of a degree on the full knot vector `t`, whose ends are repeated degree + 1 times."""

    t: Floats
    degree: int

    @classmethod
    def on(cls, knots: Floats, ends: tuple[float, float], degree: int) -> "Basis":
        t, repeats = np.empty(len(knots) + 2 * degree + 2), degree + 1
        t[:repeats], t[repeats:-repeats], t[-repeats:] = ends[0], knots, ends[1]
        return cls(t, degree)

    @classmethod
    def common(cls, bases: list["Basis"]) -> "Basis":
        """The smallest that holds the curves of all these, which have the same ends."""
        degree, repeats = max(basis.degree for basis in bases), dict[float, int]()
        for basis in bases:
            for knot, count in Counter(basis.knots.tolist()).items():
                repeats[knot] = max(repeats.get(knot, 0), count + degree - basis.degree)
        return cls.on(np.sort(np.repeat(np.array(list(repeats), float), list(repeats.values()))), bases[0].ends, degree)

    @property
    def knots(self) -> Floats:
        return self.t[self.degree + 1 : len(self.t) - self.degree - 1]

    @property
    def size(self) -> int:
        return len(self.t) - self.degree - 1

    @property
    def ends(self) -> tuple[float, float]:
        return float(self.t[0]), float(self.t[-1])

    @property
    def breaks(self) -> Floats:
        """The ends and the distinct knots."""
        return self.t[np.append(True, self.t[1:] > self.t[:-1])]

    @property
    def jumps(self) -> Floats:
        """The knots that stand degree + 1 times."""
        knots, counts = np.unique(self.knots, return_counts=True)
        return knots[counts > self.degree]

    @property
    def sites(self) -> Floats:
        """Where each coefficient has the most say: the averages of its knots."""
        window = np.lib.stride_tricks.sliding_window_view(self.t, self.degree + 2)
        return (window[:, 1:-1] if self.degree else window).mean(axis=1)

    def rows(self, x: Floats, nu: int = 0) -> tuple[Floats, Ints]:
        """The design matrix at x, banded. Outside the ends, the end pieces go on."""
        first = self.knots.searchsorted(x, "right")
        return banded.basis(self.t, self.degree, writable(x), first, nu), first

    def samples(self) -> Floats:
        """degree + 1 places in each piece, which determine a spline."""
        shares, breaks = (np.arange(self.degree + 1) + 0.5) / (self.degree + 1), self.breaks
        return (breaks[:-1, None] + np.diff(breaks)[:, None] * shares).ravel()

    def coefficients(self, curve: "Curve") -> Floats:
        """Those of a curve that this basis holds, or else of one near it."""
        return self.through(curve(self.samples()) - curve.c[0]) + curve.c[0]

    def through(self, values: Floats) -> Floats:
        """The coefficients that come nearest to values at its `samples`."""
        columns = writable(values.reshape(len(values), -1))
        r, z, _ = banded.triangulate(*self.rows(self.samples()), columns, np.empty(0), self.size)
        return banded.back_substitute(r, z).reshape(self.size, *values.shape[1:])


class Curve(NamedTuple):
    basis: Basis
    c: Floats  # (size,), or (size, columns).

    def __call__(self, x: Floats, nu: int = 0) -> Floats:
        if nu == 0 and self.c.ndim == 1:
            return values(self.table(), x)
        c = self.c.reshape(len(self.c), -1)
        # About its first coefficient, so that a large constant in y doesn't leak into derivatives.
        result = banded.multiply(*self.basis.rows(x, nu), c - c[0]) + (c[0] if nu == 0 else 0.0)
        return result.reshape(len(x), *self.c.shape[1:])

    def on(self, basis: Basis) -> "Curve":
        """The same in a basis that holds it."""
        return Curve(basis, basis.coefficients(self))

    def along(self, x: Floats) -> Floats:
        """The values of a curve with one column, at sorted x."""
        return piecewise.along(self.table(), writable(x))

    def table(self) -> Floats:
        """The pieces of a curve with one column, as `_kernels.piecewise` lays them out."""
        return piecewise.tabulate(self.basis.t, self.basis.degree, writable(self.c))

    def to_scipy(self, periodic: bool = False) -> Any:
        """A `BSpline` on copies of the arrays."""
        from scipy.interpolate import BSpline

        return BSpline(self.basis.t.copy(), self.c.copy(), self.basis.degree, "periodic" if periodic else True)
