"""The noise of a new row."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .._base.arrays import Floats
from .._model.losses.families import Family

# The normal scores at which the noise's quantiles are kept.
SCORES = np.arange(-3.0, 3.25, 0.5)
# A quantile is read off the residuals only where so many lie beyond it. Further out it goes on straight.
MIN_BEYOND = 3
# Residuals are taken for normal unless a quantile lies this many standard errors from the normal one.
NOT_NORMAL = 3.0


class Predictive(NamedTuple):
    """A new row of the mean weight has `variance` times the `shape` that holds at its place among `places`.

    Under a family, that is its dispersion. Otherwise `errors` holds its quantiles at `SCORES`, over the root of that.
    """

    variance: float
    places: Floats
    shape: Floats
    family: Family | None = None
    errors: Floats = SCORES

    def variances(self, x: Floats) -> Floats:
        return self.variance * np.interp(x, self.places, self.shape)

    def reaches(self, x: Floats, own: Floats, factor: float) -> Floats:
        """How far a band for new rows reaches below and above the curve, from `own`, those of the curve's band.

        factor: the normal score of its limits.
        """
        sd, middle = np.sqrt(self.variances(x)), self.errors[len(SCORES) // 2]
        tails = [
            _continued(factor, side[len(SCORES) // 2 :]) for side in (middle - self.errors[::-1], self.errors - middle)
        ]
        return np.hypot(np.outer(tails, sd), own) + np.outer([-middle, middle], sd)

    def of_family(self, x: Floats, eta: Floats, sd: Floats, level: float) -> tuple[Floats, Floats]:
        """The limits for new rows, where η has that standard deviation."""
        assert self.family is not None
        link = self.family.link
        mean = np.clip(link.mean(eta), 1e-150, link.limits[1] - 1e-15)
        variance = self.variances(x) * self.family.variance(mean) + (link.slope(mean) * sd) ** 2 + 1e-300
        lower, upper = (self.family.quantile(share, mean, variance) for share in ((1 - level) / 2, (1 + level) / 2))
        return lower, upper


def error_quantiles(u: Floats, is_centred: bool) -> Floats:
    """`Predictive.errors`, from residuals over their scale. is_centred: normal ones have a mean of 0 and an sd of 1."""
    from scipy.special import ndtr

    shares = ndtr(SCORES)
    is_seen = np.minimum(shares, 1 - shares) * len(u) >= MIN_BEYOND
    normal = SCORES if is_centred else u.mean() + u.std() * SCORES
    if is_seen.sum() < 5:
        return normal
    scores, found = SCORES[is_seen], np.quantile(u, shares[is_seen], method="weibull")
    unsure = np.sqrt(2 * np.pi * shares * (1 - shares) / len(u)) * np.exp(SCORES**2 / 2) * (normal[-1] - normal[0]) / 6
    if (np.abs(found - normal[is_seen]) <= NOT_NORMAL * unsure[is_seen]).all():
        return normal
    rises = np.minimum(SCORES - scores[0], 0) * (found[2] - found[0]) + np.maximum(SCORES - scores[-1], 0) * (
        found[-1] - found[-3]
    )
    return np.round(np.interp(SCORES, scores, found) + rises, 2)  # More digits would tell a row's residual.


def _continued(score: float, values: Floats) -> float:
    """Values at the scores from 0 up, and beyond those along their last unit's rise."""
    scores = SCORES[-len(values) :]
    return float(np.interp(score, scores, values) + max(score - scores[-1], 0.0) * (values[-1] - values[-3]))
