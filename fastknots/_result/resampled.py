"""The bands of a version 2 file, whose draws are resampled fits. They are read as they were when it was saved."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._base.arrays import Floats
from .._base.cached import cached_property
from .._inference.posterior import Posterior, student
from .._spline.curve import Curve
from .._spline.links import IDENTITY, Link

# Where the count was `chosen`, the variance grows by this power of the noise's: pointwise, and simultaneous.
HIDDEN = (0.7, 1.3)
# The share of a normal spread within one standard deviation.
_ONE_SD = 0.6827


@dataclass(frozen=True)
class Resampled(Posterior):
    """A band is centred on the estimate. A cycle's draws may be open curves, on which a period starts at `seam`."""

    by_percentile: bool = False
    chosen: bool = False
    seam: float = 0.0
    widening: float = 1.0

    @cached_property
    def curves(self) -> list[Curve]:
        basis = self.curve.basis
        if all(group.basis.ends == basis.ends for group in self.draws):
            return super().curves
        return [Curve(basis, c) for c in basis.through(self.values(basis.samples())).T.copy()]

    def values(self, x: Floats, nu: int = 0, extrapolate: str = "linear", link: Link = IDENTITY) -> Floats:
        later = np.where(x < self.seam, x + np.ptp(self.curve.basis.ends), x) if self.seam else x
        return super().values(later, nu, extrapolate, link)

    def limits(self, estimate: Any, values: Floats, level: float) -> tuple[Floats, Floats]:
        half = self.student(level) * np.sqrt(self.widening) * np.quantile(np.abs(values - estimate), _ONE_SD, axis=0)
        low, high = np.quantile(values, [(1 - level) / 2, (1 + level) / 2], axis=0)
        return np.minimum(low, estimate - half), np.maximum(high, estimate + half)

    def _exact(self, x: Floats, level: float, nu: int, kind: str, extrapolate: str, link: Link) -> Floats:
        factor, normal = self.student(level), student(np.inf, level)

        def spread(squares: Floats) -> Floats:
            return np.quantile(squares, level, axis=1) / normal**2 if self.by_percentile else squares.mean(axis=1)

        if kind == "simultaneous":
            largest = np.zeros(self.count)
            for squares in map(np.square, self._deviations(self._checked_places, nu, "polynomial", link)):
                others = (squares.sum(axis=1, keepdims=True) - squares) / (self.count - 1)
                scale = spread(squares)[:, None] if self.by_percentile else others
                largest = np.maximum(largest, (squares / np.maximum(scale, 1e-290)).max(axis=0))
            factor *= max(float(np.sqrt(np.quantile(largest, level)) / normal), 1.0)
        shape = np.interp(x, self.noise.places, self.noise.shape)
        variance = self.widening * np.concatenate(
            [spread(block**2) for block in self._deviations(x, nu, extrapolate, link)]
        )
        variance *= np.maximum(shape, 1.0) ** (HIDDEN[kind == "simultaneous"] * self.chosen)
        return np.tile(factor * np.sqrt(variance + self.noise.variances(x) * (kind == "prediction")), (2, 1))
