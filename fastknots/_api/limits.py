"""The keywords that limit a curve, checked against each other."""

from math import inf
from typing import Any

import numpy as np

from .._base.checks import one_of, real
from .._data.axis import Axis
from .._model.constraints.shapes import OPPOSITES, SHAPES
from .._spline.links import Link


def read_shapes(shape: Any) -> tuple[str, ...]:
    names = () if shape is None else (shape,) if isinstance(shape, str) or not np.iterable(shape) else shape
    shapes = tuple(dict.fromkeys(one_of(name, "shape", SHAPES) for name in names))
    for first, second in OPPOSITES:
        if first in shapes and second in shapes:
            raise ValueError(f"shape can't be both {first!r} and {second!r}.")
    return shapes


def read_bounds(bounds: Any) -> tuple[float, float]:
    if bounds is None:
        return -inf, inf
    if not np.iterable(bounds) or len(list(bounds)) != 2:
        raise TypeError(f"bounds must be a pair (low, high), with None for no bound, not {bounds!r}.")
    low, high = (
        side if value is None or value == side else real(value, "bounds", -inf)
        for value, side in zip(bounds, (-inf, inf))
    )
    if low > high:
        raise ValueError(f"bounds must be (low, high), but {low:g} is above {high:g}.")
    return low, high


def read_through(through: Any, axis: Axis, bounds: tuple[float, float], link: Link) -> tuple[tuple[float, float], ...]:
    if bounds[0] >= link.limits[1] or bounds[1] <= link.limits[0]:
        raise ValueError(f"bounds leave no room for a mean on the loss's {link.name} link.")
    if through is None:
        return ()
    if not np.iterable(through) or any(not np.iterable(point) or len(list(point)) != 2 for point in through):
        raise TypeError(f"through must be a list of (x, y) points, such as [(0, 0)], not {through!r}.")
    points = sorted({(float(axis.folded(axis.numbers(x, "through"))), real(y, "through", -inf)) for x, y in through})
    for x, y in points:
        if not np.isfinite([x, y]).all():
            raise ValueError("through holds a missing or infinite value.")
        if not bounds[0] <= y <= bounds[1]:
            raise ValueError(f"through has y={y:g}, which lies outside bounds.")
        if not link.limits[0] < y < link.limits[1]:
            raise ValueError(f"through has y={y:g}, which the loss's {link.name} link never reaches.")
    if len({x for x, _ in points}) < len(points):
        raise ValueError("through has two different y at one x.")
    return tuple(points)
