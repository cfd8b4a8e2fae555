"""Penalties as banded rows, whose squares add up to them, for x scaled to [0, 1]."""

from functools import cache
from math import factorial
from typing import NamedTuple

import numpy as np

from .._base.arrays import Floats, Ints
from .._kernels import banded
from .curve import Basis


class Band(NamedTuple):
    values: Floats
    first: Ints

    @classmethod
    def of(cls, matrix: Floats) -> "Band":
        """The narrowest band that holds each row of a dense matrix."""
        used = matrix != 0
        first, last = used.argmax(axis=1), matrix.shape[1] - 1 - used[:, ::-1].argmax(axis=1)
        width = int((last - first)[used.any(axis=1)].max(initial=0)) + 1
        return cls(
            np.take_along_axis(np.pad(matrix, ((0, 0), (0, width))), first[:, None] + np.arange(width), 1), first
        )

    def times(self, factor: float | Floats) -> "Band":
        return Band(self.values * np.reshape(factor, (-1, 1)), self.first)

    def dense(self, size: int) -> Floats:
        matrix = np.zeros((len(self.first), size + self.values.shape[1]))
        np.put_along_axis(matrix, self.first[:, None] + np.arange(self.values.shape[1]), self.values, axis=1)
        return matrix[:, :size]


def jumps(basis: Basis) -> Band:
    """The coefficient of each (x - κ)₊ᵖ: the jump of the p-th derivative, over p!."""
    p, knots = basis.degree, basis.knots
    if (np.diff(knots) == 0).any():
        raise ValueError("penalty='jump' needs distinct knots, but some knots coincide.")
    t, pieces = _scaled(basis), np.arange(len(knots) + 1)
    top = banded.basis(t, p, t[p + pieces], pieces, p) / factorial(p)
    return Band(np.pad(top[1:], ((0, 0), (1, 0))) - np.pad(top[:-1], ((0, 0), (0, 1))), pieces[:-1])


def curvature(basis: Basis) -> Band:
    """∫f″² over the whole range."""
    breaks = basis.breaks
    return _squared_derivative(basis, breaks[:-1], breaks[1:], 2)


def straight_ends(basis: Basis) -> Band:
    """f″ at the two ends, scaled to rows of length 1."""
    values, first = basis.rows(np.array(basis.ends), 2)
    return Band(values / np.linalg.norm(values, axis=1, keepdims=True), first)


def steps(basis: Basis) -> Band:
    """The differences of neighbouring coefficients, which the curve can't outrun."""
    return Band(np.tile([-1.0, 1.0], (basis.size - 1, 1)), np.arange(basis.size - 1))


def bends(basis: Basis) -> Band:
    """Second differences of the coefficients: the curvature on a scale where the knots are even.

    So the knots' spacing sets the local smoothness, and on geometric knots a logarithm is nearly free.
    """
    if basis.size < 3:
        return Band(np.empty((0, 3)), np.empty(0, np.int64))
    # The coefficients crowd toward the ends, as the averages of their knots do.
    rises = np.minimum(np.minimum(np.arange(1, basis.size), np.arange(basis.size - 1, 0, -1)), len(basis.knots) + 1)
    slopes = 1 / np.minimum(rises / max(basis.degree, 1), 1.0)
    before, after = slopes[:-1], slopes[1:]
    rows = Band(np.column_stack([before, -before - after, after]), np.arange(basis.size - 2))
    return rows.times(np.sqrt(2 / (1 / before + 1 / after)))


PENALTIES = {"jump": jumps, "curvature": curvature, "steps": steps, "bends": bends}

_gauss_rule = cache(np.polynomial.legendre.leggauss)


def _scaled(basis: Basis) -> Floats:
    """Scaled by the range but not shifted, so that differences of knots keep their digits."""
    return (basis.t - basis.t[len(basis.t) // 2]) / np.ptp(basis.ends)


def _squared_derivative(basis: Basis, left: Floats, right: Floats, nu: int) -> Band:
    nodes, weights = _gauss_rule(max(basis.degree - nu + 1, 1))
    span = np.ptp(basis.ends)
    first = np.repeat(np.searchsorted(basis.knots, left, side="right"), len(nodes))
    half = (right - left)[:, None] / (2 * span)
    x = (left - basis.t[len(basis.t) // 2])[:, None] / span + half * (nodes + 1)
    values = banded.basis(_scaled(basis), basis.degree, x.ravel(), first, nu)
    return Band(values, first).times(np.sqrt(half * weights).ravel())
