"""All of a term's constraints, and their conditions on a basis."""

from __future__ import annotations

from math import inf
from typing import NamedTuple

import numpy as np

from ..._base.arrays import Floats
from ..._spline.curve import Basis, Curve
from ..._spline.graph import Turns
from ..._spline.links import Link
from ..._spline.penalties import Band
from .shapes import signs

_FREE = (), (-inf, inf), ()


class Conditions(NamedTuple):
    """above @ c ≥ floors, and equal @ c = targets. Each row has a length of 1."""

    above: Floats
    floors: Floats
    equal: Floats
    targets: Floats

    def hold_at(self, c: Floats) -> bool:
        return not len(self.equal) and bool((self.above @ c >= self.floors).all())


class Constraints(NamedTuple):
    """`bounds` and `through` are on the link's scale. `min_width` is the least distance between searched knots."""

    shapes: tuple[str, ...] = ()
    bounds: tuple[float, float] = (-inf, inf)
    through: tuple[tuple[float, float], ...] = ()
    min_width: float = 0.0
    is_cyclic: bool = False

    @property
    def names(self) -> list[str]:
        """The keywords that limit the curve itself."""
        if self[:3] == _FREE:
            return []
        given = {"shape": self.shapes, "bounds": self.bounds != (-inf, inf), "through": self.through}
        return [name for name, value in given.items() if value]

    @property
    def fixes_the_level(self) -> bool:
        return bool(self.through) or self.bounds != (-inf, inf)

    @property
    def has_flat_end(self) -> bool:
        return "flat_left" in self.shapes or "flat_right" in self.shapes

    def linked(self, link: Link) -> Constraints:
        """From bounds and points on y's own scale."""
        if not self.fixes_the_level:
            return self
        low, high = link.of(np.clip(self.bounds, *link.limits)).tolist()
        return self._replace(bounds=(low, high), through=tuple((x, float(link.of(y))) for x, y in self.through))

    def conditions(self, basis: Basis, peak: int = 0, trough: int = 0) -> Conditions:
        """Of a unimodal curve, the highest coefficient and the lowest. Only a cycle's lowest may lie inside."""
        size, (positive, zero) = basis.size, signs(self.shapes, basis, peak, trough * self.is_cyclic)
        above, equal = (np.vstack([np.empty((0, size)), *rows]) for rows in (positive, zero))
        floors, targets = np.zeros(len(above)), np.zeros(len(equal))
        for sign, bound in zip((1.0, -1.0), self.bounds):
            if np.isfinite(bound):
                above, floors = np.vstack([above, sign * np.eye(size)]), np.append(floors, np.full(size, sign * bound))
        if self.through:
            x, y = np.array(self.through).T
            equal, targets = np.vstack([equal, Band(*basis.rows(x)).dense(size)]), np.append(targets, y)
        a, b = np.linalg.norm(above, axis=1), np.linalg.norm(equal, axis=1)
        return Conditions(above / a[:, None], floors / a, equal / b[:, None], targets / b)

    def turns(self, curve: Curve) -> tuple[Turns, Turns]:
        """Beyond each end, the tangent goes on flat from where it meets a bound."""
        ends, (low, high) = np.array(curve.basis.ends), self.bounds

        def turn(value: float, outward: float) -> Turns:
            bound = high if outward > 0 else low
            return ((float(max((bound - value) / outward, 0.0)), 0.0),) if outward and np.isfinite(bound) else ()

        left, right = map(turn, curve(ends), curve(ends, 1) * [-1, 1])
        return left, right
