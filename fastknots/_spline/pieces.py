"""A spline as polynomial pieces, cut further into monotone stretches for roots and extrema."""

from functools import cached_property
from math import factorial

import numpy as np

from .._base.arrays import Floats
from .curve import Curve

# Halvings that take a bracket in [0, 1] to the last bit.
HALVINGS = 56
# Solutions that span less than this share of a piece are one point, such as a tangent, and no flat stretch.
POINT = 1e-4


class Pieces:
    """`coefficients[i, k]` multiplies (x - breaks[i])ᵏ on piece i."""

    def __init__(self, curve: Curve) -> None:
        self.breaks = curve.basis.breaks
        self.widths, degree = np.diff(self.breaks), curve.basis.degree
        # Derivatives in units of the range, which can't overflow.
        span = 2.0 ** np.round(np.log2(self.breaks[-1] - self.breaks[0]))
        scaled = Curve(curve.basis._replace(t=curve.basis.t / span), curve.c)
        terms = np.array([scaled(self.breaks[:-1] / span, k) / factorial(k) for k in range(degree + 1)]).T
        self._unit = terms * (self.widths[:, None] / span) ** np.arange(degree + 1)  # For u from 0 to 1.
        # Values closer than this differ by rounding.
        self._same = 1e-12 * np.ptp(curve.c) + 2e-15 * np.abs(curve.c).max()

    @property
    def coefficients(self) -> Floats:
        return self._unit / self.widths[:, None] ** np.arange(self._unit.shape[1])

    def integral(self, x: Floats) -> Floats:
        """From the left end to each x. Outside the ends, the end pieces go on."""
        terms = np.pad(self._unit / np.arange(1, self._unit.shape[1] + 1), ((0, 0), (1, 0))) * self.widths[:, None]
        before = np.append(0.0, np.cumsum(terms.sum(axis=1)))
        i = np.searchsorted(self.breaks[1:-1], x, side="right")
        return before[i] + _horner(terms[i], (x - self.breaks[i]) / self.widths[i])

    @cached_property
    def _stretches(self) -> tuple[Floats, Floats, Floats]:
        """u, x and y at the ends of each piece's monotone stretches, each (pieces, places)."""
        u = _turns(self._unit)
        x = np.where(u == 1, self.breaks[1:, None], self.breaks[:-1, None] + u * self.widths[:, None])
        return u, x, _horner(self._unit[:, None], u)

    def extrema(self) -> tuple[Floats, np.ndarray]:
        """The places inside the range where the curve turns, and which are maxima. A plateau counts by its middle."""
        _, x, y = (values.ravel() for values in self._stretches)
        rise = np.diff(y)
        moving = np.flatnonzero(np.abs(rise) > self._same)
        turn = np.flatnonzero((rise[moving[1:]] > 0) != (rise[moving[:-1]] > 0))
        return (x[moving[turn] + 1] + x[moving[turn + 1]]) / 2, rise[moving[turn]] > 0

    def solve(self, levels: Floats) -> tuple[np.ndarray, Floats]:
        """Every x at which the curve takes each level: pairs of the level's index and x, in order.

        A stretch that lies on a level gives its two ends.
        """
        u, x, y = self._stretches
        piece, j = np.nonzero(u[:, 1:] > u[:, :-1])
        order = np.argsort(levels)
        start, end = y[piece, j], y[piece, j + 1]
        first = np.searchsorted(levels[order], np.minimum(start, end) - self._same)
        counts = np.searchsorted(levels[order], np.maximum(start, end) + self._same, side="right") - first
        which = order[np.arange(counts.sum()) + np.repeat(first - (np.cumsum(counts) - counts), counts)]
        piece, j = np.repeat(piece, counts), np.repeat(j, counts)
        start, end = y[piece, j], y[piece, j + 1]
        level = levels[which]
        at_start, at_end = np.abs(start - level) <= self._same, np.abs(end - level) <= self._same
        root = _bisect(self._unit[piece], level, u[piece, j], u[piece, j + 1], end > start)
        left = np.where(at_start, x[piece, j], self.breaks[piece] + root * self.widths[piece])
        right = np.where(at_end, x[piece, j + 1], left)
        left = np.where(at_end & ~at_start, right, left)

        # Solutions that touch belong to one stretch, or to one point that two pieces share.
        order = np.lexsort((right, left, which))
        which, left, right = which[order], left[order], right[order]
        opens = np.append(True, (which[1:] != which[:-1]) | (left[1:] > right[:-1]))[: len(which)]
        which, left, right = which[opens], left[opens], right[np.roll(opens, -1)]
        wide = right - left > POINT * self.widths[piece[order][opens]]
        places = np.column_stack([np.where(wide, left, (left + right) / 2), right])
        return np.repeat(which, 1 + wide), places[np.column_stack([np.ones_like(wide), wide])]


def _horner(terms: Floats, u: Floats) -> Floats:
    value = np.zeros_like(u)
    for k in range(terms.shape[-1] - 1, -1, -1):
        value = value * u + terms[..., k]
    return value


def _bisect(terms: Floats, level: Floats | float, low: Floats, high: Floats, rising: np.ndarray) -> Floats:
    """Where a monotone stretch takes a level, or its nearer end if it doesn't."""
    for _ in range(HALVINGS):
        middle = (low + high) / 2
        beyond = (_horner(terms, middle) > level) == rising
        low, high = np.where(beyond, low, middle), np.where(beyond, middle, high)
    return (low + high) / 2


def _turns(terms: Floats) -> Floats:
    """0, places that include every change of sign in the slope, and 1. The slope's own turns bracket them."""
    ends = np.tile([0.0, 1.0], (len(terms), 1))
    if terms.shape[1] <= 2:
        return ends
    slope = terms[:, 1:] * np.arange(1, terms.shape[1])
    u = _turns(slope)
    values = _horner(slope[:, None], u)
    roots = _bisect(slope[:, None], 0.0, u[:, :-1], u[:, 1:], values[:, 1:] > values[:, :-1])
    crosses = (values[:, 1:] > 0) != (values[:, :-1] > 0)
    return np.sort(np.hstack([ends, np.where(crosses, roots, 1.0)]), axis=1)
