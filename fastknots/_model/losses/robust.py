"""The centre of noise that has heavy tails or gross errors: Student's t, mixed with a far wider spread."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from ..._base.arrays import Floats
from .loss import NORMAL_MEDIAN, Influence, Uneven

# Student's degrees of freedom that are weighed, and the log odds against each. The last is as good as normal.
FREEDOMS, AGAINST = np.array([[2.0], [4.0], [8.0], [200.0]]), np.array([2.0, 1.5, 1.0, 0.0])
# Gross errors spread as a Cauchy of this many scales. Their share starts at that, and stays within those bounds.
WIDE, FIRST_SHARE, SHARES = 15.0, 0.05, (1e-3, 0.45)
# Steps of the EM algorithm, and the most residuals that it sees. More settle the mixture further.
STEPS, SAMPLED = 8, 2000
# A row this many scales out is reported as an outlier even under heavy tails.
FAR = 6.0
# The local scale rests on the rows within this many scales.
NEAR = 4.0
# The weight that an outlier keeps, so that it still counts as a row.
LEAST_WEIGHT = 1e-8


def _densities(u: Floats, freedom: Any, share: Any) -> tuple[Floats, Floats]:
    """Of being an ordinary row at u, and of being a gross error there."""
    from scipy.special import poch

    peak = poch(freedom / 2, 0.5) / np.sqrt(np.pi * freedom)
    return (1 - share) * peak * np.exp(-(freedom + 1) / 2 * np.log1p(u * u / freedom)), share / (
        np.pi * WIDE * (1 + (u / WIDE) ** 2)
    )


@dataclass(frozen=True, eq=False)
class Robust(Influence):
    name: ClassVar[str] = "robust"
    freedom: float = 200.0
    share: float = FIRST_SHARE

    def tuned(self, x: Floats, residuals: Floats, w: Floats, least: float, uneven: Uneven) -> "Robust":
        local, residuals, least = np.ones(len(x)), residuals * np.sqrt(w), least * np.sqrt(w.mean())
        for _ in range(2):  # Where the noise is strong, the first round sees only its middle.
            size = max(float(np.median(np.abs(residuals) / local)) / NORMAL_MEDIAN, least)
            local = np.sqrt(uneven(residuals**2, np.abs(residuals) <= NEAR * size * local))
            if np.ptp(local) == 0:
                break
        r = (residuals / local)[:: len(x) // SAMPLED + 1]
        scale = np.full(FREEDOMS.shape, max(float(np.median(np.abs(r))) / NORMAL_MEDIAN, least))
        share = np.full(FREEDOMS.shape, FIRST_SHARE)
        for _ in range(STEPS):
            ordinary, gross = _densities(u := r / scale, FREEDOMS, share)
            likelihood = np.log(ordinary + gross).sum(axis=1) - len(r) * np.log(scale[:, 0])
            kept = ordinary / (ordinary + gross)
            pull = kept * (FREEDOMS + 1) / (FREEDOMS + u * u)
            scale = np.maximum(np.sqrt((pull * r * r).sum(axis=1) / pull.sum(axis=1))[:, None], least)
            share = np.clip(1 - kept.mean(axis=1, keepdims=True), *SHARES)
        best = np.argmax(likelihood - AGAINST)
        return self._with_scales(x, scale[best] * local, freedom=FREEDOMS[best].item(), share=share[best].item())

    def working(self, u: Floats) -> tuple[Floats, Floats]:
        return u * (self.freedom + 3) / (self.freedom + u * u), np.maximum(self._kept(u), LEAST_WEIGHT)

    @property
    def widening(self) -> float:
        return 1 / (1 - self.share)

    def outliers(self, x: Floats, y: Floats, w: Floats, mean: Floats) -> np.ndarray:
        u = (y - mean) / self.noise(x, w)
        return (self._kept(u) < 0.5) | (np.abs(u) > FAR)

    def deviance(self, x: Floats, y: Floats, w: Floats, mean: Floats) -> Floats:
        return np.where(self.outliers(x, y, w, mean), 0.0, (y - mean) ** 2)

    def null_deviance(self, x: Floats, y: Floats, w: Floats, mean: Floats) -> float:
        w = np.where(self.outliers(x, y, w, mean), 0.0, w)
        return float(w @ (y - np.average(y, weights=w)) ** 2)

    def _kept(self, u: Floats) -> Floats:
        ordinary, gross = _densities(u, self.freedom, self.share)
        return ordinary / (ordinary + gross)
