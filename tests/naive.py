"""Dense, slow and obviously right versions of what the kernels do."""

from itertools import pairwise
from math import factorial

import numpy as np
from scipy import linalg
from scipy.interpolate import BSpline


def splines(knots, ends, degree):
    t = np.concatenate([[ends[0]] * (degree + 1), knots, [ends[1]] * (degree + 1)])
    return BSpline(t, np.eye(len(t) - degree - 1), degree)


def design(x, knots, degree):
    return splines(knots, (x.min(), x.max()), degree)(x)


def rss(x, y, knots, degree=3, w=None):
    root = np.ones(len(x)) if w is None else np.sqrt(w)
    matrix = design(x, knots, degree) * root[:, None]
    matrix /= np.maximum(np.linalg.norm(matrix, axis=0), 1e-300)
    target = (y - y.mean()) * root
    return np.sum((target - matrix @ np.linalg.lstsq(matrix, target, rcond=1e-14)[0]) ** 2)


def penalty_rows(knots, degree, penalty):
    """For knots in [0, 1]."""
    basis, breaks = splines(knots, (0, 1), degree), np.concatenate([[0], knots, [1]])
    if penalty == "jump":
        return np.diff(basis((breaks[1:] + breaks[:-1]) / 2, degree), axis=0) / factorial(degree)
    nodes, weights = np.polynomial.legendre.leggauss(degree - 1)
    parts = [
        basis((a + b + (b - a) * nodes) / 2, 2) * np.sqrt((b - a) * weights / 2)[:, None] for a, b in pairwise(breaks)
    ]
    return np.vstack(parts)


def penalised(x, y, knots, degree, penalty, lam, w=None):
    """Fitted values and edf, from a QR of the penalty's rows stacked on the design's."""
    root = np.ones(len(x)) if w is None else np.sqrt(w / w.mean())
    x, knots = (x - x.min()) / np.ptp(x), (knots - x.min()) / np.ptp(x)
    stacked = np.vstack([design(x, knots, degree) * root[:, None], np.sqrt(lam) * penalty_rows(knots, degree, penalty)])
    order = np.argsort(-np.abs(stacked).max(axis=1))  # With pivoting, this keeps QR accurate row by row.
    q = linalg.qr(stacked[order], mode="economic", pivoting=True)[0][np.argsort(order)][: len(x)]
    return q @ (q.T @ (y * root)) / root, np.sum(q**2)


def fewest_points(x, knots):
    return np.bincount(np.searchsorted(knots, x, side="right"), minlength=len(knots) + 1).min()


def segmented_rss(x, y, count, degree, fewest=2):
    """The least RSS of count + 1 polynomials that needn't join, by dynamic programming. x is sorted and distinct."""
    n, costs = len(x), np.full((len(x) + 1, len(x) + 1), np.inf)
    for start in range(n):
        u, v, size = x[start:] - x[start], y[start:] - y[start], np.arange(1, n - start + 1)
        su, sv, suu, suv, svv = (np.cumsum(values) for values in (u, v, u * u, u * v, v * v))
        line = (suv - su * sv / size) ** 2 / (suu - su**2 / size + 1e-300) if degree else 0.0
        costs[start, start + fewest :] = (svv - sv**2 / size - line)[fewest - 1 :]
    best = costs[0]
    for _ in range(count):
        best = (best[:, None] + costs).min(axis=0)
    return best[n]
