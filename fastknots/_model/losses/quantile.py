"""A quantile of y, by the check loss with its corner rounded.

Rounding lets more rows have a say where few lie beyond the curve. It narrows as they grow many.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from ..._base.arrays import Floats
from .loss import MEstimator, weighted_quantile

# The corner is rounded over this many times the distance between two levels around the curve's own.
WIDTH = 1.0
# Those lie SPAN/√(rows on the rarer side) of the way to the nearer end, and at most MAX_SPAN.
SPAN, MAX_SPAN = 4.0, 0.9
# Where fewer rows than this lie beyond the curve, a level nearer the median is fitted if that is surer, and
# shifted by the local scale.
MIN_BEYOND = 150
# The least rounding, in scales, for y that often takes one value.
MIN_WIDTH = 0.02
# Newton's method gives a row outside the corner this share of the curvature that would bound its loss.
OUTER_CURVATURE = 0.2


@dataclass(frozen=True)
class Quantile(MEstimator):
    """The corner lies at a scaled residual of `shift`, and reaches `reach` to each side.

    The shift undoes the bias that rounding brings. `density` is that of the scaled residuals there.
    """

    name: ClassVar[str] = "quantile"
    share: float = 0.5
    fitted_share: float = 0.5
    reach: float = 1.0
    shift: float = 0.0
    density: float = 0.4

    @property
    def fewest_rows(self) -> int:
        """Nearly so many that one lies beyond the curve. Among fewer, any that does would buy a needle."""
        return int(1 / min(self.fitted_share, 1 - self.fitted_share)) - 2

    def tuned(self, u: Floats, w: Floats, step: float, n: int) -> Quantile:
        rarer = min(self.share, 1 - self.share)
        forms = [self._rounded(u, w, step, n, one) for one in {rarer, min(max(rarer, MIN_BEYOND / n), 0.5)}]
        return min(forms, key=lambda form: form.fitted_share * (1 - form.fitted_share) / form.density**2)

    def _rounded(self, u: Floats, w: Floats, step: float, n: int, rarer: float) -> Quantile:
        """With that share of the rows on the rarer side of its corner."""
        from scipy.optimize import brentq

        fitted, span = rarer if self.share < 0.5 else 1 - rarer, rarer * min(SPAN / np.sqrt(n * rarer), MAX_SPAN)
        low, at, high = weighted_quantile(u, w, [fitted - span, self.share, fitted + span])
        form = replace(self, fitted_share=fitted, reach=max(WIDTH * (high - low), step / 2, MIN_WIDTH))
        corner = brentq(lambda at: w @ form._slope(u - at), u.min() - form.reach, u.max() + form.reach, xtol=1e-6)
        density = max(w @ (np.abs(u - corner) <= form.reach) / w.sum(), span) / (2 * form.reach)
        # A sample's own shift would bring its error into a fit of all rows, which needs next to none.
        return replace(form, shift=corner - at if n == len(u) or n * rarer <= MIN_BEYOND else 0.0, density=density)

    def precision(self, w: Floats) -> Any:
        """A quantile is that of y itself, so a weight only says how much a row counts."""
        return 1.0

    def deviance(self, y: Floats, eta: Floats, scale: Any) -> Floats:
        u = (y - eta) / scale - self.shift
        corner = np.maximum(self.reach - np.abs(u), 0) ** 2 / (4 * self.reach)
        least = self.reach * self.fitted_share * (1 - self.fitted_share)
        return 2 * (u * (self.fitted_share - (u < 0)) + corner - least) * scale**2 / self.density

    def pull(self, y: Floats, eta: Floats, scale: Any) -> Floats:
        return self._slope((y - eta) / scale - self.shift) * scale / self.density

    def curvature(self, y: Floats, eta: Floats, scale: Any) -> Any:
        u = (y - eta) / scale - self.shift
        outer = OUTER_CURVATURE * np.abs(self._slope(u)) / np.maximum(np.abs(u), self.reach)
        return np.where(np.abs(u) <= self.reach, 1 / (2 * self.reach), outer) / self.density

    def reported(self, y: Floats, eta: Floats, scale: Any) -> Floats:
        return 2 * (y - eta) * (self.share - (y < eta))

    def level(self, y: Floats, w: Floats) -> float:
        return float(weighted_quantile(y, w, self.share))

    def _slope(self, u: Floats) -> Floats:
        return np.minimum(np.maximum(u / (2 * self.reach), -0.5), 0.5) + (self.fitted_share - 0.5)
