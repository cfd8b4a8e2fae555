"""Where knots may lie among sorted rows."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from .._base.arrays import Floats, Ints
from .compiler import brief, greater, lesser


@brief
def reach(x: Floats, count: Floats, exact: NDArray[np.bool_], min_points: int, min_width: float) -> NDArray[np.int32]:
    """(2, m + 1): the nearest end for a run of rows that starts at each place, and the nearest start for each end.

    A run holds `min_points` observations and spans `min_width`. An end of m + 1 means that there is none.
    """
    m, stop, start = len(x), 0, 0
    out, total = np.empty((2, m + 1), np.int32), np.zeros(m + 1)
    for i in range(m):  # A node's observations lie around it and not at it, so it never fills an interval alone.
        total[i + 1] = total[i] + (count[i] if exact[i] else lesser(0.98 * count[i], 0.5 * min_points + 1e-3))
    for i in range(m + 1):
        stop = greater(stop, i + (min_width > 0))
        while stop <= m and (total[stop] < total[i] + min_points or (min_width > 0 and x[stop - 1] < x[i] + min_width)):
            stop += 1
        out[0, i] = stop
    for i in range(m + 1):
        while start < i and out[0, start + 1] <= i:
            start += 1
        out[1, i] = start
    return out


@brief
def tightest(reach: NDArray[np.int32]) -> Ints:
    """The number of rows before each knot, when the knots are packed as closely as they can be."""
    m, count, cut = reach.shape[1] - 1, 0, greater(reach[0, 0], 1)
    cuts = np.empty(m + 1, np.int64)
    while cut <= m:
        cuts[count] = cut
        count, cut = count + 1, greater(reach[0, cut], cut + 1)
    return cuts[: greater(count - 1, 0)]
