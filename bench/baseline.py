"""A re-implementation of the genetic search of R's freeknotsplines, from its recipe. It is not that package.

Every candidate builds its basis at all n rows and solves the banded normal equations, in compiled code.
"""

import numpy as np
from numba import njit

RESTARTS, POPULATION, SURVIVORS, GENERATIONS = 20, 1000, 100, 200
# Every CHECK generations the best score is compared. Two gains in a row below GAIN end a restart.
CHECK, GAIN = 10, 1e-3
MIN_POINTS = 2


@njit(cache=True, nogil=True, error_model="numpy")
def rss(x, y, knots, degree):
    """x is sorted. A set that leaves an interval with too few rows, or is singular, scores inf."""
    cuts = np.searchsorted(x, knots)
    if cuts[0] < MIN_POINTS or len(x) - cuts[-1] < MIN_POINTS or (np.diff(cuts) < MIN_POINTS).any():
        return np.inf
    t = np.concatenate((np.full(degree + 1, x[0]), knots, np.full(degree + 1, x[-1])))
    size = len(knots) + degree + 1
    gram, right, b = np.zeros((size, degree + 1)), np.zeros(size), np.empty(degree + 1)
    piece, total = 0, 0.0
    for i in range(len(x)):
        while piece < len(knots) and i >= cuts[piece]:
            piece += 1
        b[0] = 1.0
        for k in range(1, degree + 1):
            carry = 0.0
            for j in range(k):
                low, high = t[piece + degree + 1 + j - k], t[piece + degree + 1 + j]
                term = b[j] / (high - low)
                b[j], carry = carry + (high - x[i]) * term, (x[i] - low) * term
            b[k] = carry
        for j in range(degree + 1):
            right[piece + j] += b[j] * y[i]
            for k in range(j, degree + 1):
                gram[piece + j, k - j] += b[j] * b[k]
        total += y[i] * y[i]
    diagonal = gram[:, 0].copy()
    for j in range(size):
        if not gram[j, 0] > 1e-10 * diagonal[j]:
            return np.inf
        total -= right[j] ** 2 / gram[j, 0]
        for k in range(1, min(degree + 1, size - j)):
            ratio = gram[j, k] / gram[j, 0]
            right[j + k] -= ratio * right[j]
            for other in range(k, degree + 1):
                gram[j + k, other - k] -= ratio * gram[j, other]
    return total


@njit(cache=True, nogil=True)
def _restart(x, y, count, degree, rng):
    sets, scores = np.empty((POPULATION, count)), np.full(POPULATION, np.inf)
    for i in range(POPULATION):
        for _ in range(100):
            sets[i] = np.sort(rng.uniform(x[0], x[-1], count))
            scores[i] = rss(x, y, sets[i], degree)
            if scores[i] < np.inf:
                break
    checked, stalls = scores.min(), 0
    for generation in range(1, GENERATIONS + 1):
        order = np.argsort(scores)
        sets, scores = sets[order], scores[order]
        for i in range(SURVIVORS, POPULATION):
            child, cut = sets[i], rng.integers(0, count)
            child[:cut] = sets[rng.integers(0, SURVIVORS), :cut]
            child[cut:] = sets[rng.integers(0, SURVIVORS), cut:]
            child.sort()
            for j in range(count):
                if rng.random() * count < 1:
                    child[j] = rng.uniform(child[j - 1] if j else x[0], child[j + 1] if j + 1 < count else x[-1])
            scores[i] = rss(x, y, child, degree)
        if generation % CHECK == 0:
            stalls = stalls + 1 if checked - scores.min() < GAIN * checked else 0
            checked = scores.min()
            if stalls == 2:
                break
    return scores.min(), sets[scores.argmin()]


def search(x, y, count, degree=3, seed=0, restarts=RESTARTS):
    """The lowest RSS and its knots."""
    order, rng = np.argsort(x), np.random.default_rng(seed)
    x, y = np.asarray(x, float)[order], (y - np.mean(y))[order]
    return min((_restart(x, y, count, degree, rng) for _ in range(restarts)), key=lambda result: result[0])
