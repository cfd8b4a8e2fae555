"""How far a curve overshoots where there are no rows. The loss has no opinion there."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .._base.arrays import Floats, writable
from .._data.rows import Rows
from .._kernels import piecewise
from .._kernels.piecewise import EDGE, ORIGIN, PER_X, TERMS
from .._kernels.turns import INSIDE, turns
from .._model.constraints.conditions import Constraints
from .._spline.curve import Curve
from .._spline.links import IDENTITY, Link

# In units of y's range: how far outside it a curve is wild, and how far it is calm. Wild has a margin under 1,
# since it is measured at points.
WILD, CALM = 0.8, 0.1
# A turn between two rows that they don't show is an overshoot, if it is larger than this share of the curve's range
# and than that many standard deviations of the noise. Smaller values straighten true peaks.
MIN_TURN_SHARE, MIN_TURN_SDS = 0.03, 1.5
_NO_GAPS = np.empty((0, 2))


class Extent(NamedTuple):
    """The range of y, or of each of its columns, and the link from there to the curve."""

    low: Floats | float
    high: Floats | float
    link: Link = IDENTITY

    @classmethod
    def of(cls, rows: Rows) -> Extent:
        """Observations scatter about the means of tied rows."""
        low, high = rows.y.min(axis=0), rows.y.max(axis=0)
        if not rows.scatter:
            return cls(low, high)
        scatter = np.sqrt(rows.scatter / rows.w.sum() / rows.columns.shape[1])
        return cls(np.minimum(low, (low + high) / 2 - scatter), np.maximum(high, (low + high) / 2 + scatter))

    def widened(self, constraints: Constraints) -> Extent:
        """By a bound or a point that lies outside it."""
        if not constraints.fixes_the_level:
            return self
        held = np.clip(np.append(self.low, self.high), *self.link.mean(np.array(constraints.bounds)))
        values = np.concatenate(
            [np.append(self.low, self.high), held, [self.link.mean(y) for _, y in constraints.through]]
        )
        return self._replace(low=values.min(), high=values.max())

    def excursion(self, curve: Curve) -> float:
        """How far the curve leaves the range, in units of it. Below `CALM`, it may return a bound."""
        if curve.c.ndim > 1:
            each = zip(np.ravel(self.low), np.ravel(self.high), curve.c.T)
            return max(Extent(low, high).excursion(Curve(curve.basis, c)) for low, high, c in each)
        if (bound := self._beyond(curve.c)) <= CALM:  # A spline lies within the range of its coefficients.
            return bound
        table = curve.table()
        return self._beyond(piecewise.along(table, (table[:, ORIGIN, None] + INSIDE / table[:, PER_X, None]).ravel()))

    def _beyond(self, eta: Floats) -> float:
        low, high, bottom, top = map(float, (self.low, self.high, self.link.mean(eta.min()), self.link.mean(eta.max())))
        return max(top - high, low - bottom) / (high - low + 1e-12 * abs(high) + 1e-290)


def overshoots(x: Floats, table: Floats, sd: float, period: float | None) -> Floats:
    """The two ends of each gap between the sorted x in which a curve makes a turn that the rows don't show.

    table: the curve's pieces.
    """
    degree = table.shape[1] - TERMS - 1
    if degree == 0 or degree == len(table) == 1:
        return _NO_GAPS
    places = writable(x)
    if period:  # The gap across the seam lies in two periods.
        places = np.append(x, x[0] + period)
        table = np.vstack([table, table + period * np.isin(np.arange(table.shape[1]), (EDGE, ORIGIN))])
    fitted = piecewise.along(table, places)
    sizes = turns(table, places, fitted)
    if not sizes.max() > MIN_TURN_SDS * sd:
        return _NO_GAPS
    low, high = fitted.min(), fitted.max()
    rows = np.flatnonzero(sizes > max(MIN_TURN_SHARE * (high - low), MIN_TURN_SDS * sd) + 1e-12 * max(-low, high))
    return np.column_stack([x[rows], x[(rows + 1) % len(x)]])
