"""Scales on which skewed x is more even. Dilution series and long tails are gentle there."""

from typing import NamedTuple

import numpy as np

from .._base.arrays import Floats

# The widths of the linear part of a logarithmic scale that are tried, as shares of the range.
WIDTHS = np.geomspace(1e-12, 10.0, 45)
# Rows that stand for all when the width is chosen.
SAMPLED = 32
# x is even enough where no row lies further than this share of the range from its place on an even grid.
EVEN_ENOUGH = 0.1


class Scale(NamedTuple):
    """±log(1 + |x - centre|/width): linear near the centre, and logarithmic far from it."""

    centre: float
    width: float

    @classmethod
    def evening(cls, x: Floats) -> "Scale":
        """The one that brings the sorted x nearest to even spacing."""
        count, span = min(len(x), SAMPLED), x[-1] - x[0]
        some, widths = np.arange(count) * (len(x) - 1) // (count - 1), WIDTHS * span
        if np.abs((x[some] - x[0]) / span - some / some[-1]).max() < EVEN_ENOUGH:
            return cls(float(x[0] + span / 2), float(widths[-1]))
        # The middle is rounded, since knots that are saved must not tell a row's x.
        step = span * 2.0 ** np.floor(np.log2((x[3 * len(x) // 4] - x[len(x) // 4]) / span / 8))
        centres = np.array([x[0], x[0] + np.round((x[len(x) // 2] - x[0]) / step) * step, x[-1]])
        tried = _signed_log((x[some] - centres[:, None, None]) / widths[:, None])
        tried = (tried - tried[..., :1]) / (tried[..., -1:] - tried[..., :1])
        i, j = np.unravel_index(((tried - some / some[-1]) ** 2).sum(axis=2).argmin(), tried.shape[:2])
        return cls(float(centres[i]), float(widths[j]))

    def of(self, x: Floats) -> Floats:
        return _signed_log((x - self.centre) / self.width)

    def at(self, shares: Floats, ends: tuple[float, float]) -> Floats:
        """The x at these shares of the way between the ends, on this scale."""
        low, high = self.of(np.array(ends))
        logs = low + shares * (high - low)
        return self.centre + self.width * np.sign(logs) * np.expm1(np.abs(logs))


def _signed_log(values: Floats) -> Floats:
    return np.sign(values) * np.log1p(np.abs(values))
