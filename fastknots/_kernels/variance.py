"""The regression of variances on a design with two neighbouring columns in each row."""

from __future__ import annotations

import numpy as np

from .._base.arrays import Floats, Ints
from .banded import back_substitute, triangulate
from .compiler import brief

# Steps of Fisher scoring, and the most that one may change a log variance.
STEPS, LONGEST_STEP = 8, 1.5


@brief
def gamma_regression(values: Floats, first: Ints, variances: Floats, counts: Floats) -> tuple[float, Floats]:
    """Of log variance on the banded design. Returns the deviance that it saves, and its coefficients.

    The variances have a mean of 1. Heavy tails scatter them more than normal noise does, and so buy less.
    """
    groups, size = len(counts), first[-1] + 2
    c, logs, weighted, misses = np.zeros(size), np.zeros(groups), np.empty((groups, 2)), np.empty((groups, 1))
    for i in range(groups):
        weighted[i, 0], weighted[i, 1] = values[i, 0] * np.sqrt(counts[i]), values[i, 1] * np.sqrt(counts[i])
    for done in range(STEPS + 1):
        for i in range(groups):
            logs[i] = values[i, 0] * c[first[i]] + values[i, 1] * c[first[i] + 1]
            misses[i, 0] = (variances[i] * np.exp(-logs[i]) - 1) * np.sqrt(counts[i])
        if done < STEPS:
            r, z, _ = triangulate(weighted, first, misses, c[:0], size)
            step, longest = back_substitute(r, z), LONGEST_STEP
            for i in range(groups):
                longest = max(longest, abs(values[i, 0] * step[first[i], 0] + values[i, 1] * step[first[i] + 1, 0]))
            for j in range(size):
                c[j] += step[j, 0] * LONGEST_STEP / longest
    saved, squares, shared = 0.0, 0.0, 0.0
    for i in range(groups):
        saved -= counts[i] * logs[i] + misses[i, 0] * np.sqrt(counts[i])
        squares += misses[i, 0] ** 2
        shared += misses[i, 0] * misses[i - 1, 0] if i else 0.0  # Neighbours share a difference.
    return saved / max((squares + 2 * max(shared, 0.0)) / 2 / max(groups - size, 1), 1.0), c
