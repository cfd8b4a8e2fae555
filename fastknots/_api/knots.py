"""Knots that the user gave."""

from typing import Any

import numpy as np

from .._base.arrays import Floats
from .._base.checks import MAX_KNOTS
from .._data.axis import Axis
from .._data.columns import check_one_column
from .._spline.circle import around
from .._spline.space import Space


def read_knots(knots: Any, name: str, x: Floats, axis: Axis, space: Space) -> Floats:
    """x: the sorted rows'."""
    values = np.atleast_1d(axis.numbers(knots, name))
    check_one_column(values.shape, name)
    values = np.sort(values.ravel())
    if len(values) > MAX_KNOTS:
        raise ValueError(f"{name} holds {len(values):,} values, and the limit is {MAX_KNOTS:,}.")
    if np.isnan(values).any():
        raise ValueError(f"{name} holds a missing value.")
    values, degree = around(values, space.period) if space.period else values, space.degree
    low, high = space.ends((float(x[0]), float(x[-1])))
    if len(outside := values[(values <= low) | (values >= high)]):
        low, high = axis.values(np.array([low, high]))
        raise ValueError(
            f"{name} are the interior knots, and must lie strictly inside x's range, {low} to {high}. "
            f"These don't: {', '.join(map(str, axis.values(outside[:5])))}."
        )
    if len(repeated := values[degree + 1 :][values[degree + 1 :] == values[: max(len(values) - degree - 1, 0)]]):
        raise ValueError(
            f"{name} repeats {axis.values(repeated)[0]} more than {degree + 1} times, "
            f"which already make a jump at degree {degree}."
        )
    return values
