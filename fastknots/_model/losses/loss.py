"""What every loss provides, with least squares as the plain case."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ..._base.arrays import Floats, writable
from ..._kernels.losses import Form, expand
from ..._spline.links import IDENTITY, Link


class Expansion(NamedTuple):
    """Weighted least squares with a loss's own slope at a curve, and each row's deviance times its weight."""

    z: Floats
    w: Floats
    spread: Floats
    deviance: Floats


class Loss:
    """Least squares. `_kernels.losses` has the formulas of the others.

    `eta` is the curve on the link's scale. `scale` is the noise's, which only an M-estimator reads.
    """

    name: ClassVar[str] = "squared_error"
    link: ClassVar[Link] = IDENTITY

    @property
    def fewest_rows(self) -> int:
        """That a free count keeps between two knots, whatever `min_points` is."""
        return 0

    @property
    def excess(self) -> float:
        """How many times less sure the curve is than its working residuals say."""
        return 1.0

    @property
    def power(self) -> float | None:
        """Of the mean in the variance, where that is estimated."""
        return None

    def check(self, low: float, high: float) -> None:
        """Refuse a range of y that the loss can't take."""

    def expanded(self, y: Floats, w: Floats, spread: Floats, eta: Floats, scale: Any, newton: bool) -> Expansion:
        """With the expected curvature, as in Fisher scoring, or with Newton's."""
        return Expansion(y, w, spread, w * (y - eta) ** 2)

    def unweighted(self, y: Floats, eta: Floats, scale: Any) -> Expansion:
        return self.expanded(y, np.ones(len(y)), np.zeros(len(y)), eta, scale, False)

    def variance(self, mean: Any) -> Any:
        """Of y, over the dispersion."""
        return 1.0

    def reported(self, y: Floats, eta: Floats, scale: Any) -> Floats:
        """What a result's `rss` adds up."""
        return self.unweighted(y, eta, scale).deviance

    def level(self, y: Floats, w: Floats) -> float:
        """The best constant, on y's scale."""
        return float(np.average(y, weights=w))


SQUARED_ERROR = Loss()


class Reweighted(Loss, ABC):
    """A loss whose weighted least squares follow the curve."""

    @property
    @abstractmethod
    def form(self) -> Form: ...

    def expanded(self, y: Floats, w: Floats, spread: Floats, eta: Floats, scale: Any, newton: bool) -> Expansion:
        scale = scale if isinstance(scale, np.ndarray) else np.array([scale])
        out = expand(self.form, writable(y), writable(w), writable(spread), writable(scale), writable(eta), newton)
        return Expansion(out[0], out[1], out[2], out[3])


class MEstimator(Reweighted):
    """A loss that bounds the pull of a residual, in units of the noise's local scale.

    It must see each row before any are merged.
    """

    @abstractmethod
    def tuned(self, u: Floats, w: Floats, step: float, n: int) -> MEstimator:
        """Fitted to a sample u of n residuals. They and y's rounding `step` are in units of the scale."""

    @abstractmethod
    def precision(self, w: Floats) -> Any:
        """By how many times a row of this weight is less noisy than one of weight 1."""


def weighted_quantile(values: Floats, w: Floats, levels: Any) -> Any:
    order = np.argsort(values)
    return sorted_quantile(values[order], w[order], levels)


def sorted_quantile(values: Floats, w: Floats, levels: Any) -> Any:
    sums = w.cumsum()
    return np.interp(np.asarray(levels) * sums[-1], sums - w / 2, values)
