"""A quantile of y, by the check loss with its corner rounded.

Rounding lets more rows have a say where few lie beyond the curve. It narrows as they grow many.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from ..._base.arrays import Floats
from ..._kernels.losses import QUANTILE, Form, corner
from .loss import MEstimator, sorted_quantile, weighted_quantile

# The corner is rounded over this many times the distance between two levels around the curve's own.
WIDTH = 1.0
# Those lie SPAN/√(rows on the rarer side) of the way to the nearer end, and at most MAX_SPAN.
SPAN, MAX_SPAN = 4.0, 0.9
# Where fewer rows than this lie beyond the curve, a level nearer the median is fitted if that is surer, and
# shifted by the local scale.
MIN_BEYOND = 150
# The least rounding, in scales, for y that often takes one value.
MIN_WIDTH = 0.02


@dataclass(frozen=True)
class Quantile(MEstimator):
    """The corner lies at a scaled residual of `shift`, and reaches `reach` to each side.

    The shift undoes the bias that rounding brings. `density` is that of the scaled residuals there.
    That shift is as unsure as the sample's own quantile, whose variance is `excess` times that of the rounded loss.
    """

    name: ClassVar[str] = "quantile"
    share: float = 0.5
    fitted_share: float = 0.5
    reach: float = 1.0
    shift: float = 0.0
    density: float = 0.4
    excess: float = 1.0

    @property
    def form(self) -> Form:
        return Form(QUANTILE, self.density, self.fitted_share, self.reach, self.shift)

    @property
    def fewest_rows(self) -> int:
        """Nearly so many that one lies beyond the curve. Among fewer, any that does would buy a needle."""
        return int(1 / min(self.fitted_share, 1 - self.fitted_share)) - 2

    def tuned(self, u: Floats, w: Floats, step: float, n: int) -> Quantile:
        rarer, order = min(self.share, 1 - self.share), u.argsort()
        u, w = u[order], w[order]
        forms = [self._rounded(u, w, step, n, one) for one in sorted({rarer, min(max(rarer, MIN_BEYOND / n), 0.5)})]
        best, misses = min(forms, key=Quantile._variance), u - sorted_quantile(u, w, self.share)
        pulls = best.unweighted(misses, np.zeros(len(u)), 1.0).z
        return replace(best, excess=max(forms[0]._variance() / (float(pulls @ pulls) / len(u) + 1e-12), 1.0))

    def _variance(self) -> float:
        """Of one row's say in the quantile at the corner."""
        return self.fitted_share * (1 - self.fitted_share) / self.density**2

    def _rounded(self, u: Floats, w: Floats, step: float, n: int, rarer: float) -> Quantile:
        """With that share of the rows on the rarer side of its corner. u is sorted."""
        fitted, span = rarer if self.share < 0.5 else 1 - rarer, rarer * min(SPAN / (n * rarer) ** 0.5, MAX_SPAN)
        low, near, high, at = sorted_quantile(u, w, [fitted - span, fitted, fitted + span, self.share]).tolist()
        reach = float(max(WIDTH * (high - low), step / 2, MIN_WIDTH))
        place, inside = corner(u, w, fitted, reach, near)
        # A sample's own shift would bring its error into a fit of all rows, which needs none unless y has steps.
        shift = place - at if n == len(u) or n * rarer <= MIN_BEYOND or reach == step / 2 else 0.0
        return Quantile(self.share, fitted, reach, shift, max(inside / float(w.sum()), span) / (2 * reach))

    def precision(self, w: Floats) -> Any:
        """A quantile is that of y itself, so a weight only says how much a row counts."""
        return 1.0

    def reported(self, y: Floats, eta: Floats, scale: Any) -> Floats:
        return 2 * (y - eta) * (self.share - (y < eta))

    def level(self, y: Floats, w: Floats) -> float:
        return float(weighted_quantile(y, w, self.share))
