"""A set of knots, and where each came from."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .._base.arrays import Floats

_NONE = np.empty(0)


class Knots(NamedTuple):
    """A position that stands several times is a knot of that multiplicity.

    The places of the `searched` ones follow y, and those of the `fixed` ones don't. `crossed` has a row for each gap
    between two rows that the curve crosses straight, with its two ends. On a circle the first may be the greater.
    """

    searched: Floats = _NONE
    fixed: Floats = _NONE
    crossed: Floats = np.empty((0, 2))

    def positions(self, degree: int, ends: tuple[float, float]) -> Floats:
        """All in order. `degree` knots at the ends of a gap leave only those ends tied to the rest."""
        knots = np.sort(np.append(self.searched, self.fixed)) if len(self.fixed) else self.searched
        if not len(self.crossed):
            return knots
        left, right = self.crossed[np.argsort(self.crossed[:, 0])].T
        gap = np.searchsorted(left, knots, side="right") - 1
        wraps = (left[gap] > right[gap]) & ((gap >= 0) | (knots <= right[gap]))
        is_inside = wraps | ((gap >= 0) & (knots <= right[gap]))
        edges = np.unique(self.crossed)
        return np.sort(np.append(knots[~is_inside], np.repeat(edges[(edges > ends[0]) & (edges < ends[1])], degree)))
