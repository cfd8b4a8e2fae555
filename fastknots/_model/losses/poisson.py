"""Rates, with the exposure as the weight."""

from typing import Any

import numpy as np

from ..._base.arrays import Floats
from ..._spline.links import LINKS
from .loss import Family


class Poisson(Family):
    name, link = "poisson", LINKS["log"]
    widening = 1.3  # Working rows tame rare events, and so show too little noise.

    def check(self, low: float, high: float) -> None:
        if low < 0:
            raise ValueError(f"y must not be negative for loss='poisson', but it holds {low:g}.")

    def variance(self, mean: Any) -> Any:
        return mean

    def deviance(self, x: Floats, y: Floats, w: Floats, mean: Floats) -> Floats:
        return 2 * (y * np.log(np.where(y > 0, y, mean) / mean) - y + mean)

    def quantile(self, level: float, mean: Floats, variance: Floats) -> Floats:
        from scipy.stats import poisson

        exposure = mean / variance
        return poisson.ppf(level, mean * exposure) / exposure
