"""The two kinds of loss."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np

from ..._base.arrays import Floats
from ..._spline.links import IDENTITY, Link


class Loss(ABC):
    name: ClassVar[str]
    link: ClassVar[Link] = IDENTITY

    def check(self, low: float, high: float) -> None:  # noqa: B027
        """Refuse a range of y that the loss can't take."""

    @abstractmethod
    def deviance(self, x: Floats, y: Floats, w: Floats, mean: Floats) -> Floats:
        """Each row's, for a weight of 1."""

    @property
    def widening(self) -> float:
        """How many times the curve's variance exceeds what its working rows show."""
        return 1.0

    def null_deviance(self, x: Floats, y: Floats, w: Floats, mean: Floats) -> float:
        """That of the best constant, in the place of `mean`."""
        return float(w @ self.deviance(x, y, w, np.full(len(y), max(np.average(y, weights=w), 1e-300))))


class Family(Loss):
    """An exponential family. Its equations are linear in y, so they hold for means of rows as for the rows."""

    @abstractmethod
    def variance(self, mean: Any) -> Any: ...

    @abstractmethod
    def quantile(self, level: float, mean: Floats, variance: Floats) -> Floats:
        """Of an observation with that mean and variance."""

    def information(self, mean: Any) -> Any:
        return self.link.slope(mean) ** 2 / self.variance(mean)


# Gives the noise's relative variance at each row, from squared residuals and the rows that count.
Uneven = Callable[[Floats, np.ndarray], Floats]
# Places at which a local scale is kept. More follow it more closely.
SCALE_PLACES = 200
# The median of the absolute value of a standard normal.
NORMAL_MEDIAN = 0.6745


@dataclass(frozen=True, eq=False)
class Influence(Loss):
    """A loss that bounds the pull of a residual, in units of the noise's local scale. It must see each row.

    `places` and `scales` give that scale at a weight of 1.
    """

    places: Floats = field(default_factory=lambda: np.zeros(1))
    scales: Floats = field(default_factory=lambda: np.ones(1))

    @abstractmethod
    def tuned(self, x: Floats, residuals: Floats, w: Floats, least: float, uneven: Uneven) -> "Influence":
        """Fitted to residuals in order of x. No scale is under `least`."""

    @abstractmethod
    def working(self, u: Floats) -> tuple[Floats, Floats]:
        """Newton's step for each scaled residual, and the factor on its weight."""

    def noise(self, x: Floats, w: Floats) -> Floats:
        """The scale of each row."""
        return self.scale(x) / np.sqrt(w)

    def scale(self, x: Floats) -> Floats:
        return np.interp(x, self.places, self.scales)

    def _with_scales(self, x: Floats, scales: Floats, **changes: Any) -> Any:
        kept = np.unique(np.linspace(0, len(x) - 1, SCALE_PLACES).astype(int))
        return replace(self, places=x[kept], scales=scales[kept], **changes)
