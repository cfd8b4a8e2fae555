"""Links between a spline and y's own scale."""

from math import comb, inf
from typing import Any

import numpy as np

from .._base.arrays import Floats


class Link:
    """The identity. `limits` is the open range of y that a link reaches."""

    name, limits = "identity", (-inf, inf)

    def of(self, mean: Any) -> Any:
        return mean

    def mean(self, eta: Any) -> Any:
        return eta

    def slope(self, mean: Any) -> Any:
        """Of the mean in η."""
        return np.ones_like(mean)

    def derivative(self, etas: list[Floats]) -> Floats:
        """The mean's highest derivative in x, from η and its derivatives."""
        return etas[-1]


class Log(Link):
    name, limits = "log", (0.0, inf)

    def of(self, mean: Any) -> Any:
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.log(mean)

    def mean(self, eta: Any) -> Any:
        with np.errstate(over="ignore"):
            return np.exp(eta)

    def slope(self, mean: Any) -> Any:
        return mean

    def derivative(self, etas: list[Floats]) -> Floats:
        """μ′ = slope·η′, and Leibniz's rule gives the rest."""
        means: list[Floats] = [self.mean(etas[0])]
        slopes: list[Floats] = []
        for k in range(len(etas) - 1):
            slopes.append(self._slope_derivative(means))
            means.append(np.sum([comb(k, i) * slopes[i] * etas[k + 1 - i] for i in range(k + 1)], axis=0))
        return means[-1]

    def _slope_derivative(self, means: list[Floats]) -> Floats:
        return means[-1]


class Logit(Log):
    name, limits = "logit", (0.0, 1.0)

    def of(self, mean: Any) -> Any:
        return super().of(mean) - super().of(1 - mean)

    def mean(self, eta: Any) -> Any:
        return 1 / (1 + super().mean(-eta))

    def slope(self, mean: Any) -> Any:
        return mean * (1 - mean)

    def _slope_derivative(self, means: list[Floats]) -> Floats:
        k = len(means) - 1
        return means[k] - sum(comb(k, i) * means[i] * means[k - i] for i in range(k + 1))


LINKS = {link.name: link for link in (Link(), Log(), Logit())}
IDENTITY = LINKS["identity"]
