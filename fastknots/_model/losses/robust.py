"""The centre of noise that has heavy tails or gross errors, by Hampel's three-part loss."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from ..._base.arrays import Floats
from .loss import MEstimator

# In scales: a residual's pull grows up to the first, holds up to the second, and is gone at the third.
LINEAR, HELD, GONE = 1.5, 3.0, 6.0
# A row this many scales out is reported as an outlier.
OUTLYING = 4.0
# The weight that an outlier keeps, so that it still counts as a row.
_LEAST_WEIGHT = 1e-8


@dataclass(frozen=True)
class Robust(MEstimator):
    """`slope` is the pull's mean derivative. Where it doesn't redescend, this is Huber's convex loss."""

    name: ClassVar[str] = "robust"
    slope: float = 1.0
    redescends: bool = True

    def tuned(self, u: Floats, w: Floats, step: float, n: int) -> Robust:
        return replace(self, slope=max(float(np.sum(np.abs(u) < LINEAR) / self._kept(u).sum()), 0.5))

    def precision(self, w: Floats) -> Any:
        return np.sqrt(w)

    def deviance(self, y: Floats, eta: Floats, scale: Any) -> Floats:
        u = np.abs(y - eta) / scale
        u = np.minimum(u, GONE) if self.redescends else u
        faded = LINEAR * np.maximum(u - HELD, 0) ** 2 / (GONE - HELD) * self.redescends
        return (u * u - np.maximum(u - LINEAR, 0) ** 2 - faded) * scale**2 / self.slope

    def pull(self, y: Floats, eta: Floats, scale: Any) -> Floats:
        u = (y - eta) / scale
        return u.clip(-LINEAR, LINEAR) * self._kept(u) * scale / self.slope

    def information(self, y: Floats, eta: Floats, scale: Any) -> Any:
        return self._kept((y - eta) / scale)

    def curvature(self, y: Floats, eta: Floats, scale: Any) -> Any:
        """That of a parabola which lies above the loss."""
        u = (y - eta) / scale
        return self._kept(u) * LINEAR / np.maximum(np.abs(u), LINEAR) / self.slope

    def outliers(self, y: Floats, eta: Floats, scale: Any) -> np.ndarray:
        return np.abs(y - eta) > OUTLYING * scale

    def reported(self, y: Floats, eta: Floats, scale: Any) -> Floats:
        return np.where(self.outliers(y, eta, scale), 0.0, (y - eta) ** 2)

    def _kept(self, u: Floats) -> Floats:
        if not self.redescends:
            return np.ones(len(u))
        return np.minimum(np.maximum((GONE - np.abs(u)) / (GONE - HELD), _LEAST_WEIGHT), 1.0)
