"""How far a curve turns between two neighbouring rows, beyond what they show."""

from __future__ import annotations

import numpy as np

from .._base.arrays import Floats
from .compiler import brief, greater, lesser
from .piecewise import EDGE, value

# The places in a gap at which the curve is looked at, as shares of it.
INSIDE = np.array([0, 0.003, 0.01, 0.03, *np.arange(1, 20) / 20, 0.97, 0.99, 0.997, 1 - 1e-9])
# A true peak between two rows rises by at most this share of the corner that the slopes beside them would make.
PEAK_SHARE = 0.6
# Those slopes are trusted over this many times their own width.
TRUSTED_WIDTHS = 2.0


@brief
def turns(table: Floats, x: Floats, fitted: Floats) -> Floats:
    """For each gap in the sorted x, how far the curve leaves the range of its two ends, less a true peak's rise."""
    out, piece, last = np.zeros(len(x) - 1), 0, len(x) - 1
    for i in range(last):
        while piece + 1 < len(table) and table[piece + 1, EDGE] <= x[i]:
            piece += 1
        width, end = x[i + 1] - x[i], table[piece + 1, EDGE] if piece + 1 < len(table) else np.inf
        if end > x[i + 1] and width * 12 < lesser(end, x[last]) - table[piece, EDGE]:
            continue  # A polynomial can't turn far within a small part of its piece.
        top = bottom = fitted[i]
        for share in INSIDE:
            inside = value(table, x[i] + share * width)
            top, bottom = greater(top, inside), lesser(bottom, inside)
        for later in range(piece + 1, len(table)):  # The sharpest turns are at knots.
            if table[later, EDGE] > x[i + 1]:
                break
            inside = value(table, table[later, EDGE])
            top, bottom = greater(top, inside), lesser(bottom, inside)
        before, after = greater(i - 1, 0), lesser(i + 2, last)
        rise = (fitted[i] - fitted[before]) * width / greater(x[i] - x[before], width / TRUSTED_WIDTHS)
        fall = (fitted[i + 1] - fitted[after]) * width / greater(x[after] - x[i + 1], width / TRUSTED_WIDTHS)
        peak = PEAK_SHARE * rise * fall / (rise + fall) if rise * fall > 0 else 0.0
        over = top - greater(fitted[i], fitted[i + 1]) - greater(peak, 0.0)
        out[i] = greater(over, lesser(fitted[i], fitted[i + 1]) - bottom + lesser(peak, 0.0))
    return out
