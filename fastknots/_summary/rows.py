"""The form in which placement and solving see all data: sorted, distinct, weighted rows."""

from typing import NamedTuple

import numpy as np

from .._kernels.options import Floats

# x are tied if they differ by less than this share of their size, and that share of their mean spacing.
ROUNDING, SPACING = 16 * float(np.finfo(float).eps), 1e-3


class Rows(NamedTuple):
    """Each row stands for `count` observations. Weights are scaled to a mean of 1 over observations."""

    x: Floats  # Increasing.
    y: Floats  # Weighted means: (m,), or (m, columns) for curves that share their knots.
    w: Floats
    count: Floats  # type: ignore[assignment]
    spread: Floats  # The observations' sum of squares about y, which no curve can explain.
    exact: np.ndarray  # False where x is a quadrature node and not an observation's own x.

    @property
    def n(self) -> int:
        return round(float(self.count.sum()))

    @property
    def ends(self) -> tuple[float, float]:
        return float(self.x[0]), float(self.x[-1])

    def evened(self, shape: Floats) -> "Rows":
        """Reweighted so that noise with this relative variance at each row becomes even."""
        return self._replace(w=self.w / shape, spread=self.spread / shape)

    def nearest(self, x: Floats) -> np.ndarray:
        """The row that each x belongs to."""
        return np.searchsorted(self.x[:-1] + np.diff(self.x) / 2, x)

    def take(self, which: slice | np.ndarray) -> "Rows":
        return Rows(*(column[which] for column in self))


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
        order = np.argsort(x, kind="stable")
        x, y, w = x[order], y[order], w[order]
    fresh = np.append(True, x[1:] - x[:-1] > tie_width(x)[1:])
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
