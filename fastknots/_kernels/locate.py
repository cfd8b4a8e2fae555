"""Finds a value's place among sorted points, usually in constant time."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._base.arrays import Floats, writable
from .compiler import brief, greater, inline, int64, lesser

# Buckets for each point: more of them need fewer searches on uneven points, and more cache.
BUCKETS = 4


class Locator(NamedTuple):
    points: Floats  # Sorted, then +inf.
    guide: NDArray[np.int32]  # The number of points in earlier buckets.
    start: float
    rate: float  # Buckets for each unit of x.


def locator(points: Floats, buckets: int = BUCKETS) -> Locator:
    """The buckets span the middle 98% of the points, so that a far one doesn't crowd the rest."""
    n = len(points)
    start, stop = float(points[n // 100]), float(points[n - 1 - n // 100])
    size = buckets * n
    rate = size / (stop - start) if stop > start else 0.0
    return Locator(*_guide(writable(points), start, rate, size), start, rate)


@brief
def _guide(points: Floats, start: float, rate: float, size: int) -> tuple[Floats, NDArray[np.int32]]:
    ended, guide = np.empty(len(points) + 1), np.zeros(size + 2, np.int32)
    for i in range(len(points)):
        ended[i] = points[i]
        guide[int(lesser(greater((points[i] - start) * rate, 0.0), size)) + 1] += 1
    ended[-1] = np.inf
    for bucket in range(size + 1):
        guide[bucket + 1] += guide[bucket]
    return ended, guide


@inline
def locate(among: Locator, value: float) -> int:
    """The number of points below `value`. Unsigned indices spare Numba's test for negative ones."""
    place = (value - among.start) * among.rate
    place = place if place > 0.0 else 0.0
    bucket = np.uint32(lesser(place, len(among.guide) - 2.0))
    low = int64(np.uint32(among.guide[bucket]))
    low += among.points[np.uint64(low)] < value
    if among.points[np.uint64(low)] < value:
        high = int64(among.guide[bucket + 1])
        while low < high:
            middle = (low + high) >> 1
            if among.points[np.uint64(middle)] < value:
                low = middle + 1
            else:
                high = middle
    return low
