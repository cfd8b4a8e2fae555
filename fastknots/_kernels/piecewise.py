"""Piecewise polynomials. A table has a row for each piece: its left edge, origin, rate, and terms in u.

u = (x - origin)·rate. The first piece's edge is never read.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._base.arrays import Floats, writable
from .banded import basis_row
from .compiler import ZERO, brief, inline, inner, kernel, lesser
from .locate import Locator, locate, locator

EDGE, ORIGIN, PER_X, TERMS = range(4)
# Halvings that take a bracket in [0, 1] to the last bit.
HALVINGS = 56
# The buckets of a `Lookup`. More need fewer searches, and more cache.
BUCKETS = 4096
_FAR = 1e300


class Lookup(NamedTuple):
    """A table, and the last x before each of its pieces but the first."""

    table: Floats
    edges: Locator


@inner
def _open_piece(t: Floats, degree: int, piece: int, head: Floats, local: Floats, terms: Floats) -> bool:
    """Fills a table row's head, and terms[power, i] of the piece's B-splines in u from 0 to 1. False if it is empty."""
    left, width = t[piece + degree], t[piece + degree + 1] - t[piece + degree]
    if not width > 0:
        return False
    head[EDGE], head[ORIGIN], head[PER_X], factorial = left, left, 1 / width, 1.0
    for i in range(len(local)):
        local[i] = (t[piece + i] - left) / width
    for power in range(degree + 1):
        basis_row(local, degree, 0.0, ZERO, power, terms[power])
        for i in range(degree + 1):
            terms[power, i] /= factorial
        factorial *= power + 1
    return True


@brief
def tabulate(t: Floats, degree: int, c: Floats) -> Floats:
    """A B-spline's pieces."""
    table, count = np.zeros((len(c) - degree, TERMS + degree + 1)), 0
    terms, local = np.empty((degree + 1, degree + 1)), np.empty(2 * degree + 2)
    for piece in range(len(table)):
        if _open_piece(t, degree, piece, table[count], local, terms):
            for power in range(degree + 1):
                for i in range(degree + 1):  # About one coefficient, so that a large constant doesn't leak into slopes.
                    table[count, TERMS + power] += terms[power, i] * (c[piece + i] - c[piece])
            table[count, TERMS] += c[piece]
            count += 1
    return table[:count]


@brief
def tabulate_variance(t: Floats, degree: int, covariance: Floats) -> Floats:
    """The pieces of the spline's variance, which have twice its degree. covariance: its coefficients' band."""
    table, count = np.zeros((len(covariance) - degree, TERMS + 2 * degree + 1)), 0
    terms, local = np.empty((degree + 1, degree + 1)), np.empty(2 * degree + 2)
    for piece in range(len(table)):
        if _open_piece(t, degree, piece, table[count], local, terms):
            for i in range(degree + 1):
                for b in range(degree + 1):
                    mixed = 0.0
                    for k in range(degree + 1):
                        mixed += covariance[piece + lesser(i, k), abs(i - k)] * terms[b, k]
                    for a in range(degree + 1):
                        table[count, TERMS + a + b] += terms[a, i] * mixed
            count += 1
    return table[:count]


@brief
def along(table: Floats, x: Floats) -> Floats:
    """`values` at sorted x within the range, a piece at a time."""
    out, start = np.zeros(len(x)), 0
    for piece in range(len(table)):
        stop, end = start, table[piece + 1, EDGE] if piece + 1 < len(table) else np.inf
        while stop < len(x) and x[stop] < end:
            stop += 1
        own, into, origin, rate = x[start:stop], out[start:stop], table[piece, ORIGIN], table[piece, PER_X]
        for k in range(table.shape[1] - 1, TERMS - 1, -1):
            term = table[piece, k]
            for i in range(len(own)):
                into[i] = into[i] * ((own[i] - origin) * rate) + term
        start = stop
    return out


@inline
def _on_piece(table: Floats, piece: np.uint64, x: float) -> float:
    u, total = (x - table[piece, ORIGIN]) * table[piece, PER_X], 0.0
    u = _FAR if u > _FAR else -_FAR if u < -_FAR else u  # So that a flat piece holds at infinity too.
    for k in range(table.shape[1] - 1, TERMS - 1, -1):
        total = total * u + table[piece, np.uint64(k)]
    return total


@brief
def value(table: Floats, x: float) -> float:
    piece, size = np.uint64(0), np.uint64(len(table))
    while size > np.uint64(1):  # A binary search with no branch to mispredict.
        half = size >> np.uint64(1)
        piece += half * np.uint64(table[piece + half, EDGE] <= x)
        size -= half
    return _on_piece(table, piece, x)


def lookup(table: Floats) -> Lookup:
    edges = np.nextafter(table[1:, EDGE], -np.inf) if len(table) > 1 else np.full(1, np.inf)
    return Lookup(writable(table), locator(edges, 2 + BUCKETS // len(table)))


@inline
def look_up(pieces: Lookup, x: float) -> float:
    return _on_piece(pieces.table, np.uint64(locate(pieces.edges, x)), x)


@kernel
def located_values(pieces: Lookup, x: Floats) -> Floats:
    """`values` for many x."""
    out = np.empty(len(x))
    for i in range(len(x)):
        out[i] = look_up(pieces, x[i])
    return out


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
