"""Rows and knots as the search sees them."""

from __future__ import annotations

import numpy as np

from .._base.arrays import Floats
from .compiler import brief, greater, lesser

# Knots closer than this share of the spacing of the rows around them are reported as coincident.
COINCIDENT = 1e-6


@brief
def detrend(x: Floats, y: Floats, w: Floats, degree: int) -> Floats:
    """What the least-squares polynomial leaves of y, (m, columns), by Forsythe's orthogonal polynomials."""
    left, terms, before = np.empty(y.shape), np.zeros((2, len(x))), 1.0
    for i in range(len(x)):
        terms[0, i] = 1.0
        for column in range(y.shape[1]):
            left[i, column] = y[i, column] - y[len(x) // 2, column]
    for power in range(degree + 1):
        now, other = terms[power % 2], terms[1 - power % 2]
        norm = centre = 0.0
        for i in range(len(x)):
            norm += w[i] * now[i] ** 2
            centre += w[i] * now[i] ** 2 * x[i]
        if not norm > 0:
            break
        for column in range(y.shape[1]):
            along = 0.0
            for i in range(len(x)):
                along += w[i] * now[i] * left[i, column]
            for i in range(len(x)):
                left[i, column] -= along / norm * now[i]
        for i in range(len(x)):
            other[i] = (x[i] - centre / norm) * now[i] - norm / before * other[i]
        before = norm
    return left


@brief
def carry(knots: Floats, source: Floats, target: Floats, joins: bool, jump: int, shares: Floats) -> Floats:
    """Sorted knots on another scale of the same rows. Rounding moves none of them past a row.

    joins: knots that nearly coincide then do. So many as `jump` in one gap meet at that gap's share, or half way.
    """
    out, row, together = np.empty(len(knots)), 1, 0
    for j in range(len(knots)):
        before = row
        while row < len(source) - 1 and source[row] < knots[j]:
            row += 1
        together = together + 1 if row == before else 1
        width, left, right = source[row] - source[row - 1], target[row - 1], target[row]
        share = (knots[j] - source[row - 1]) / width
        if 0 < jump <= together:
            share = shares[row] if len(shares) else 0.5
        place = greater(left + share * (right - left), np.nextafter(left, np.inf))
        out[j] = lesser(place, right if row < len(source) - 1 else np.nextafter(right, -np.inf))
        if 0 < jump <= together:
            for other in range(j + 1 - together, j):
                out[other] = out[j]
        elif joins and together > 1 and knots[j] - knots[j - 1] < COINCIDENT * width:
            out[j] = out[j - 1]
    return out
