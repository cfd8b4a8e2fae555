"""The criteria that weigh a fit's RSS against its size."""

from math import exp, inf, log
from typing import NamedTuple

CRITERIA = ("auto", "rss", "gcv", "adj_gcv", "aic", "aicc", "bic", "adj_aic", "cv")
IN_LOGS = ("aic", "aicc", "bic", "adj_aic")
# Under "auto", a knot costs more once it has this many rows to choose among, since it gains more from noise.
MANY_PLACES = exp(5)
# At degrees 0 and 1 a knot is read as a break, and costs this many times log n, and at least that.
# Less finds false ones.
BREAK, LEAST_BREAK = 2.1, 10.5
# A charge beyond this would overflow.
_HUGE = 400.0


def long_run(correlation: float) -> float:
    """How many times the variance of a long mean exceeds what it would be under independent noise."""
    return (1 + correlation) / (1 - correlation)


class Criterion(NamedTuple):
    """`folds` is for "cv". `correlation` is the noise's, where it is known."""

    name: str
    folds: int = 10
    correlation: float | None = None

    def value(self, rss: float, n: int, edf: float, count: float = 0, free: int = 0, times: float = 1.0) -> float:
        """`count` is the number of knots, and `free` the p + 1 parameters of the polynomial.

        `times` multiplies the charge for size. So does correlation, since each parameter then absorbs more noise.
        """
        name, mean, weight = self.name, rss / n, times * long_run(self.correlation or 0.0)
        if name == "rss":
            return rss
        if name not in IN_LOGS:
            size, power = {"gcv": (edf, 2), "adj_gcv": (edf + 3 * count, 2), "auto": (edf + count, 4)}[name]
            if name == "auto" and 0 < free <= 2:
                weight *= max(BREAK * log(n), LEAST_BREAK) / 8
            elif name == "auto":
                weight *= max(1.0, 1 + log(n / max(count, 1) / MANY_PLACES) / 8)
            charge = -power * weight * log(1 - size / n) if size < n - 1e-9 else inf
            return mean * exp(charge) if charge < _HUGE else inf
        charge = {
            "aic": 2 * edf,
            "bic": log(n) * edf,
            "aicc": 2 * edf + 2 * edf * (edf + 1) / (n - edf - 1) if edf + 1 < n else inf,
            "adj_aic": 2 * (2 * edf - free),
        }[name]
        return n * log(max(mean, 1e-300)) + weight * charge

    def deviance(self, value: float, n: int) -> float:
        """A value on the scale of n log RSS."""
        return value if self.name in IN_LOGS else n * log(value)

    def rescaled(self, value: float, n: int, scale: float) -> float:
        """The value that weights `scale` times as large would have given."""
        return float(value + n * log(scale) if self.name in IN_LOGS else value * scale)


GCV = Criterion("gcv")
