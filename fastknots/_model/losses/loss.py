"""What every loss provides, with least squares as the plain case."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np

from ..._base.arrays import Floats
from ..._spline.links import IDENTITY, Link


class Loss:
    """Least squares. Each method gives a value for each row, at a weight of 1.

    `eta` is the curve on the link's scale. `scale` is the noise's, which only an M-estimator reads.
    """

    name: ClassVar[str] = "squared_error"
    link: ClassVar[Link] = IDENTITY

    @property
    def fewest_rows(self) -> int:
        """That a free count keeps between two knots, whatever `min_points` is."""
        return 0

    def check(self, low: float, high: float) -> None:
        """Refuse a range of y that the loss can't take."""

    def deviance(self, y: Floats, eta: Floats, scale: Any) -> Floats:
        """What a fit minimises."""
        return (y - eta) ** 2

    def pull(self, y: Floats, eta: Floats, scale: Any) -> Floats:
        """Minus half of the deviance's slope in η."""
        return y - eta

    def information(self, y: Floats, eta: Floats, scale: Any) -> Any:
        """Half of the deviance's expected second derivative in η."""
        return 1.0

    def curvature(self, y: Floats, eta: Floats, scale: Any) -> Any:
        """What Newton's method takes for the same."""
        return self.information(y, eta, scale)

    def variance(self, mean: Any) -> Any:
        """Of y, over the dispersion."""
        return 1.0

    def reported(self, y: Floats, eta: Floats, scale: Any) -> Floats:
        """What a result's `rss` adds up."""
        return self.deviance(y, eta, scale)

    def level(self, y: Floats, w: Floats) -> float:
        """The best constant, on y's scale."""
        return float(np.average(y, weights=w))


SQUARED_ERROR = Loss()


class MEstimator(Loss, ABC):
    """A loss that bounds the pull of a residual, in units of the noise's local scale.

    It must see each row before any are merged. Its pull is scaled so that the information is 1.
    """

    @abstractmethod
    def tuned(self, u: Floats, w: Floats, step: float, n: int) -> MEstimator:
        """Fitted to a sample u of n residuals. They and y's rounding `step` are in units of the scale."""

    @abstractmethod
    def precision(self, w: Floats) -> Any:
        """By how many times a row of this weight is less noisy than one of weight 1."""


def weighted_quantile(values: Floats, w: Floats, levels: Any) -> Any:
    order = np.argsort(values)
    return np.interp(np.asarray(levels) * w.sum(), np.cumsum(w[order]) - w[order] / 2, values[order])
