"""Shares, with the number of trials as the weight."""

from typing import Any

import numpy as np

from ..._base.arrays import Floats
from ..._spline.links import LINKS
from .loss import Family


class Binomial(Family):
    name, link = "binomial", LINKS["logit"]
    widening = 1.1  # Working rows tame rare events, and so show too little noise.

    def check(self, low: float, high: float) -> None:
        if low < 0 or high > 1:
            raise ValueError(
                f"y must be a share from 0 to 1 for loss='binomial', but it holds {low if low < 0 else high:g}. "
                "Divide the successes by the trials, and give the trials as weights."
            )

    def variance(self, mean: Any) -> Any:
        return mean * (1 - mean)

    def deviance(self, x: Floats, y: Floats, w: Floats, mean: Floats) -> Floats:
        successes = y * np.log(np.where(y > 0, y, mean) / mean)
        return 2 * (successes + (1 - y) * np.log(np.maximum(1 - y, 1e-17) / np.maximum(1 - mean, 1e-17)))

    def quantile(self, level: float, mean: Floats, variance: Floats) -> Floats:
        from scipy.stats import binom

        trials = np.maximum(np.round(self.variance(mean) / variance), 1.0)
        return binom.ppf(level, trials, mean) / trials
