"""The criteria that weigh a fit's deviance against its size."""

from __future__ import annotations

from math import exp, inf, log
from typing import NamedTuple

CRITERIA = ("auto", "rss", "gcv", "adj_gcv", "aic", "aicc", "bic", "adj_aic", "cv")
IN_LOGS = ("aic", "aicc", "bic", "adj_aic")

# The default's charges, in units of the noise's variance: for an effective coefficient, and for a searched place.
COEFFICIENT, PLACE = 3.0, 5.0
# A place costs more once it has this many rows to choose among, since it gains more from noise.
MANY_ROWS = exp(5)
# At degrees 0 and 1 a knot is read as a break, and costs BREAK·log n in all, or MIN_BREAK. Less finds false ones.
BREAK, MIN_BREAK = 2.1, 10.5
# A charge beyond this would overflow.
_HUGE = 400.0


def variance_inflation(correlation: float) -> float:
    """How many times the variance of a long mean exceeds what it would be under independent noise."""
    return (1 + correlation) / (1 - correlation)


def crowding(parameters: float, rows: float) -> float:
    """1 for few parameters, and more as they use up the rows."""
    used = min(max(parameters / rows, 1e-12), 1 - 1e-9)
    return -log(1 - used) / used


def size_charge(n: int, edf: float, places: float, degree: int, place: float | None = None) -> float:
    """What the default adds to n log(deviance) for a curve's size. place: the charge for one, above degree 1."""
    if degree <= 1:
        place = max(BREAK * log(n), MIN_BREAK) - COEFFICIENT
    elif place is None:
        place = PLACE + max(log(n / max(places, 1) / MANY_ROWS), 0.0)
    return (COEFFICIENT * edf + place * places) * crowding(edf + places, n)


class Criterion(NamedTuple):
    """`folds` is for "cv". `correlation` is the noise's, where it is known."""

    name: str
    folds: int = 10
    correlation: float | None = None

    def charge(self, n: int, edf: float, count: float = 0, degree: int = 3) -> float:
        """What is added to n log(RSS/n) under independent noise. `count` is the number of knots."""
        if self.name in IN_LOGS:
            return {
                "aic": 2 * edf,
                "bic": log(n) * edf,
                "aicc": 2 * edf + 2 * edf * (edf + 1) / (n - edf - 1) if edf + 1 < n else inf,
                "adj_aic": 2 * (2 * edf - degree - 1),
            }[self.name]
        size = edf + {"gcv": 0, "adj_gcv": 3, "auto": 1}[self.name] * count
        if size >= n - 1e-9:
            return inf
        return size_charge(n, edf, count, degree) if self.name == "auto" else -2 * n * log(1 - size / n)

    def value(self, rss: float, n: int, edf: float, count: float = 0, degree: int = 3) -> float:
        """Under correlation each parameter absorbs more noise, and costs more."""
        if self.name == "rss":
            return rss
        charge = variance_inflation(self.correlation or 0.0) * self.charge(n, edf, count, degree)
        if self.name in IN_LOGS:
            return n * log(max(rss / n, 1e-300)) + charge
        return rss / n * exp(charge / n) if charge / n < _HUGE else inf

    def deviance(self, value: float, n: int) -> float:
        """A value on the scale of n log RSS."""
        return value if self.name in IN_LOGS else n * log(value)

    def rescaled(self, value: float, n: int, scale: float) -> float:
        """The value that weights `scale` times as large would have given."""
        return float(value + n * log(scale) if self.name in IN_LOGS else value * scale)


GCV = Criterion("gcv")
