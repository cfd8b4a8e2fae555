"""Knots that the user gave."""

from typing import Any

import numpy as np

from .._base.arrays import Floats
from .._base.checks import MAX_KNOTS
from .._data.binned import BinnedRows
from .._data.columns import check_one_column
from .._search.exact import around
from .._spline.space import Space


def read_knots(knots: Any, binned: BinnedRows, space: Space) -> Floats:
    values = np.atleast_1d(binned.source.axis.numbers(knots, "knots"))
    check_one_column(values.shape, "knots")
    values = np.sort(values.ravel())
    if len(values) > MAX_KNOTS:
        raise ValueError(f"knots holds {len(values):,} values, and the limit is {MAX_KNOTS:,}.")
    if np.isnan(values).any():
        raise ValueError("knots holds a missing value.")
    return _inside(around(values, space.period) if space.period else values, binned, space)


def _inside(knots: Floats, binned: BinnedRows, space: Space) -> Floats:
    degree = space.degree
    (low, high), axis = space.ends(binned.rows.ends), binned.source.axis
    if len(outside := knots[(knots <= low) | (knots >= high)]):
        low, high = axis.values(np.array([low, high]))
        raise ValueError(
            f"knots are the interior knots, and must lie strictly inside x's range, {low} to {high}. "
            f"These don't: {', '.join(map(str, axis.values(outside[:5])))}."
        )
    if len(repeated := knots[degree + 1 :][knots[degree + 1 :] == knots[: max(len(knots) - degree - 1, 0)]]):
        raise ValueError(
            f"knots repeats {axis.values(repeated)[0]} more than {degree + 1} times, "
            f"which already make a jump at degree {degree}."
        )
    return knots
