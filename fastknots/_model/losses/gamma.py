"""Positive amounts whose spread grows with their mean."""

from typing import Any

import numpy as np

from ..._base.arrays import Floats
from ..._spline.links import LINKS
from .loss import Family


class Gamma(Family):
    name, link = "gamma", LINKS["log"]

    def check(self, low: float, high: float) -> None:
        if low <= 0:
            raise ValueError(f"y must be positive for loss='gamma', but it holds {low:g}.")

    def variance(self, mean: Any) -> Any:
        return mean * mean

    def deviance(self, x: Floats, y: Floats, w: Floats, mean: Floats) -> Floats:
        return 2 * (y / mean - 1 - np.log(y / mean))

    def quantile(self, level: float, mean: Floats, variance: Floats) -> Floats:
        from scipy.stats import gamma

        return gamma.ppf(level, mean * mean / variance, scale=variance / mean)
