"""The fit on given knots: a banded QR of the rows, with the penalty's rows rotated in."""

from __future__ import annotations

from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np

from .._base.arrays import Floats, Ints, writable
from .._base.cached import cached_property
from .._data.rows import Rows
from .._kernels import banded, piecewise
from .._kernels.condense import condense
from .._model.term import Term
from .._spline.curve import Curve
from .._spline.penalties import Band, steps
from .._spline.space import Space

# A pivot this small beside its column's norm leaves a coefficient undetermined.
SINGULAR = 1e-9
# The lam on coefficients' steps that settles undetermined ones and moves no others.
FAINT = 1e-14
# The root of a tie's weight, beside that of all rows. Rotations lose nothing to it, and it holds to rounding.
TIGHT = 1e7
# Constraints and cycles need dense matrices, whose time grows as the cube of the number of coefficients.
MAX_DENSE = 2000
_NONE = np.empty(0)


class Trial(NamedTuple):
    """A solve that hasn't touched the rows: coefficients about `System.level`, and their factor."""

    c: Floats
    r: Floats
    edf: float


class Ladder(NamedTuple):
    """Solves at many lams. Each field has one entry for each."""

    c: Floats
    excess: Floats  # RSS above the least.
    roughness: Floats  # The penalty, without lam.
    edf: Floats
    logdet: Floats


