"""The criteria that weigh a fit's RSS against its size."""

from math import exp, inf, log


def long_run(correlation: float) -> float:
    """How many times the variance of a long mean exceeds what it would be under independent noise."""
    return (1 + correlation) / (1 - correlation)


def criterion(name: str, rss: float, n: int, edf: float, count: float, weight: float = 1.0, free: int = 0) -> float:
    """`count` is the number of knots, and `free` the p + 1 parameters of the polynomial.

    `weight` multiplies the charge for size. Under correlated noise it is `long_run`, since each parameter
    then absorbs that much more noise.
    """
    mean = rss / n
    if name == "rss":
        return rss
    if name in ("gcv", "adj_gcv", "auto"):
        size, power = {"gcv": (edf, 2), "adj_gcv": (edf + 3 * count, 2), "auto": (edf + count, 4)}[name]
        if name == "auto":  # The more places a knot can choose from, the more it gains from noise alone.
            weight *= max(1.0, (log(n / max(count, 1)) + 3) / 8)
        charge = -power * weight * log(1 - size / n) if size < n - 1e-9 else inf
        return mean * exp(charge) if charge < 400 else inf
    charge = {
        "aic": 2 * edf,
        "bic": log(n) * edf,
        "aicc": 2 * edf + 2 * edf * (edf + 1) / (n - edf - 1) if edf + 1 < n else inf,
        "adj_aic": 2 * (2 * edf - free),
    }[name]
    return n * log(max(mean, 1e-300)) + weight * charge
