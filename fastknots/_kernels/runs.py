"""Runs of neighbouring rows, and their sums. A run goes from its start to the next."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from .._base.arrays import Floats, Ints
from .compiler import brief, greater, lesser

# Where rows are pooled, this many at each end stay alone, so that the range and the ends' own noise are kept.
END_ROWS = 8


@brief
def run_starts(x: Floats, count: int) -> NDArray[np.bool_]:
    """Runs of the sorted x start at so many even ranks, at each end row, and at even places within wide runs."""
    m, width = len(x), (x[-1] - x[0]) / greater(count // 2, 1)
    is_start = np.empty(m, np.bool_)
    for run in range(count):
        start, stop = run * m // count, (run + 1) * m // count
        is_wide = x[lesser(stop, m - 1)] - x[start] > width
        for i in range(start, stop):
            is_start[i] = i == start or i < END_ROWS or i >= m - END_ROWS
            if is_wide and i > start and int((x[i] - x[0]) / width) > int((x[i - 1] - x[0]) / width):
                is_start[i] = True
    return is_start


@brief
def patterned(z: Floats, starts: Ints, least: float, sds: float) -> NDArray[np.bool_]:
    """The rows in or beside a run whose residuals z are so many standard deviations more alike than noise would be.

    least: a variance that is as good as none.
    """
    m, last, variance = len(z), len(starts) - 1, least
    out = np.empty(m, np.bool_)
    for i in range(m):
        out[i] = False
        variance += (z[i] - z[greater(i - 1, 0)]) ** 2 / (2 * (m - 1))
    for run in range(last + 1):
        stop, alike = starts[run + 1] if run < last else m, 0.0
        for i in range(starts[run], lesser(stop, m - 1)):
            alike += z[i] * z[i + 1]
        if alike > sds * variance * np.sqrt(stop - starts[run]):
            for i in range(starts[greater(run - 1, 0)], starts[run + 2] if run + 1 < last else m):
                out[i] = True
    return out


@brief
def pool(x: Floats, residuals: Floats, w: Floats, count: Floats, spread: Floats, starts: Ints) -> Floats:
    """Five rows with an entry for each run: its mean x and residual, its weight and count, and its spread."""
    out = np.empty((5, len(starts)))
    for run in range(len(starts)):
        start, stop = starts[run], starts[run + 1] if run + 1 < len(starts) else len(x)
        offset = total = weight = number = squares = 0.0
        for i in range(start, stop):
            offset, total = offset + w[i] * (x[i] - x[start]), total + w[i] * residuals[i]
            weight, number, squares = weight + w[i], number + count[i], squares + spread[i] + w[i] * residuals[i] ** 2
        out[0, run], out[1, run] = lesser(x[start] + offset / weight, x[stop - 1]), total / weight
        out[2, run], out[3, run], out[4, run] = weight, number, greater(squares - total**2 / weight, 0.0)
    return out
