"""The regression of log variances on a broken line."""

from __future__ import annotations

import numpy as np

from .._base.arrays import Floats
from .compiler import brief, greater, lesser

# Steps of Fisher scoring at most, and the most that one may change a log variance.
STEPS, LONGEST_STEP = 8, 1.5


@brief
def gamma_regression(places: Floats, pieces: int, variances: Floats, counts: Floats) -> tuple[float, Floats]:
    """The log variance is linear between whole `places`, from 0 to `pieces`. All arrays but the result are (groups,).

    Returns the deviance that it saves, and its values there. The variances have a mean of 1. Heavy tails scatter them
    more than normal noise does, and so buy less. That scatter is taken between the even variance's and the line's,
    since the line follows the tails too.
    """
    c, pivots, ties, step = np.zeros((4, pieces + 1))
    for i in range(len(counts)):  # The information is tridiagonal, and the same at every step.
        j = lesser(int(places[i]), pieces - 1)
        share = places[i] - j
        pivots[j] += counts[i] * (1 - share) ** 2
        pivots[j + 1] += counts[i] * share**2
        ties[j] += counts[i] * share * (1 - share)
    for j in range(pieces):
        pivots[j + 1] -= ties[j] ** 2 / pivots[j]
    saved = scatter = even_scatter = 0.0
    for done in range(STEPS):
        saved = squares = shared = before = 0.0
        for i in range(len(counts)):
            j = lesser(int(places[i]), pieces - 1)
            share = places[i] - j
            level = c[j] + share * (c[j + 1] - c[j])
            miss = variances[i] * np.exp(-level) - 1
            step[j] += counts[i] * miss * (1 - share)
            step[j + 1] += counts[i] * miss * share
            saved -= counts[i] * (level + miss)
            miss *= np.sqrt(counts[i])
            squares, shared, before = squares + miss**2, shared + miss * before, miss  # Neighbours share a difference.
        scatter = (squares + 2 * greater(shared, 0.0)) / 2 / greater(len(counts) - pieces - 1, 1)
        even_scatter = even_scatter if done else scatter
        for j in range(pieces):
            step[j + 1] -= step[j] * ties[j] / pivots[j]
        longest = 0.0
        for j in range(pieces, -1, -1):
            step[j] = (step[j] - ties[j] * step[lesser(j + 1, pieces)]) / pivots[j]
            longest = greater(longest, abs(step[j]))
        for j in range(pieces + 1):
            c[j], step[j] = c[j] + step[j] * LONGEST_STEP / greater(longest, LONGEST_STEP), 0.0
        if longest < 0.02:
            break
    return saved / greater(np.sqrt(scatter * even_scatter), 1.0), c
