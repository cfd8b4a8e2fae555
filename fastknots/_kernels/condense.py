"""The rows of each interval, replaced by degree + 1 rows that give the same least squares."""

import numpy as np

from .._base.arrays import Floats, Ints
from .banded import basis_row
from .compiler import ZERO, brief, inner

# Intervals with fewer rows than this are passed on as they are, which is as quick.
FEWEST = 12
# So are those whose moments have a pivot under this share of its diagonal. A smaller one loses more digits.
MIN_PIVOT = 1e-3
MAX_CONDENSED = 3


@inner
def _factorise(x: Floats, y: Floats, w: Floats, level: float, terms: int, factor: Floats) -> bool:
    """The Cholesky factor of the moments in u from -1 to 1, with y's terms in column 4. Returns whether it is sound."""
    centre, rate = (x[0] + x[len(x) - 1]) / 2, 2 / (x[len(x) - 1] - x[0])
    s0 = s1 = s2 = s3 = s4 = s5 = s6 = t0 = t1 = t2 = t3 = 0.0
    for i in range(len(x)):
        u, r, w0 = (x[i] - centre) * rate, y[i] - level, w[i]
        w1, square = w0 * u, u * u
        w2, w3 = w0 * square, w1 * square
        s0, s1, s2, s3, s4, s5, s6 = (
            s0 + w0,
            s1 + w1,
            s2 + w2,
            s3 + w3,
            s4 + w2 * square,
            s5 + w3 * square,
            s6 + w3 * u * square,
        )
        t0, t1, t2, t3 = t0 + w0 * r, t1 + w1 * r, t2 + w2 * r, t3 + w3 * r
    moments, mixed = (s0, s1, s2, s3, s4, s5, s6), (t0, t1, t2, t3)
    for i in range(terms):
        for j in range(i, 5):
            total = moments[i + j] if j < 4 else mixed[i]
            for k in range(i):
                total -= factor[k, i] * factor[k, j]
            if j == i and not total > MIN_PIVOT * moments[2 * i]:
                return False
            factor[i, j] = np.sqrt(total) if j == i else total / factor[i, i]
    return True


@brief
def condense(t: Floats, degree: int, x: Floats, y: Floats, w: Floats, level: float) -> tuple[Floats, Ints, Floats]:
    """Banded rows and their right side, times the roots of the weights, for sorted x and y less `level`."""
    values, first, out = np.empty((len(x), degree + 1)), np.empty(len(x), np.int64), np.empty((len(x), 1))
    factor, row = np.empty((4, 5)), np.empty(degree + 1)
    last, start, done = len(t) - 2 * degree - 2, 0, 0
    for piece in range(last + 1):
        stop = start
        while stop < len(x) and (piece == last or x[stop] < t[piece + degree + 1]):
            stop += 1
        many = stop - start >= FEWEST and degree <= MAX_CONDENSED
        if many and _factorise(x[start:stop], y[start:stop], w[start:stop], level, degree + 1, factor):
            centre, half, scale = (x[start] + x[stop - 1]) / 2, (x[stop - 1] - x[start]) / 2, 1.0
            for power in range(degree + 1):  # Each B-spline's Taylor term, times the factor's column.
                basis_row(t, degree, centre, piece, power, row)
                first[done + power], out[done + power, 0] = piece, factor[power, 4]
                for k in range(degree + 1):
                    values[done + power, k] = 0.0
                    for i in range(power + 1):
                        values[done + i, k] += factor[i, power] * (row[k] * scale)
                scale *= half / (power + 1)
            done += degree + 1
        else:
            for i in range(start, stop):
                basis_row(t, degree, x[i], piece, ZERO, row)
                root = np.sqrt(w[i])
                first[done], out[done, 0] = piece, (y[i] - level) * root
                for k in range(degree + 1):
                    values[done, k] = row[k] * root
                done += 1
        start = stop
    return values[:done], first[:done], out[:done]
