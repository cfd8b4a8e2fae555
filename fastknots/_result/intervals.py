"""An interval for any function of a result."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from .._base.arrays import Floats

_MICROSECOND = np.timedelta64(1, "us")


class Interval(NamedTuple):
    """A quantity with its confidence interval.

    Attributes
    ----------
    estimate, lower, upper : float, date or ndarray
        Each has the shape of the quantity.
    """

    estimate: np.generic | np.ndarray
    lower: np.generic | np.ndarray
    upper: np.generic | np.ndarray


def interval(
    function: Callable[[Any], Any], result: Any, draws: Iterable[Any], limits: Callable[[Floats, Floats], Any]
) -> Interval:
    """limits: from the estimate and a row for each draw. Draws for which the function is NaN are left out."""
    estimate = np.asarray(function(result))
    values = [np.asarray(function(draw)) for draw in draws]
    if other := next((value.shape for value in values if value.shape != estimate.shape), None):
        raise ValueError(
            f"function gave the shape {estimate.shape} for the result, and {other} for a draw. "
            "Make it return as many values each time, such as only the highest of the extrema."
        )
    if estimate.dtype.kind not in "MmO":
        lower, upper = limits(estimate.astype(float), np.array(values, float))
        return Interval(estimate.astype(float)[()], lower[()], upper[()])
    later = np.array([value - estimate for value in values], "m8[us]") / _MICROSECOND  # Dates or durations.
    lower, upper = (side * _MICROSECOND for side in limits(np.zeros(estimate.shape), later))
    if estimate.dtype.kind == "O":  # Dates in their zone.
        lower, upper = lower.astype(object), upper.astype(object)
    return Interval(estimate[()], estimate[()] + lower, estimate[()] + upper)
