"""The form in which placement and solving see all data: sorted, distinct, weighted rows."""

from typing import NamedTuple

import numpy as np

from .._kernels.options import Floats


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

    def take(self, which: slice | np.ndarray) -> "Rows":
        return Rows(*(column[which] for column in self))


def merge_ties(x: Floats, y: Floats, w: Floats) -> Rows:
    """Rows from observations in any order."""
    if not (x[1:] > x[:-1]).all():
        order = np.argsort(x, kind="stable")
        x, y, w = x[order], y[order], w[order]
    fresh = np.append(True, x[1:] > x[:-1])
    if fresh.all():
        return Rows(x, y, w, np.ones(len(x)), np.zeros(len(x)), fresh)
    starts, group = np.flatnonzero(fresh), np.cumsum(fresh) - 1
    weight = np.add.reduceat(w, starts)
    offset = (y - y[starts][group]).reshape(len(x), -1)
    mean = np.add.reduceat(w[:, None] * offset, starts) / weight[:, None]
    spread = np.add.reduceat(w * ((offset - mean[group]) ** 2).sum(axis=1), starts)
    means = y[starts] + mean.reshape(len(starts), *y.shape[1:])
    return Rows(x[starts], means, weight, np.bincount(group).astype(float), spread, fresh[starts])
