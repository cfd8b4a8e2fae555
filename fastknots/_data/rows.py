"""The form in which placement and solving see all data: sorted, distinct, weighted rows."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .._base.arrays import Floats, Ints, writable
from .._base.cached import cached_property
from .._kernels.runs import pool, run_starts
from .._spline.curve import Curve

# x are tied if they differ by less than this share of their size, and that share of their mean spacing.
ROUNDING, SPACING = 16 * float(np.finfo(float).eps), 1e-3
# Scores are differences of sums, so an RSS under this share of what a polynomial leaves is rounding.
RESOLUTION = 1e-12
# So is a residual under this share of y's size.
LAST_DIGITS = 2e-15
# Curves that leave less than this share of y's sum of squares are equally good.
CLOSE_ENOUGH = 1e-9
# The most covariates that a search fits. A score's cost grows as their square.
MAX_COVARIATES = 6


class _Columns(NamedTuple):
    x: Floats  # Increasing.
    y: Floats  # Weighted means: (m,), or (m, columns) for curves that share their knots.
    w: Floats
    count: Floats  # type: ignore[assignment]
    spread: Floats  # The observations' sum of squares about y, which no curve can explain.
    exact: np.ndarray  # False where x is a quadrature node and not an observation's own x.


class Covariates(NamedTuple):
    """Their means at each row, and their sums of products about those, with y as one more."""

    means: Floats
    within: Floats


class Rows(_Columns):
    """Each row stands for `count` observations. Weights are scaled to a mean of 1 over observations.

    A search on them fits their `covariates` too. Rows that are made from these have none.
    """

    covariates: Covariates | None = None

    @classmethod
    def of_observations(cls, y: Floats, w: Floats) -> "Rows":
        """Unmerged, and with no x."""
        ones = np.ones(len(y))
        return cls(ones, y, w, ones, 0 * ones, ones > 0)

    @cached_property
    def n(self) -> int:
        return round(float(self.count.sum()))

    @property
    def ends(self) -> tuple[float, float]:
        return float(self.x[0]), float(self.x[-1])

    @property
    def columns(self) -> Floats:
        """y as (m, columns)."""
        return self.y.reshape(len(self.x), -1)

    @cached_property
    def total(self) -> float:
        """The sum of squares about the mean."""
        return self.rss(self.w @ self.y / self.w.sum())

    @cached_property
    def scatter(self) -> float:
        """The pure error: what the observations' spread adds to any RSS."""
        return float(self.spread.sum())

    def floor(self, unexplained: float = 0.0) -> float:
        """An RSS that is as good as none: the limit of y's own digits, or of a score's beside `unexplained`."""
        return max(RESOLUTION * unexplained, self._last_digits, 1e-290)

    def is_exact(self, rss: float) -> bool:
        """Whether a curve leaves nothing that another could explain."""
        return bool(rss <= max(CLOSE_ENOUGH * self.total, self.floor()) or np.ptp(self.y) ** 2 <= self.floor())

    @cached_property
    def _last_digits(self) -> float:
        return self.n * (LAST_DIGITS * float(np.abs(self.y).max())) ** 2

    def folds(self, count: int) -> Iterator[tuple["Rows", "Rows"]]:
        """Training and test rows. Folds interleave along x, so they depend on neither row order nor seed."""
        fold = np.arange(len(self.x)) % count
        for k in range(min(count, len(self.x))):
            yield self.take(fold != k), self.take(fold == k)

    def rss(self, fitted: Floats) -> float:
        misses = self.y - fitted
        squares = self.w.dot(misses * misses)
        return float(squares.sum() if self.y.ndim > 1 else squares) + self.scatter

    def pooled(self, starts: Ints, curve: Curve) -> "Rows":
        """Each run of rows as one, with their mean residual about the curve. The first and last run hold one row."""
        x, w, count, spread = map(writable, (self.x, self.w, self.count, self.spread))
        x, residuals, w, count, spread = pool(x, self.y - curve.along(x), w, count, spread, starts)
        return Rows(x, curve.along(x) + residuals, w, count, spread, self.exact[starts])

    def nearest(self, x: Floats) -> np.ndarray:
        """The row that each x belongs to."""
        return np.searchsorted(self.x[:-1] + np.diff(self.x) / 2, x)

    def take(self, which: slice | np.ndarray) -> "Rows":
        return Rows(*(column[which] for column in self))


def runs_of(x: Floats, count: int) -> Ints:
    """Where about so many runs of the sorted x start."""
    return run_starts(writable(x), count).nonzero()[0]


def tie_width(x: Floats) -> Floats:
    """How far from each of some sorted x rounding alone may put another. Sums near 0 round as their terms do."""
    usual = abs(x[len(x) // 2]) + max(-x[len(x) // 4], 0.0)
    return np.minimum(ROUNDING * np.maximum(np.abs(x), usual), SPACING * (x[-1] - x[0]) / len(x))


def untied(x: Floats) -> Floats:
    """The last of each run of ties among sorted x."""
    return x[np.append(np.diff(x) > tie_width(x)[1:], True)]


def merge_ties(x: Floats, y: Floats, w: Floats) -> Rows:
    """Rows from observations in any order."""
    if not (x[1:] > x[:-1]).all():
        order = np.argsort(x)
        x, y, w = x[order], y[order], w[order]
    gaps, fresh = x[1:] - x[:-1], np.ones(len(x), bool)
    if gaps.min(initial=np.inf) <= 2 * ROUNDING * max(-x[0], x[-1]):
        fresh[1:] = gaps > tie_width(x)[1:]
    if fresh.all():
        return Rows(x, y, w, np.ones(len(x)), np.zeros(len(x)), fresh)
    starts, group = np.flatnonzero(fresh), np.cumsum(fresh) - 1
    weight = np.add.reduceat(w, starts)
    offset = (y - y[starts][group]).reshape(len(x), -1)
    mean = np.add.reduceat(w[:, None] * offset, starts) / weight[:, None]
    spread = np.add.reduceat(w * ((offset - mean[group]) ** 2).sum(axis=1), starts)
    means = y[starts] + mean.reshape(len(starts), *y.shape[1:])
    places = np.append(x[starts[:-1]], x[-1])  # So that the range holds every observation.
    return Rows(places, means, weight, np.bincount(group).astype(float), spread, fresh[starts])
