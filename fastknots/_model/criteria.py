"""The criteria that weigh a fit's deviance against its size."""

from __future__ import annotations

from math import inf, log
from typing import Any, NamedTuple

import numpy as np

from .._base.arrays import Floats
from .._kernels.charges import size_charges
from .._spline.space import Space

CRITERIA = ("auto", "rss", "gcv", "adj_gcv", "aic", "aicc", "bic", "adj_aic", "cv")
IN_LOGS = ("aic", "aicc", "bic", "adj_aic")

# A charge beyond this would overflow.
_HUGE = 400.0
_CUBIC = Space(3)


def variance_inflation(correlation: Any) -> Any:
    """How many times the variance of a long mean exceeds what it would be under independent noise."""
    return (1 + correlation) / (1 - correlation)


class Criterion(NamedTuple):
    """`folds` is for "cv". `correlation` is the noise's, where it is known."""

    name: str
    folds: int = 10
    correlation: float | None = None

    def charges(self, n: int, edf: Floats, counts: Floats, space: Space) -> Floats:
        """What is added to n log(RSS/n) under independent noise, for curves with so many searched knots."""
        if self.name == "auto":
            return size_charges(float(n), edf, counts, space.has_breaks)
        if self.name in IN_LOGS:
            crowded = np.where(edf + 1 < n, 2 * edf * (edf + 1) / np.maximum(n - edf - 1, 1e-100), inf)
            more: dict[str, Floats | float] = {
                "aic": 0.0,
                "bic": (log(n) - 2) * edf,
                "aicc": crowded,
                "adj_aic": 2 * (edf - space.degree - 1),
            }
            return 2 * edf + more[self.name]
        free = 1 - (edf + {"gcv": 0, "adj_gcv": 3}[self.name] * counts) / n
        return np.where(free > 1e-9 / n, -2 * n * np.log(np.maximum(free, 1e-300)), inf)

    def values(self, rss: Floats, n: int, edf: Floats, counts: Floats, space: Space) -> Floats:
        """Under correlation each parameter absorbs more noise, and costs more."""
        if self.name == "rss":
            return rss
        charges = variance_inflation(self.correlation or 0.0) * self.charges(n, edf, counts, space)
        if self.name in IN_LOGS:
            return n * np.log(np.maximum(rss / n, 1e-300)) + charges
        return np.where(charges < _HUGE * n, rss / n * np.exp(np.minimum(charges / n, _HUGE)), inf)

    def value(self, rss: float, n: int, edf: float, count: float = 0, space: Space = _CUBIC) -> float:
        one = np.array([[rss], [edf], [count]], float)
        return float(self.values(one[0], n, one[1], one[2], space)[0])

    def deviance(self, value: float, n: int) -> float:
        """A value on the scale of n log RSS."""
        return value if self.name in IN_LOGS else n * log(value)

    def rescaled(self, values: dict[int, float], n: int, scale: float) -> dict[int, float]:
        """The values that weights `scale` times as large would have given."""
        shift, factor = (n * log(scale), 1.0) if self.name in IN_LOGS else (0.0, scale)
        return {count: float(value * factor + shift) for count, value in values.items()}


GCV = Criterion("gcv")
