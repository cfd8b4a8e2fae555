"""Penalties as banded rows, whose squares add up to them, for x scaled to [0, 1]."""

from functools import cache, lru_cache
from math import factorial, hypot
from typing import Any, NamedTuple

import numpy as np

from .._base.arrays import Floats, Ints, writable
from .._kernels import banded
from .curve import Basis

# A matrix with no more columns than this is as quick when it is full.
NARROW = 14


class Band(NamedTuple):
    values: Floats
    first: Ints

    @classmethod
    def of(cls, matrix: Floats) -> "Band":
        """A band that holds each row of a dense matrix."""
        if matrix.shape[1] <= NARROW:
            return cls(matrix, np.zeros(len(matrix), np.int64))
        used = matrix != 0
        first, last = used.argmax(axis=1), matrix.shape[1] - 1 - used[:, ::-1].argmax(axis=1)
        width = int((last - first)[used.any(axis=1)].max(initial=0)) + 1
        first = np.minimum(first, matrix.shape[1] - width)
        return cls(np.take_along_axis(matrix, first[:, None] + np.arange(width), 1), first)

    @classmethod
    def joined(cls, bands: list["Band"]) -> "Band":
        """One below the other."""
        first = np.concatenate([np.empty(0, np.int64), *(band.first for band in bands)])
        values, done = np.zeros((len(first), max((band.values.shape[1] for band in bands), default=1))), 0
        for band in bands:
            values[done : done + len(band.first), : band.values.shape[1]] = band.values
            done += len(band.first)
        return cls(values, first)

    def merged(self, other: "Band") -> "Band":
        """The rows of both in order of their first columns, as each one's are."""
        return Band(*banded.interleave(*self, np.empty((len(self.first), 0)), *other)[:2])

    def take(self, rows: Ints) -> "Band":
        return Band(self.values.take(rows, axis=0), self.first[rows])

    def applied(self, c: Floats) -> Floats:
        """The matrix times a vector."""
        return banded.multiply(*self, writable(c[:, None]))[:, 0]

    def sums(self, values: Floats, size: int) -> Floats:
        """Its transpose times a vector."""
        return banded.transposed(*self, writable(values), size)

    def sparse(self, size: int) -> Any:
        from scipy.sparse import csr_array

        starts = np.arange(len(self.first) + 1) * self.values.shape[1]
        return csr_array((self.values.ravel(), self.columns().ravel(), starts), (len(self.first), size))

    def columns(self, start: int = 0) -> Ints:
        return self.first[:, None] + np.arange(start, start + self.values.shape[1])

    def times(self, factor: float) -> "Band":
        return Band(self.values * factor, self.first)

    def dense(self, size: int) -> Floats:
        matrix = np.zeros((len(self.first), size + self.values.shape[1]))
        matrix[np.arange(len(matrix))[:, None], self.columns()] = self.values
        return matrix[:, :size]


def jumps(basis: Basis) -> Band:
    """The coefficient of each (x - κ)₊ᵖ: the jump of the p-th derivative, over p!."""
    p, knots = basis.degree, basis.knots
    if (knots[1:] == knots[:-1]).any():
        raise ValueError("penalty='jump' needs distinct knots, but some knots coincide.")
    t, pieces = _scaled(basis), np.arange(len(knots) + 1)
    top = banded.basis(t, p, t[p + pieces], pieces, p) / factorial(p)
    values = np.zeros((len(knots), p + 2))
    values[:, 1:] = top[1:]
    values[:, :-1] -= top[:-1]
    return Band(values, pieces[:-1])


def curvature(basis: Basis) -> Band:
    """∫f″² over the whole range."""
    breaks = basis.breaks
    return _squared_derivative(basis, breaks[:-1], breaks[1:], 2)


def straight_ends(basis: Basis) -> Band:
    """f″ at the two ends, scaled to rows of length 1."""
    t, p = basis
    widths = (t[p + 1] - t[1], t[p + 2] - t[2]), (t[-3] - t[-p - 3], t[-2] - t[-p - 2])
    rows = [[part / hypot(a, b, a + b) for part in (b, -a - b, a)] for a, b in widths]
    return Band(np.array(rows), np.array([0, basis.size - 3]))


def steps(basis: Basis) -> Band:
    """The differences of neighbouring coefficients, which the curve can't outrun."""
    return _steps(basis.size)


@lru_cache(64)
def _steps(size: int) -> Band:
    return Band(np.full((size - 1, 2), (-1.0, 1.0)), np.arange(size - 1))


def bends(basis: Basis) -> Band:
    """Second differences of the coefficients: the curvature on a scale where the knots are even.

    So the knots' spacing sets the local smoothness, and on geometric knots a logarithm is nearly free.
    """
    return _bends(basis.size, basis.degree)


@lru_cache(64)
def _bends(size: int, degree: int) -> Band:
    if size < 3:
        return Band(np.empty((0, 3)), np.empty(0, np.int64))
    # The coefficients crowd toward the ends, as the averages of their knots do.
    rises = np.minimum(np.minimum(np.arange(1, size), np.arange(size - 1, 0, -1)), size - degree)
    slopes = 1 / np.minimum(rises / max(degree, 1), 1.0)
    before, after = slopes[:-1], slopes[1:]
    return Band(
        (np.array([before, -before - after, after]) * np.sqrt(2 / (1 / before + 1 / after))).T.copy(),
        np.arange(size - 2),
    )


PENALTIES = {"jump": jumps, "curvature": curvature, "steps": steps, "bends": bends}

_gauss_rule = cache(np.polynomial.legendre.leggauss)


def _scaled(basis: Basis) -> Floats:
    """Scaled by the range but not shifted, so that differences of knots keep their digits."""
    return (basis.t - basis.t[len(basis.t) // 2]) / (basis.t[-1] - basis.t[0])


def _squared_derivative(basis: Basis, left: Floats, right: Floats, nu: int) -> Band:
    nodes, weights = _gauss_rule(max(basis.degree - nu + 1, 1))
    span = basis.t[-1] - basis.t[0]
    first = np.repeat(np.searchsorted(basis.knots, left, side="right"), len(nodes))
    half = (right - left)[:, None] / (2 * span)
    x = (left - basis.t[len(basis.t) // 2])[:, None] / span + half * (nodes + 1)
    values = banded.basis(_scaled(basis), basis.degree, x.ravel(), first, nu)
    return Band(values * np.sqrt(half * weights).reshape(-1, 1), first)
