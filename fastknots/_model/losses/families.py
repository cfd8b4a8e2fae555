"""Exponential families, for counts, shares and amounts."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from ..._base.arrays import Floats
from ..._kernels.losses import BINOMIAL, EPS, GAMMA, POISSON, TINY, TWEEDIE, Form
from ..._spline.links import LINKS
from .loss import Reweighted


class Family(Reweighted):
    kind: ClassVar[int]

    @property
    def form(self) -> Form:
        return Form(self.kind)

    @abstractmethod
    def quantile(self, level: float, mean: Floats, variance: Floats) -> Floats:
        """Of an observation with that mean and variance."""

    @abstractmethod
    def skew(self, mean: Any) -> Any:
        """V′(μ)/V(μ), for the variance function V."""


class Poisson(Family):
    """Rates, with the exposure as the weight."""

    name, link, kind = "poisson", LINKS["log"], POISSON

    def check(self, low: float, high: float) -> None:
        if low < 0:
            raise ValueError(f"y must not be negative for loss='poisson', but it holds {low:g}.")

    def variance(self, mean: Any) -> Any:
        return np.maximum(mean, TINY)

    def skew(self, mean: Any) -> Any:
        return 1 / self.variance(mean)

    def quantile(self, level: float, mean: Floats, variance: Floats) -> Floats:
        from scipy.stats import poisson

        exposure = mean / variance
        return poisson.ppf(level, mean * exposure) / exposure


class Binomial(Family):
    """Shares, with the number of trials as the weight."""

    name, link, kind = "binomial", LINKS["logit"], BINOMIAL

    def check(self, low: float, high: float) -> None:
        if low < 0 or high > 1:
            raise ValueError(
                f"y must be a share from 0 to 1 for loss='binomial', but it holds {low if low < 0 else high:g}. "
                "Divide the successes by the trials, and give the trials as weights."
            )

    def variance(self, mean: Any) -> Any:
        return np.maximum(mean, TINY) * np.maximum(1 - mean, EPS)

    def skew(self, mean: Any) -> Any:
        return (1 - 2 * mean) / self.variance(mean)

    def quantile(self, level: float, mean: Floats, variance: Floats) -> Floats:
        from scipy.stats import binom

        trials = np.maximum(np.round(self.variance(mean) / variance), 1.0)
        return binom.ppf(level, trials, mean) / trials


class Gamma(Family):
    """Positive amounts whose spread grows with their mean."""

    name, link, kind = "gamma", LINKS["log"], GAMMA

    def check(self, low: float, high: float) -> None:
        if low <= 0:
            raise ValueError(f"y must be positive for loss='gamma', but it holds {low:g}.")

    def variance(self, mean: Any) -> Any:
        return mean * mean

    def skew(self, mean: Any) -> Any:
        return 2 / mean

    def quantile(self, level: Any, mean: Floats, variance: Floats) -> Floats:
        from scipy.stats import gamma

        return gamma.ppf(level, mean * mean / variance, scale=variance / mean)


@dataclass(frozen=True)
class Tweedie(Family):
    """Amounts that are often zero, with the exposure as the weight. Their variance grows as a `power` of the mean."""

    name, link, kind = "tweedie", LINKS["log"], TWEEDIE
    power: float = 1.5

    @property
    def form(self) -> Form:
        return Form(self.kind, power=self.power)

    def check(self, low: float, high: float) -> None:
        if low < 0:
            raise ValueError(f"y must not be negative for loss='tweedie', but it holds {low:g}.")

    def variance(self, mean: Any) -> Any:
        return np.maximum(mean, TINY**0.5) ** self.power

    def skew(self, mean: Any) -> Any:
        return self.power / np.maximum(mean, TINY)

    def quantile(self, level: float, mean: Floats, variance: Floats) -> Floats:
        """The positive amounts are taken for gamma ones, with their own mean and variance."""
        chance = np.maximum(-np.expm1(-mean * mean / (variance * (2 - self.power))), EPS)
        amount = mean / chance
        own = np.maximum(variance / chance - amount * amount * (1 - chance), TINY)
        return Gamma().quantile(np.maximum(1 - (1 - level) / chance, 0.0), amount, own)


FAMILIES: dict[str, Family] = {family.name: family for family in (Poisson(), Binomial(), Gamma(), Tweedie())}
