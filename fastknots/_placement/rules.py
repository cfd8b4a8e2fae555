"""Knots placed by rule: at equal gaps, at quantiles, and Yao and Lee's added knots at extrema."""

import numpy as np

from .._curve import Curve
from .._kernels.options import Floats
from .._pieces import Pieces

MAX_DEFAULT = 35


def default_count(distinct: int) -> int:
    return min(distinct // 4, MAX_DEFAULT)


def uniform(ends: tuple[float, float], count: int) -> Floats:
    return np.linspace(*ends, count + 2)[1:-1]


def quantile(distinct: Floats, count: int) -> Floats:
    """Knot k = 1..K lies at the (k + 1)/(K + 2) quantile of the distinct x, which are in order."""
    ranks = (np.arange(count) + 2) / (count + 2) * (len(distinct) - 1)
    return np.interp(ranks, np.arange(len(distinct)), distinct)


def extrema(curve: Curve) -> Floats:
    """The curve's local extrema, but for those that already lie on a knot."""
    places, breaks = Pieces(curve).extrema()[0], curve.basis.breaks
    after = np.clip(np.searchsorted(breaks, places), 1, len(breaks) - 1)
    left, right = breaks[after - 1], breaks[after]
    return places[np.minimum(places - left, right - places) > 1e-6 * (right - left)]
