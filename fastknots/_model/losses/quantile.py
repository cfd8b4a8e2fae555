"""A quantile of y.

While the noise keeps its shape along x, the quantile is the centre plus a multiple of the local scale, which
every row helps to find. Where the share of rows under that curve changes along x, only the rows near the
curve have a say, as under the check loss.
"""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from ..._base.arrays import Floats
from .loss import NORMAL_MEDIAN, Influence, Uneven

# The pull of a residual is bounded at this many scales from the centre. More suits normal noise, less heavy tails.
BOUND = 1.5
# The local scale sees no residual as larger than this many scales.
CLIPPED = 4.5
# The share under the curve is tested in this many bins, where each expects that many rows on the rarer side.
BINS, EXPECTED = (3, 8, 24), 8
# The p-value under which the shape is taken to change. A larger one gives up precision more often.
CHANGES = 0.004
# The local density comes from bins with about this many rows on the rarer side, and at most that many bins.
DENSITY_ROWS, DENSITY_BINS = 20, 40
# What the scale's own error adds to a band's variance, for each squared scale from the centre.
SCALE_ERROR = 0.15
# The check loss is rounded over this many local scales, for that many rows, and less for more.
ROUNDED, ROUNDED_ROWS = 0.35, 200


@dataclass(frozen=True, eq=False)
class Quantile(Influence):
    """The pull is a residual's distance from `centre`, clipped at `reach`, less its mean `pull`."""

    name: ClassVar[str] = "quantile"
    level: float = 0.5
    local: bool = False
    shift: float = 0.0  # Where the level lies among the scaled residuals.
    centre: float = 0.0
    reach: float = BOUND
    pull: float = 0.0
    slope: float = 1.0  # The share of rows within reach.

    def tuned(self, x: Floats, residuals: Floats, w: Floats, least: float, uneven: Uneven) -> "Quantile":
        if self.local:
            scales = self._spacing(residuals, least)
            reach = ROUNDED * (ROUNDED_ROWS / len(x)) ** 0.2
        else:
            before = self.scale(x)
            off = residuals - np.median(residuals / before) * before
            size = max(
                float(np.median(np.abs(off) / before)) / NORMAL_MEDIAN, float(np.mean(np.abs(off) / before)) / CLIPPED
            )
            squares = np.minimum(off**2, (CLIPPED * size * before) ** 2)
            shape = uneven(squares, np.ones(len(x), bool))
            scales, reach = np.maximum(np.sqrt(shape * np.mean(squares / shape)), least), BOUND
        u = residuals / scales
        shift = self.of(u, w)
        centre = shift if self.local else float(np.median(u))
        pull = float(np.average(np.clip(u - centre, -reach, reach), weights=w))
        slope = float(np.average(np.abs(u - centre) <= reach, weights=w))
        return self._with_scales(
            x, scales, shift=shift, centre=centre, reach=reach, pull=pull, slope=max(slope, reach / 4)
        )

    def of(self, values: Floats, w: Floats) -> float:
        """Their weighted quantile."""
        order = np.argsort(values)
        return float(np.interp(self.level * w.sum(), np.cumsum(w[order]) - w[order] / 2, values[order]))

    def noise(self, x: Floats, w: Floats) -> Floats:
        """A quantile is that of y itself, so a weight only says how much a row counts."""
        return self.scale(x)

    def working(self, u: Floats) -> tuple[Floats, Floats]:
        return self.shift + (np.clip(u - self.centre, -self.reach, self.reach) - self.pull) / self.slope, np.ones(
            len(u)
        )

    def reviewed(self, residuals: Floats) -> "Quantile":
        """Itself, or its local form if the share of rows under the curve changes along x."""
        from scipy.special import chdtrc

        under, variance = residuals < 0, self.level * (1 - self.level)
        for bins in BINS:
            if not self.local and len(under) * min(self.level, 1 - self.level) >= EXPECTED * bins:
                misses = sum(len(part) * (part.mean() - under.mean()) ** 2 for part in np.array_split(under, bins))
                if chdtrc(bins - 1, misses / variance) < CHANGES:
                    return replace(self, local=True)
        return self

    @property
    def widening(self) -> float:
        """The scale and its multiple were estimated too."""
        return 1.0 if self.local else 1 + SCALE_ERROR * (self.shift - self.centre) ** 2

    def deviance(self, x: Floats, y: Floats, w: Floats, mean: Floats) -> Floats:
        return 2 * (y - mean) * (self.level - (y < mean))

    def null_deviance(self, x: Floats, y: Floats, w: Floats, mean: Floats) -> float:
        return float(w @ self.deviance(x, y, w, np.full(len(y), self.of(y, w))))

    def _spacing(self, residuals: Floats, least: float) -> Floats:
        """The local distance between two levels around this one, as the scale of normal noise that has it."""
        from scipy.special import ndtri

        rarer = min(self.level, 1 - self.level)
        levels = self.level + np.array([-0.7, 0.7]) * rarer
        parts = np.array_split(residuals, int(np.clip(len(residuals) * rarer // DENSITY_ROWS, 1, DENSITY_BINS)))
        spacings = np.array([np.ptp(np.quantile(part, levels)) for part in parts]) / np.ptp(ndtri(levels))
        middles = (np.arange(len(parts)) + 0.5) * len(residuals) / len(parts)
        return np.interp(np.arange(len(residuals)), middles, np.maximum(spacings, max(least, spacings.mean() / 100)))