class System:
    """The rows, reduced once to a triangle. Each further solve costs nothing in n."""

    def __init__(self, rows: Rows, space: Space, knots: Floats, ends: tuple[float, float] | None = None) -> None:
        self.rows, self.space, self.basis = rows, space, space.basis(knots, ends or rows.ends)
        y = rows.columns
        self.level = y[len(y) // 2]
        if rows.y.ndim == 1:
            values, first, z = condense(
                *self.basis, writable(rows.x), writable(rows.y), writable(rows.w), self.level[0]
            )
        else:
            values, first = self.basis.rows(rows.x)
            values, z = values * self._root, (y - self.level) * self._root
        self.r, self.z, _ = banded.triangulate(values, first, z, _NONE, self.basis.size)
        self._periodic, self._size = None, self.basis.size
        if space.period:
            self._check_dense()
            self._periodic = writable(space.periodic(self.basis))
            self._size = self._periodic.shape[1]
        self._ties = [tie.times(TIGHT * rows.w.sum() ** 0.5) for tie in space.ties(self.basis)]

    @cached_property
    def _places(self) -> Ints:
        return np.arange(self.basis.size)

    @cached_property
    def _root(self) -> Floats:
        return np.sqrt(self.rows.w)[:, None]

    @cached_property
    def singular(self) -> bool:
        if not self._ties:
            return banded.least_pivot(self.trial().r) <= SINGULAR
        light = [tie.times(1 / TIGHT) for tie in self._ties]  # At their own weight they would swamp the norms.
        values, first, y, _ = self._stack(light)
        return banded.least_pivot(banded.triangulate(values, first, y, _NONE, self._size)[0]) <= SINGULAR

    @cached_property
    def least_rss(self) -> float:
        """What no choice of coefficients can explain."""
        if not (self._ties or self.space.period or self.singular):
            return self.rss(self.trial().c)
        c = self.trial(self.faint()).c
        return max(self.rss(c) - self.excess(c), 0.0)

    def faint(self) -> Band:
        return steps(self.basis).times(np.sqrt(FAINT))

    def trial(self, *extra: Band) -> Trial:
        """Least squares, with the extra rows as a penalty."""
        if not extra:
            return self._plain_trial
        return self._stacked_trial([*self._ties, *extra])

    @cached_property
    def _plain_trial(self) -> Trial:
        if self._ties or self.space.period:
            return self._stacked_trial(self._ties)
        return Trial(banded.back_substitute(self.r, self.z), self.r, self.basis.size)

    def _stacked_trial(self, extra: list[Band]) -> Trial:
        values, first, y, origin = self._stack([reduce(Band.merged, extra)] if extra else [])
        r, z, edf = banded.triangulate(values, first, y, (origin < 0).astype(float), self._size)
        return Trial(self._expanded(banded.back_substitute(r, z)), r, edf)

    def ladder(self, penalty: Band, lams: Floats) -> Ladder:
        """By the normal equations where they are safe, which they never are beside a tie, and else by rotations."""
        c, figures = banded.ladder(*self._stack([penalty]), lams, self._size)
        c = self._expanded(c)
        for step in (np.isnan(figures[2]) | bool(self._ties)).nonzero()[0].tolist():
            c[step], r, edf = self.trial(penalty.times(lams[step] ** 0.5))
            bends = banded.multiply(*penalty, c[step])
            figures[:, step] = self.excess(c[step]), np.vdot(bends, bends), edf, np.log(r[:, 0] ** 2 + 1e-300).sum()
        return Ladder(c, *figures)

    def curve(self, c: Floats) -> Curve:
        return Curve(self.basis, c[:, 0] + self.level[0] if self.rows.y.ndim == 1 else c + self.level)

    def misses(self, c: Floats) -> Floats:
        """y less the curve, (m, columns)."""
        if self.rows.y.ndim > 1:
            return self.rows.y - self.level - Curve(self.basis, c)(self.rows.x)
        fitted = Curve(self.basis, c[:, 0]).along(self.rows.x)
        return (self.rows.y - self.level[0] - fitted)[:, None]

    def residuals(self, c: Floats) -> Floats:
        """The misses times the roots of the weights."""
        return self.misses(c) * self._root

    def leverages(self, trial: Trial) -> Floats:
        """Each row's share in its own fitted value."""
        table = piecewise.tabulate_variance(*self.basis, self._covariance(trial))
        return np.fmin(np.abs(piecewise.along(table, writable(self.rows.x)) * self.rows.w), 1.0)

    def _covariance(self, trial: Trial) -> Floats:
        """The band of the coefficients', over the noise's variance."""
        if self._periodic is None:
            return banded.inverse(trial.r)
        spread = self.spread(trial)
        later = np.minimum(self._places[:, None] + np.arange(self.basis.degree + 1), self.basis.size - 1)
        return np.take_along_axis(spread @ spread.T, later, axis=1)

    def spread(self, trial: Trial) -> Floats:
        """A dense root of the coefficients' covariance, over the noise's variance."""
        self._check_dense()
        return self.moves(trial, 1.0, np.eye(self._size))

    def rss(self, c: Floats) -> float:
        return float(np.vdot(misses := self.residuals(c), misses)) + self.rows.scatter

    def excess(self, c: Floats) -> float:
        return float(((banded.multiply(self.r, self._places, c) - self.z) ** 2).sum())

    def moves(self, trial: Trial, sd: float, z: Floats) -> Floats:
        """Of the coefficients in their posterior, for columns of standard normals."""
        return self._expanded(banded.back_substitute(trial.r, sd * z))

    def _expanded(self, c: Floats) -> Floats:
        return c if self._periodic is None else self._periodic @ c

    def _check_dense(self) -> None:
        if self.basis.size > MAX_DENSE:
            raise ValueError(
                f"shape, bounds, through and period take at most {MAX_DENSE:,} coefficients. Give fewer knots."
            )

    def _stack(self, extra: list[Band]) -> tuple[Floats, Ints, Floats, Ints]:
        """The triangle and the extra rows in order of their first columns, and each row's place among the extra ones.

        That place is negative for the triangle's.
        """
        data, z = Band(self.r, self._places), self.z
        if self._periodic is None and len(extra) == 1:
            return banded.interleave(*data, z, *extra[0])
        if self._periodic is not None:
            data, *extra = (Band.of(banded.multiply(*part, self._periodic)) for part in (data, *extra))
        more = Band.joined([data, *extra])
        order, y = more.first.argsort(kind="stable"), np.zeros((len(more.first), z.shape[1]))
        y[: len(z)] = z
        return *more.take(order), y[order], order - len(z)


@dataclass(frozen=True)
class Solution:
    """`term` gives this curve again on its knots: it has the lam, and any damping that the curve needed."""

    system: System
    trial: Trial
    term: Term

    @cached_property
    def curve(self) -> Curve:
        return self.system.curve(self.trial.c)

    @cached_property
    def table(self) -> Floats:
        """The pieces of a curve with one column."""
        return self.curve.table()

    @cached_property
    def fitted(self) -> Floats:
        x = self.system.rows.x
        return piecewise.along(self.table, writable(x)) if self.curve.c.ndim == 1 else self.curve(x)

    def at(self, x: Floats) -> Floats:
        """At sorted x within the range."""
        return self.fitted if x is self.system.rows.x else piecewise.along(self.table, writable(x))

    @cached_property
    def rss(self) -> float:
        return self.system.rss(self.trial.c)

    @property
    def edf(self) -> float:
        return float(self.trial.edf)

    @property
    def variance(self) -> float:
        rows = self.system.rows
        return rows.rss(self.fitted) / max(rows.n - self.edf, 1.0)

    @property
    def lam(self) -> float | None:
        return self.term.penalty.lam if self.term.penalty else None
