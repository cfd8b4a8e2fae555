"""The B-spline basis and a banded QR by Givens rotations, for the fits that are reported.

A banded matrix is a pair: `values` (rows, band), and `first` (rows,), the column of each row's first value.
"""

import numpy as np

from .._base.arrays import Floats, Ints
from .compiler import brief, greater, inner, kernel, lesser

# The normal equations keep enough digits while each pivot has this share of its diagonal entry.
SAFE_PIVOT = 1e-7


@inner
def basis_row(t: Floats, degree: int, x: float, first: int, nu: int, out: Floats) -> None:
    """Cox-de Boor, for nu ≤ degree."""
    span, out[0] = first + degree, 1.0
    for k in range(1, degree + 1):
        carry = 0.0
        for i in range(k):
            left, right = t[span + 1 + i - k], t[span + 1 + i]
            term = out[i] / (right - left)
            if k > degree - nu:
                out[i], carry = carry - k * term, k * term
            else:
                out[i], carry = carry + (right - x) * term, (x - left) * term
        out[k] = carry


@brief
def basis(t: Floats, degree: int, x: Floats, first: Ints, nu: int) -> Floats:
    """The nu-th derivatives at x of the B-splines first..first + degree of the knot vector t."""
    values = np.zeros((len(x), degree + 1))
    for row in range(len(x) if nu <= degree else 0):
        basis_row(t, degree, x[row], first[row], nu, values[row])
    return values


@brief
def inserted(t: Floats, degree: int, finer: Floats, first: Ints) -> Floats:
    """The Oslo algorithm: each coefficient on the `finer` knots, as a banded row over those on t from `first` on."""
    values = np.zeros((len(first), degree + 1))
    for row in range(len(first)):
        span, values[row, 0] = first[row] + degree, 1.0
        for k in range(1, degree + 1):
            carry = 0.0
            for i in range(k):
                left, right, x = t[span + 1 + i - k], t[span + 1 + i], finer[row + k]
                term = values[row, i] / (right - left)
                values[row, i], carry = carry + (right - x) * term, (x - left) * term
            values[row, k] = carry
    return values


@brief
def multiply(values: Floats, first: Ints, c: Floats) -> Floats:
    """A banded matrix times c: (columns, k). Values past the last column are ignored."""
    out = np.empty((len(values), c.shape[1]))
    for row in range(len(values)):
        for k in range(c.shape[1]):
            total = 0.0
            for i in range(lesser(values.shape[1], len(c) - first[row])):
                total += values[row, i] * c[np.uint64(first[row] + i), k]
            out[row, k] = total
    return out


@brief
def transposed(values: Floats, first: Ints, vector: Floats, size: int) -> Floats:
    """A banded matrix's transpose times a vector."""
    out = np.zeros(size)
    for row in range(len(values)):
        for i in range(values.shape[1]):
            out[np.uint64(first[row] + i)] += values[row, i] * vector[row]
    return out


@inner
def _turn(a: Floats, b: Floats, cos: float, sin: float) -> None:
    for k in range(len(b)):
        a[k], b[k] = cos * a[k] + sin * b[k], cos * b[k] - sin * a[k]


@brief
def triangulate(values: Floats, first: Ints, y: Floats, is_data: Floats, size: int) -> tuple[Floats, Floats, float]:
    """QR of banded rows in order of `first`: R (size, band) from its diagonal, Qᵀy (size, k), and edf.

    edf is the squared norm of Q's data rows. It is tracked through the rotations, so no inverse is
    formed and no scale of the penalty can hurt it. With an empty `is_data` it is skipped.
    """
    band, track = values.shape[1], len(is_data) > 0
    r, z = np.zeros((size, band)), np.zeros((size, y.shape[1]))
    row, rest, edf = np.empty(band), np.empty(y.shape[1]), 0.0
    share = np.zeros((band + 1, band + 1))  # Q_dataᵀ Q_data for the open rows of R, then the new row.
    opened = 0
    for i in range(len(values)):
        while track and opened < first[i]:
            done = opened % band
            edf += share[done, done]
            for k in range(band + 1):
                share[done, k] = share[k, done] = 0.0
            opened += 1
        for k in range(band):
            row[k] = values[i, k]
            share[band, k] = share[k, band] = 0.0
        for k in range(len(rest)):
            rest[k] = y[i, k]
        share[band, band] = is_data[i] if track else 0.0
        for k in range(lesser(band, size - first[i])):
            j = first[i] + k
            norm = np.sqrt(r[j, 0] ** 2 + row[k] ** 2)
            if row[k] == 0 or norm == 0:
                continue
            cos, sin = r[j, 0] / norm, row[k] / norm
            _turn(r[j], row[k:], cos, sin)
            _turn(z[j], rest, cos, sin)
            if track:
                a = j % band
                _turn(share[a], share[band], cos, sin)
                for other in range(band + 1):
                    p, q = share[other, a], share[other, band]
                    share[other, a], share[other, band] = cos * p + sin * q, cos * q - sin * p
    for k in range(band):
        edf += share[k, k]
    return r, z, edf


