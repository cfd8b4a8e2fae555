"""The centre of noise that has heavy tails or gross errors, by Hampel's three-part loss."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from ..._base.arrays import Floats
from ..._kernels.losses import HAMPEL, HUBER, LINEAR, Form
from .loss import MEstimator

# A row this many scales out is reported as an outlier.
OUTLYING = 4.0


@dataclass(frozen=True)
class Robust(MEstimator):
    """`slope` is the pull's mean derivative. Where it doesn't redescend, this is Huber's convex loss."""

    name: ClassVar[str] = "robust"
    slope: float = 1.0
    redescends: bool = True

    @property
    def form(self) -> Form:
        return Form(HAMPEL if self.redescends else HUBER, self.slope)

    def tuned(self, u: Floats, w: Floats, step: float, n: int) -> Robust:
        kept = self.kept(u, np.zeros(len(u)), 1.0)
        return replace(self, slope=max(np.count_nonzero(np.abs(u) < LINEAR) / float(kept.sum()), 0.5))

    def precision(self, w: Floats) -> Any:
        return np.sqrt(w)

    def kept(self, y: Floats, eta: Floats, scale: Any) -> Floats:
        """The share of its weight that each row keeps."""
        return self.unweighted(y, eta, scale).w

    def outliers(self, y: Floats, eta: Floats, scale: Any) -> np.ndarray:
        return np.abs(y - eta) > OUTLYING * scale

    def reported(self, y: Floats, eta: Floats, scale: Any) -> Floats:
        return np.where(self.outliers(y, eta, scale), 0.0, (y - eta) ** 2)
