"""A spline as polynomial pieces, cut further into monotone stretches for roots and extrema."""

import numpy as np

from .._base.arrays import Floats
from .._base.cached import cached_property
from .._kernels import piecewise
from .._kernels.piecewise import TERMS
from .curve import Curve

# Solutions that span less than this share of a piece are one point, such as a tangent, and no flat stretch.
POINT = 1e-4


class Pieces:
    """`coefficients[i, k]` multiplies (x - breaks[i])ᵏ on piece i."""

    def __init__(self, curve: Curve) -> None:
        self.breaks = curve.basis.breaks
        self.widths, self._unit = np.diff(self.breaks), curve.table()[:, TERMS:]  # For u from 0 to 1.
        # Values closer than this differ by rounding.
        self._same = 1e-12 * np.ptp(curve.c) + 2e-15 * np.abs(curve.c).max()

    @property
    def coefficients(self) -> Floats:
        return self._unit / self.widths[:, None] ** np.arange(self._unit.shape[1])

    @cached_property
    def _stretches(self) -> tuple[Floats, Floats, Floats]:
        """u, x and y at the ends of each piece's monotone stretches, each (pieces, places)."""
        u = _turns(self._unit)
        x = np.where(u == 1, self.breaks[1:, None], self.breaks[:-1, None] + u * self.widths[:, None])
        return u, x, _horner(self._unit[:, None], u)

    def extrema(self, periodic: bool = False) -> tuple[Floats, np.ndarray]:
        """The places inside the range where the curve turns, and which are maxima. A plateau counts by its middle."""
        _, x, y = (values.ravel() for values in self._stretches)
        low, period = self.breaks[0], self.breaks[-1] - self.breaks[0]
        if periodic:  # A turn may lie on the seam.
            x, y = np.concatenate([x - period, x, x + period]), np.tile(y, 3)
        rise = np.diff(y)
        moving = np.flatnonzero(np.abs(rise) > self._same)
        turn = np.flatnonzero((rise[moving[1:]] > 0) != (rise[moving[:-1]] > 0))
        places, is_maximum = (x[moving[turn] + 1] + x[moving[turn + 1]]) / 2, rise[moving[turn]] > 0
        inside = (places >= low) & (places < low + period)
        return places[inside], is_maximum[inside]

    @cached_property
    def _monotone(self) -> tuple[np.ndarray, ...]:
        """Each stretch's piece, its place in that piece, and its least and greatest value."""
        u, _, y = self._stretches
        piece, j = np.nonzero(u[:, 1:] > u[:, :-1])
        start, end = y[piece, j], y[piece, j + 1]
        return piece, j, np.minimum(start, end), np.maximum(start, end)

    def roots(self, level: float) -> Floats:
        """`solve` for one level. It is quick where the curve only crosses it, away from any turn or knot."""
        (piece, j, low, high), (u, _, y) = self._monotone, self._stretches
        near = (low - self._same <= level) & (level <= high + self._same)
        if np.minimum(level - low[near], high[near] - level).min(initial=np.inf) <= self._same:
            return self.solve(np.array([level]))[1]
        piece, j = piece[near], j[near]
        found = piecewise.bisect(
            self._unit[piece], np.full(len(j), level), u[piece, j], u[piece, j + 1], y[piece, j] < level
        )
        return self.breaks[piece] + found * self.widths[piece]

    def solve(self, levels: Floats) -> tuple[np.ndarray, Floats]:
        """Every x at which the curve takes each level: pairs of the level's index and x, in order.

        A stretch that lies on a level gives its two ends.
        """
        u, x, y = self._stretches
        (piece, j, low, high), order = self._monotone, np.argsort(levels)
        first = np.searchsorted(levels[order], low - self._same)
        counts = np.searchsorted(levels[order], high + self._same, side="right") - first
        which = order[np.arange(counts.sum()) + np.repeat(first - (np.cumsum(counts) - counts), counts)]
        piece, j = np.repeat(piece, counts), np.repeat(j, counts)
        start, end = y[piece, j], y[piece, j + 1]
        level = levels[which]
        at_start, at_end = np.abs(start - level) <= self._same, np.abs(end - level) <= self._same
        root = piecewise.bisect(self._unit[piece], level, u[piece, j], u[piece, j + 1], end > start)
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


def _turns(terms: Floats) -> Floats:
    """0, places that include every change of sign in the slope, and 1. The slope's own turns bracket them."""
    ends = np.tile([0.0, 1.0], (len(terms), 1))
    if terms.shape[1] <= 2:
        return ends
    slope = terms[:, 1:] * np.arange(1, terms.shape[1])
    u = _turns(slope)
    values = _horner(slope[:, None], u)
    piece, j = np.nonzero((values[:, 1:] > 0) != (values[:, :-1] > 0))
    roots, rising = np.ones((len(u), u.shape[1] - 1)), values[piece, j + 1] > 0
    roots[piece, j] = piecewise.bisect(slope[piece], np.zeros(len(j)), u[piece, j], u[piece, j + 1], rising)
    return np.sort(np.hstack([ends, roots]), axis=1)