@brief
def back_substitute(r: Floats, z: Floats) -> Floats:
    """Solve R c = z, with 0 for a coefficient that nothing determines."""
    c = z.copy()
    for j in range(len(r) - 1, -1, -1):
        for k in range(c.shape[1]):
            for i in range(1, lesser(r.shape[1], len(r) - j)):
                c[j, k] -= r[j, i] * c[j + i, k]
            c[j, k] = c[j, k] / r[j, 0] if r[j, 0] else 0.0
    return c


@brief
def interleave(
    upper: Floats, first: Ints, z: Floats, lower: Floats, lower_first: Ints
) -> tuple[Floats, Ints, Floats, Ints]:
    """Two banded matrices as one in order of `first`, with z or 0 on the right, and each row's place in the second.

    That place is -1 for the rows of the first. Each matrix is in order already.
    """
    total, a, b = len(upper) + len(lower), 0, 0
    values, y = np.zeros((total, greater(upper.shape[1], lower.shape[1]))), np.zeros((total, z.shape[1]))
    starts, origin = np.empty(total, np.int64), np.empty(total, np.int64)
    for row in range(total):
        if b == len(lower) or (a < len(upper) and first[a] <= lower_first[b]):
            source, starts[row], origin[row] = upper[a], first[a], -1
            for k in range(z.shape[1]):
                y[row, k] = z[a, k]
            a += 1
        else:
            source, starts[row], origin[row] = lower[b], lower_first[b], b
            b += 1
        for k in range(len(source)):
            values[row, k] = source[k]
    return values, starts, y, origin


@inner
def _factorise(gram: Floats, penalty: Floats, lam: float, r: Floats, z: Floats) -> bool:
    """Cholesky's R of gram + lam·penalty, as bands from the diagonal. z becomes R⁻ᵀz. False if a pivot is unsafe."""
    size, band = r.shape
    for j in range(size):
        for k in range(band):
            r[j, k] = gram[j, k] + lam * penalty[j, k]
    for j in range(size):
        if not r[j, 0] > SAFE_PIVOT * (gram[j, 0] + lam * penalty[j, 0]):
            return False
        scale = 1 / np.sqrt(r[j, 0])
        for k in range(band):
            r[j, k] *= scale
        for k in range(z.shape[1]):
            z[j, k] *= scale
        for i in range(1, lesser(band, size - j)):
            for k in range(i, band):
                r[j + i, k - i] -= r[j, i] * r[j, k]
            for k in range(z.shape[1]):
                z[j + i, k] -= r[j, i] * z[j, k]
    return True


@kernel
def ladder(values: Floats, first: Ints, y: Floats, origin: Ints, lams: Floats, size: int) -> tuple[Floats, Floats]:
    """The normal equations' solution for each lam. The rows are as from `interleave`, of the data and the penalty.

    Returns the coefficients (lams, size, k), and four figures (4, lams): the squared misses of the data's rows and of
    the penalty's without lam, the edf, and the log determinant of RᵀR. The edf is NaN where digits would be lost.
    """
    band, columns = values.shape[1], y.shape[1]
    gram, penalty, moments = np.zeros((size, band)), np.zeros((size, band)), np.zeros((size, columns))
    for row in range(len(values)):
        products = gram if origin[row] < 0 else penalty
        for i in range(lesser(band, size - first[row])):
            for k in range(i, band):
                products[first[row] + i, k - i] += values[row, i] * values[row, k]
            for k in range(columns):
                moments[first[row] + i, k] += values[row, i] * y[row, k]
    c, figures, r = np.zeros((len(lams), size, columns)), np.zeros((4, len(lams))), np.zeros((size, band))
    for step in range(len(lams)):
        z = moments.copy()
        if not _factorise(gram, penalty, lams[step], r, z):
            figures[2, step] = np.nan
            continue
        solved, covariance = back_substitute(r, z), inverse(r)
        fitted = multiply(values, first, solved)
        for k in range(columns):
            for row in range(len(values)):
                figures[0 if origin[row] < 0 else 1, step] += (fitted[row, k] - y[row, k]) ** 2
            for j in range(size):
                c[step, j, k] = solved[j, k]
        for j in range(size):
            for k in range(band):
                figures[2, step] += (2 if k else 1) * covariance[j, k] * gram[j, k]
            figures[3, step] += 2 * np.log(r[j, 0])
    return c, figures


@brief
def least_pivot(r: Floats) -> float:
    """The least share that a diagonal entry of R has of its column's norm."""
    least = 1.0
    for j in range(len(r)):
        squares = 1e-300
        for k in range(lesser(r.shape[1], j + 1)):
            squares += r[j - k, k] ** 2
        least = lesser(least, abs(r[j, 0]) / np.sqrt(squares))
    return least


@brief
def inverse(r: Floats) -> Floats:
    """The band of (RᵀR)⁻¹ from its diagonal, by Takahashi's recurrence."""
    size, band = r.shape
    out = np.zeros((size + band, band))
    for j in range(size - 1, -1, -1):
        for k in range(band - 1, -1, -1):
            total = 1 / r[j, 0] if k == 0 else 0.0
            for i in range(1, band):
                total -= r[j, i] * out[j + lesser(i, k), abs(i - k)]
            out[j, k] = total / r[j, 0]
    return out[:size]
