"""A fit's curve as its user sees it: on y's own scale, and beyond the data too."""

from math import inf

import numpy as np

from .._base.arrays import Floats
from .._base.cached import cached_property
from .._kernels.piecewise import EDGE
from .curve import Curve
from .links import IDENTITY, Link
from .table import Table

# Gauss's rule integrates a linked curve with this many nodes, on that many parts of each piece.
NODES, PARTS = 12, 8

# Where the straight line beyond an end turns: pairs of a distance from that end, and the slope from there on.
Turns = tuple[tuple[float, float], ...]


class Graph:
    """`turns` holds those of the left end and of the right. `bounds` are on y's scale."""

    def __init__(
        self,
        curve: Curve,
        link: Link = IDENTITY,
        extrapolate: str = "linear",
        turns: tuple[Turns, Turns] = ((), ()),
        bounds: tuple[float, float] = (-inf, inf),
        periodic: bool = False,
    ) -> None:
        self.curve, self.link, self.extrapolate = curve, link, extrapolate
        self.turns, self.bounds, self.periodic = turns, bounds, periodic
        self.is_plain = link.name == "identity" and not periodic and bounds == (-inf, inf)
        self._tables: dict[int, Table] = {}

    def table(self, nu: int) -> Table:
        if nu not in self._tables:
            table = Table.of(self.curve, self.extrapolate)
            if self.extrapolate == "linear" and any(self.turns):
                table = table.turning(*self.turns)
            self._tables[nu] = table.derivative(nu)
        return self._tables[nu]

    def folded(self, x: Floats) -> Floats:
        low, high = self.curve.basis.ends
        with np.errstate(invalid="ignore"):  # Infinity has no phase.
            return np.asarray(low + (x - low) % (high - low)) if self.periodic else x

    def linked(self, x: Floats, nu: int = 0) -> Floats:
        return self.table(nu)(self.folded(x))

    def __call__(self, x: Floats, nu: int = 0) -> Floats:
        if self.link.name == "identity":
            return self.bounded(self.linked(x, nu), nu)
        return self.bounded(np.asarray(self.link.derivative([self.linked(x, order) for order in range(nu + 1)])), nu)

    def bounded(self, values: Floats, nu: int) -> Floats:
        return values if nu or self.bounds == (-inf, inf) else np.asarray(np.clip(values, *self.bounds))

    @cached_property
    def antiderivative(self) -> Table:
        return self.table(0).antiderivative()

    def area(self, x: Floats) -> Floats:
        """From the left end of the data to x."""
        if not self.periodic:
            return self._area(x)
        low, high = self.curve.basis.ends
        return (x - low) // (high - low) * self._area(np.array(high)) + self._area(self.folded(x))

    def _area(self, x: Floats) -> Floats:
        if self.link.name == "identity":
            return self.antiderivative(x)
        breaks = np.unique(np.concatenate([self.table(0).rows[1:, EDGE], x[np.isfinite(x)]]))
        edges = np.append(breaks[:-1, None] + np.diff(breaks)[:, None] * np.arange(PARTS) / PARTS, breaks[-1])
        (nodes, weights), half = np.polynomial.legendre.leggauss(NODES), np.diff(edges) / 2
        values = self.link.mean(self.table(0)(edges[:-1, None] + half[:, None] * (nodes + 1)))
        areas, start = values @ weights * half, int(np.searchsorted(edges, self.curve.basis.ends[0]))
        totals = np.concatenate([-np.cumsum(areas[:start][::-1])[::-1], [0.0], np.cumsum(areas[start:])])
        return np.where(np.isfinite(x), totals[np.minimum(np.searchsorted(edges, x), len(edges) - 1)], np.nan)
