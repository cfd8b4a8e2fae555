"""Exponential families, for counts, shares and amounts.

Their deviances are linear in y, apart from a constant. So they hold for means of rows, and for the nodes of cells,
whose y may lie a little outside the family's range.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from ..._base.arrays import Floats
from ..._spline.links import LINKS
from .loss import Loss

_TINY = 1e-300
# Newton's method gives a gamma row at least this share of its expected curvature, which bounds its step.
LEAST_CURVATURE = 0.02


class Family(Loss, ABC):
    @abstractmethod
    def quantile(self, level: float, mean: Floats, variance: Floats) -> Floats:
        """Of an observation with that mean and variance."""

    @abstractmethod
    def skew(self, mean: Any) -> Any:
        """V′(μ)/V(μ), for the variance function V."""

    def pull(self, y: Floats, eta: Floats, scale: Any) -> Floats:
        return y - self.link.mean(eta)

    def information(self, y: Floats, eta: Floats, scale: Any) -> Any:
        return self.variance(self.link.mean(eta))


class Poisson(Family):
    """Rates, with the exposure as the weight."""

    name, link = "poisson", LINKS["log"]

    def check(self, low: float, high: float) -> None:
        if low < 0:
            raise ValueError(f"y must not be negative for loss='poisson', but it holds {low:g}.")

    def variance(self, mean: Any) -> Any:
        return np.maximum(mean, _TINY)

    def skew(self, mean: Any) -> Any:
        return 1 / self.variance(mean)

    def deviance(self, y: Floats, eta: Floats, scale: Any) -> Floats:
        return 2 * (y * (np.log(np.abs(y) + _TINY) - eta) - y + self.link.mean(eta))

    def quantile(self, level: float, mean: Floats, variance: Floats) -> Floats:
        from scipy.stats import poisson

        exposure = mean / variance
        return poisson.ppf(level, mean * exposure) / exposure


class Binomial(Family):
    """Shares, with the number of trials as the weight."""

    name, link = "binomial", LINKS["logit"]

    def check(self, low: float, high: float) -> None:
        if low < 0 or high > 1:
            raise ValueError(
                f"y must be a share from 0 to 1 for loss='binomial', but it holds {low if low < 0 else high:g}. "
                "Divide the successes by the trials, and give the trials as weights."
            )

    def variance(self, mean: Any) -> Any:
        return np.maximum(mean, _TINY) * np.maximum(1 - mean, np.finfo(float).eps)

    def skew(self, mean: Any) -> Any:
        return (1 - 2 * mean) / self.variance(mean)

    def deviance(self, y: Floats, eta: Floats, scale: Any) -> Floats:
        saturated = y * np.log(np.abs(y) + _TINY) + (1 - y) * np.log(np.abs(1 - y) + _TINY)
        return 2 * (saturated + np.logaddexp(0, eta) - y * eta)

    def quantile(self, level: float, mean: Floats, variance: Floats) -> Floats:
        from scipy.stats import binom

        trials = np.maximum(np.round(self.variance(mean) / variance), 1.0)
        return binom.ppf(level, trials, mean) / trials


class Gamma(Family):
    """Positive amounts whose spread grows with their mean."""

    name, link = "gamma", LINKS["log"]

    def check(self, low: float, high: float) -> None:
        if low <= 0:
            raise ValueError(f"y must be positive for loss='gamma', but it holds {low:g}.")

    def variance(self, mean: Any) -> Any:
        return mean * mean

    def skew(self, mean: Any) -> Any:
        return 2 / mean

    def deviance(self, y: Floats, eta: Floats, scale: Any) -> Floats:
        return 2 * (self.pull(y, eta, scale) - np.log(np.abs(y) + _TINY) + eta)

    def pull(self, y: Floats, eta: Floats, scale: Any) -> Floats:
        return y * self.link.mean(-eta) - 1

    def information(self, y: Floats, eta: Floats, scale: Any) -> Any:
        return 1.0

    def curvature(self, y: Floats, eta: Floats, scale: Any) -> Any:
        return np.maximum(self.pull(y, eta, scale) + 1, LEAST_CURVATURE)

    def quantile(self, level: float, mean: Floats, variance: Floats) -> Floats:
        from scipy.stats import gamma

        return gamma.ppf(level, mean * mean / variance, scale=variance / mean)


FAMILIES: dict[str, Family] = {family.name: family for family in (Poisson(), Binomial(), Gamma())}
