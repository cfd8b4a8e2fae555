"""A curve as a function of its user's x: that of a result, or one that was drawn from its posterior."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._base.arrays import Floats
from .._base.cached import cached_property
from .._base.checks import whole
from .._data.axis import Axis
from .._data.columns import read_floats
from .._kernels import piecewise
from .._spline import calculus
from .._spline.graph import Graph
from .._spline.pieces import Pieces


class Extrema(NamedTuple):
    """The local minima and maxima of a curve, in order of x.

    Attributes
    ----------
    x, y : ndarray
        Their places and their values.
    is_maximum : ndarray of bool
        False for a minimum.
    """

    x: np.ndarray
    y: Floats
    is_maximum: np.ndarray


class Function:
    """Call it for values and derivatives."""

    def __init__(self, graph: Graph, axis: Axis) -> None:
        self._graph, self._curve, self._axis = graph, graph.curve, axis
        self._direct = axis == Axis() and graph.is_plain  # A float needs no reading, and no link.

    @property
    def domain(self) -> np.ndarray:
        """The least and the greatest x that were fitted."""
        return self._axis.shown(np.array(self._curve.basis.ends))

    def __call__(self, x: ArrayLike, nu: int = 0) -> Floats:
        """The curve, or its nu-th derivative, in the shape of x."""
        return self._at(self._graph, x, nu)

    def integral(self, a: ArrayLike | None = None, b: ArrayLike | None = None) -> np.float64 | Floats:
        """Integrate the curve.

        Parameters
        ----------
        a, b : array_like, optional
            The limits, by default the ends of the data. Outside those, the curve follows `extrapolate`.

        Returns
        -------
        float or ndarray
            The integral from a to b. For dates, x counts `time_unit`.
        """
        if isinstance(a, float) and isinstance(b, float) and self._direct:
            rows = self._graph.antiderivative.rows
            return np.float64(piecewise.value(rows, b) - piecewise.value(rows, a))
        low, high = self._limits((a, b))
        return (self._graph.area(high) - self._graph.area(low))[()]

    def roots(self, level: float = 0.0) -> np.ndarray:
        """Find every x within the data at which the curve has a value.

        Parameters
        ----------
        level : float
            That value.

        Returns
        -------
        ndarray
            The x in order. A flat stretch gives its two ends, and a jump across the level is no root.
        """
        return self._axis.shown(self._pieces.roots(self._graph.link.of(read_floats(level, "level").reshape(1)).item()))

    def extrema(self) -> Extrema:
        """The local minima and maxima inside the data's range, in order of x."""
        x, is_maximum = self._pieces.extrema(self._graph.periodic)
        sides = np.array([self._graph(x), self._graph(np.nextafter(x, -np.inf))])  # They differ at a jump.
        return Extrema(self._axis.shown(x), np.where(is_maximum, sides.max(axis=0), sides.min(axis=0)), is_maximum)

    def inverse(self, y: ArrayLike, *, between: tuple[Any, Any] = (None, None)) -> np.ndarray:
        """The x at which the curve equals each y, or NaN where none does. Of several, it is the middle one."""
        levels, limits = read_floats(y, "y"), tuple(map(float, self._limits(between)))
        x = calculus.inverse(self._pieces, levels.ravel(), self._graph.link, limits, None)
        return self._axis.shown(x.reshape(levels.shape)[()])

    @cached_property
    def _pieces(self) -> Pieces:
        return Pieces(self._curve)

    def _at(self, graph: Graph, x: ArrayLike, nu: int) -> Any:
        nu = nu if type(nu) is int and nu >= 0 else whole(nu, "nu", 0, np.inf)
        if isinstance(x, float) and self._direct:
            return np.float64(piecewise.value(graph.table(nu).rows, x))
        return graph(self._axis.numbers(x, "x"), nu)[()]

    def _linked(self, x: Any) -> Floats:
        return self._graph.linked(self._axis.numbers(x, "x"))

    def _limits(self, limits: tuple[Any, Any]) -> list[Floats]:
        ends = self._curve.basis.ends
        return [np.array(end) if x is None else self._axis.numbers(x, "x") for x, end in zip(limits, ends)]
