"""How far a curve strays where there are no rows. Least squares has no opinion there."""

from collections.abc import Sequence

import numpy as np

from .._base.arrays import Floats, Ints
from .._data.rows import Rows
from .._spline.curve import Basis, Curve

# In units of y's range: how far outside it a curve is wild, and how far it is calm. Wild has a margin under 1,
# since it is measured at points.
WILD, CALM = 0.8, 0.1
# A turn between two rows that they don't show is a swing, if it is larger than this share of y's range
# and than that many standard deviations of the noise. Smaller values straighten true peaks.
SWING, NOISE = 0.03, 1.5
# A true peak between two rows rises by at most this share of what the slopes beside them would add.
PEAK = 0.15
# Those slopes are trusted over this many times their own width.
TRUSTED = 2.0
_INSIDE = np.array([0, 0.003, 0.01, 0.03, *np.arange(1, 20) / 20, 0.97, 0.99, 0.997, 1 - 1e-9])


def y_range(rows: Rows) -> tuple[Floats, Floats]:
    """Of the observations in each column, which scatter about the means of tied rows."""
    y = rows.columns
    low, high, scatter = y.min(axis=0), y.max(axis=0), np.sqrt(rows.spread.sum() / rows.w.sum() / y.shape[1])
    middle = (low + high) / 2
    return np.minimum(low, middle - scatter), np.maximum(high, middle + scatter)


def excursion(rows: Rows, curve: Curve, enough: float = 0.0, widened: Sequence[float] = ()) -> float:
    """How far the curve leaves y's range, in units of that range. Below `enough`, it may return a bound."""
    low, high = y_range(rows)
    low, high = np.minimum(low, min(widened, default=np.inf)), np.maximum(high, max(widened, default=-np.inf))
    span = high - low + 1e-12 * np.abs(high) + 1e-290

    def beyond(values: Floats) -> float:
        values = values.reshape(len(values), -1)
        return float((np.maximum(values.max(axis=0) - high, low - values.min(axis=0)) / span).max())

    if (bound := beyond(curve.c)) <= enough:  # A spline lies within the range of its coefficients.
        return bound
    return beyond(curve(between(curve.basis)))


def between(basis: Basis) -> Floats:
    """Places all through each piece."""
    return (basis.breaks[:-1, None] + np.diff(basis.breaks)[:, None] * _INSIDE).ravel()


def swings(rows: Rows, curve: Curve, variance: float) -> Ints:
    """The rows after which the curve makes a turn that the rows don't show."""
    x, knots = rows.x, curve.basis.knots
    if curve.basis.degree == 0 or len(x) < 2:
        return np.empty(0, np.int64)
    low, high = y_range(rows)
    limit = np.maximum(SWING * (high - low), NOISE * np.sqrt(variance)) + 1e-12 * np.abs(high)
    # A polynomial can't turn far within a small part of its piece.
    breaks, widths = curve.basis.breaks, np.diff(x)
    piece = np.searchsorted(breaks[1:-1], x, side="right")
    crossed = piece[1:] > piece[:-1]
    gaps = np.flatnonzero(crossed | (widths > np.diff(breaks)[piece[:-1]] / (4 * curve.basis.degree)))
    if not len(gaps):
        return gaps
    inside = curve((x[gaps, None] + widths[gaps, None] * _INSIDE).ravel()).reshape(len(gaps), len(_INSIDE), -1)
    top, bottom = inside.max(axis=1), inside.min(axis=1)
    at = np.searchsorted(x, knots) - 1  # The sharpest turns are at knots.
    held = np.isin(at, gaps)
    np.maximum.at(top, np.searchsorted(gaps, at[held]), peaks := curve(knots[held]).reshape(-1, top.shape[1]))
    np.minimum.at(bottom, np.searchsorted(gaps, at[held]), peaks)

    near = np.clip(gaps[:, None] + np.arange(-1, 3), 0, len(x) - 1)
    before, left, right, after = curve(x[near].ravel()).reshape(len(gaps), 4, -1).transpose(1, 0, 2)
    # What the slopes on either side would add across the gap.
    reach = widths[gaps, None] / np.maximum(np.diff(x[near])[:, ::2], widths[gaps, None] / TRUSTED)
    rise, fall = (left - before) * reach[:, :1], (right - after) * reach[:, 1:]
    over = top - np.maximum(left, right) - PEAK * np.maximum(rise + fall, 0) * ((rise > 0) & (fall > 0))
    under = np.minimum(left, right) - bottom + PEAK * np.minimum(rise + fall, 0) * ((rise < 0) & (fall < 0))
    return gaps[(np.maximum(over, under) > limit).any(axis=1)]
