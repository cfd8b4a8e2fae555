"""Tweedie's power, by the likelihood of its law: a Poisson number of gamma amounts (Dunn and Smyth 2005)."""

from __future__ import annotations

import numpy as np

from .._base.arrays import Floats

# Nearer to 1 the law is a lattice, whose likelihood has many tops. At 2 it has no zeros.
LOWEST, HIGHEST = 1.05, 1.95
# The positive rows that stand for all. Zeros need no series.
POSITIVE_ROWS = 500
# The series is summed at so many places on each side of its largest term, half a standard deviation apart or more.
_TERMS = np.arange(-14, 15)


def likeliest_power(y: Floats, w: Floats, mean: Floats, start: float) -> float:
    """The rows come in no order."""
    from scipy.optimize import minimize

    positive, is_zero = np.flatnonzero(y > 0), y <= 0
    if len(positive) < 2:
        return start
    some = positive[:: len(positive) // POSITIVE_ROWS + 1]
    y, mean = y / mean.mean(), mean / mean.mean()
    pearson = np.mean(w * (y - mean) ** 2 / mean**start) + 1e-12

    def deviance(at: Floats) -> float:
        power, dispersion = at[0], pearson * np.exp(at[1])
        zeros = w[is_zero] @ mean[is_zero] ** (2 - power) / (dispersion * (2 - power))
        return float(zeros / len(positive) - log_density(y[some], mean[some], dispersion / w[some], power).mean())

    best = minimize(deviance, [start, 0.0], method="L-BFGS-B", bounds=[(LOWEST, HIGHEST), (-8, 8)], tol=1e-6)
    return round(float(best.x[0]), 2)


def log_density(y: Floats, mean: Floats, dispersion: Floats, power: float) -> Floats:
    """At positive y."""
    from scipy.special import gammaln, logsumexp

    shape, scale = (2 - power) / (power - 1), dispersion * (power - 1) * mean ** (power - 1)
    rate, likeliest = (value ** (2 - power) / (dispersion * (2 - power)) for value in (mean, y))
    step = np.maximum(np.floor(np.sqrt(likeliest * (power - 1)) / 2), 1.0)
    counts = np.maximum(np.round(likeliest), _TERMS[-1] * step + 1)[:, None] + step[:, None] * _TERMS
    terms = counts * (np.log(rate) + shape * np.log(y / scale))[:, None] - gammaln(counts + 1) - gammaln(counts * shape)
    return np.asarray(logsumexp(terms, axis=1) + np.log(step / y) - rate - y / scale)
