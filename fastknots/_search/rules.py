"""Knots placed by rule: at equal gaps, at quantiles, and Yao and Lee's added knots at extrema."""

import numpy as np

from .._base.arrays import Floats
from .._spline.curve import Curve
from .._spline.pieces import Pieces

RULES = ("extrema", "quantile", "uniform")
# Yao and Lee's default count: a knot for so many distinct x, and at most that many.
ROWS_PER_KNOT, MAX_DEFAULT = 4, 35
# An extremum within this share of an interval from a knot lies on it.
ON_KNOT = 1e-6


def default_count(distinct: int) -> int:
    return min(distinct // ROWS_PER_KNOT, MAX_DEFAULT)


def uniform(ends: tuple[float, float], count: int) -> Floats:
    return np.linspace(*ends, count + 2)[1:-1]


def quantile(distinct: Floats, count: int) -> Floats:
    """Knot k = 1..K lies at the (k + 1)/(K + 2) quantile of the distinct x, which are in order."""
    ranks = (np.arange(count) + 2) / (count + 2) * (len(distinct) - 1)
    return np.interp(ranks, np.arange(len(distinct)), distinct)


def interpolating(x: Floats, degree: int) -> Floats:
    """Knots at the rows, or between them at an even degree, with none beside the ends."""
    return np.interp(np.arange(len(x) - degree - 1) + (degree + 1) / 2, np.arange(len(x)), x)


def extrema(curve: Curve) -> Floats:
    """The curve's local extrema, but for those that already lie on a knot."""
    places, breaks = Pieces(curve).extrema()[0], curve.basis.breaks
    after = np.clip(np.searchsorted(breaks, places), 1, len(breaks) - 1)
    left, right = breaks[after - 1], breaks[after]
    return places[np.minimum(places - left, right - places) > ON_KNOT * (right - left)]
