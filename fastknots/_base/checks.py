"""Checks of one argument, and the limits that they hold it to."""

from math import inf
from numbers import Integral, Real
from typing import Any

MAX_DEGREE = 10
MAX_KNOTS = 100_000


def whole(value: Any, name: str, low: int, high: float) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be an integer, not {value!r}.")
    if not low <= int(value) <= high:
        limits = f"from {low} to {high:,}" if high < inf else f"at least {low}"
        raise ValueError(f"{name} must be {limits}, not {value}.")
    return int(value)


def real(value: Any, name: str, low: float = 0.0, below: float = inf) -> float:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, not {value!r}.")
    if not low <= float(value) < below:
        upper = f"below {below:g}" if below < inf else "finite"
        raise ValueError(f"{name} must be at least {low:g} and {upper}, not {value}.")
    return float(value)


def one_of(value: Any, name: str, choices: tuple[Any, ...]) -> Any:
    if not (value is None or isinstance(value, str)) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")
    return value
