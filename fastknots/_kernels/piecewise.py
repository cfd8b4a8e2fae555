"""Piecewise polynomials. A table has a row for each piece: its left edge, origin, rate, and terms in u.

u = (x - origin)·rate. The first piece's edge is never read.
"""

import numpy as np
from numpy.typing import NDArray

from .._base.arrays import Floats
from .banded import basis_row
from .compiler import ZERO, brief

EDGE, ORIGIN, PER_X, TERMS = range(4)
# Halvings that take a bracket in [0, 1] to the last bit.
HALVINGS = 56
_FAR = 1e300


@brief
def tabulate(t: Floats, degree: int, c: Floats) -> Floats:
    """A B-spline's pieces, each with u from 0 to 1."""
    table, count = np.empty((len(c) - degree, TERMS + degree + 1)), 0
    local, row = np.empty(2 * degree + 2), np.empty(degree + 1)
    for piece in range(len(c) - degree):
        left, width = t[piece + degree], t[piece + degree + 1] - t[piece + degree]
        if width > 0:
            table[count, EDGE], table[count, ORIGIN], table[count, PER_X], factorial = left, left, 1 / width, 1.0
            for i in range(len(local)):
                local[i] = (t[piece + i] - left) / width
            for power in range(degree + 1):
                basis_row(local, degree, 0.0, ZERO, power, row)
                total = 0.0
                for i in range(degree + 1):  # About one coefficient, so that a large constant doesn't leak into slopes.
                    total += row[i] * (c[piece + i] - c[piece])
                table[count, TERMS + power] = total / factorial if power else total + c[piece]
                factorial *= power + 1
            count += 1
    return table[:count]


@brief
def value(table: Floats, x: float) -> float:
    piece, size = np.uint64(0), np.uint64(len(table))
    while size > np.uint64(1):  # A binary search with no branch to mispredict.
        half = size >> np.uint64(1)
        piece += half * np.uint64(table[piece + half, EDGE] <= x)
        size -= half
    u, total = (x - table[piece, ORIGIN]) * table[piece, PER_X], 0.0
    u = _FAR if u > _FAR else -_FAR if u < -_FAR else u  # So that a flat piece holds at infinity too.
    for k in range(table.shape[1] - 1, TERMS - 1, -1):
        total = total * u + table[piece, np.uint64(k)]
    return total


@brief
def values(table: Floats, x: Floats) -> Floats:
    out = np.empty(len(x))
    for i in range(len(x)):
        out[i] = value(table, x[i])
    return out


@brief
def bisect(terms: Floats, level: Floats, low: Floats, high: Floats, rising: NDArray[np.bool_]) -> Floats:
    """For each row of terms, the u at which a monotone stretch takes a level, or its nearer end if it doesn't."""
    out = np.empty(len(terms))
    for i in range(len(terms)):
        a, b = low[i], high[i]
        for _ in range(HALVINGS):
            middle, total = (a + b) / 2, 0.0
            for k in range(terms.shape[1] - 1, -1, -1):
                total = total * middle + terms[i, k]
            a, b = (a, middle) if (total > level[i]) == rising[i] else (middle, b)
        out[i] = (a + b) / 2
    return out
