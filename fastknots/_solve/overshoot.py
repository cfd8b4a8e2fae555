"""How far a curve overshoots where there are no rows. The loss has no opinion there."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .._base.arrays import Floats, writable
from .._data.rows import Rows
from .._kernels import piecewise
from .._kernels.piecewise import EDGE, ORIGIN, TERMS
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
        y = rows.columns
        low, high, scatter = y.min(axis=0), y.max(axis=0), np.sqrt(rows.scatter / rows.w.sum() / y.shape[1])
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
        span = self.high - self.low + 1e-12 * np.abs(self.high) + 1e-290

        def beyond(eta: Floats) -> float:
            values = self.link.mean(eta.reshape(len(eta), -1))
            with np.errstate(over="ignore"):
                return float((np.maximum(values.max(axis=0) - self.high, self.low - values.min(axis=0)) / span).max())

        if (bound := beyond(curve.c)) <= CALM:  # A spline lies within the range of its coefficients.
            return bound
        breaks = curve.basis.breaks
        return beyond(curve((breaks[:-1, None] + np.diff(breaks)[:, None] * INSIDE).ravel()))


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
