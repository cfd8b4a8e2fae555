"""The two steps of every score: find each lane's rows and moments, then run the formula's machine code.

They are C functions, which the search kernels reach by address. Numba would otherwise compile them
again into every caller, and the first fit would take twice as long.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numpy.typing import NDArray

from ..._base.arrays import Floats
from ..compiler import ONE, ZERO, c_function, inline, int64
from ..locate import BUCKETS, Locator, locate
from .algebra import KNOT, LOSS, ROW
from .lanes import LANES, array_at, run
from .moments import BLOCK_LEVELS, WHOLE_ROWS, entries, sum_blocks
from .score import Problem

_ARRAYS = ["points", "guide", "table", "reach", "constants"]
# `advance` and `join` are the formula's, and `step` and `close` those of the functions here that run them.
_WORDS = [*_ARRAYS, "m", "length", "width", "degree", "advance", "join", "step", "close", "descend"]
# `crossing` also reads a header for the plain steps, those steps, its knots, and the length of a message.
_CROSSING = ["plain", "plain_step", "plain_close", "fixed", "fixed_count", "repeats", "slots"]
UNCROSSED = (0,) * len(_CROSSING)
HEADER = np.dtype([(name, np.int64) for name in _WORDS + _CROSSING] + [("start", float), ("rate", float)])
_TOUCHED = (LANES * (KNOT + 1),)  # The part of a message that is read here.


class _Data(NamedTuple):
    x: Locator
    table: Floats
    reach: NDArray[np.int32]
    degree: int
    sums: int  # The address of room for each lane's sums across blocks.


@inline
def _locator(header: Any) -> Locator:
    points = array_at(header.points, np.float64, (header.m + 1,))
    return Locator(points, array_at(header.guide, np.int32, (BUCKETS * header.m + 2,)), header.start, header.rate)


@inline
def problem_at(address: int) -> Problem:
    """The one that a header belongs to."""
    header = array_at(address, HEADER, (ONE,))[0]
    reach = array_at(header.reach, np.int32, (ONE + 1, header.m + 1))
    return Problem(_locator(header), reach, header.degree, address, header.step, header.close, header.descend)


@inline
def _unpack(header: Any, sums: int) -> _Data:
    table = array_at(header.table, np.float64, (header.length, header.width))
    reach = array_at(header.reach, np.int32, (header.m + 1,))
    return _Data(_locator(header), table, reach, header.degree, sums)


@inline
def _moments(data: _Data, lane: int, start: int, stop: int) -> tuple[int, int]:
    """The addresses of two table rows that add up to the moments of rows start..stop - 1."""
    table, m = data.table, len(data.reach) - 1
    base, stride = int64(table.ctypes.data), 8 * table.shape[1]
    if m <= WHOLE_ROWS or stop <= start or (start ^ (stop - 1)) >> BLOCK_LEVELS == 0:
        a, b = entries(m, start, stop)
        table[np.uint64(a), 0], table[np.uint64(b), 0]  # Free, unless bounds are being checked.
        return base + a * stride, base + b * stride
    sums = data.sums + 2 * lane * stride
    sum_blocks(table, data.x.points, data.degree, start, stop, array_at(sums, np.float64, (stride // 4,)))
    return sums, base


@inline
def _cross(data: _Data, old: Floats, new: Floats, lane: int, knot: float, forward: int) -> tuple[int, int, bool]:
    before, after = int64(old[LANES * ROW + lane]), locate(data.x, knot)
    step = knot - old[LANES * KNOT + lane]
    start, stop = (before, after) if forward else (after, before)
    new[LANES * ROW + lane] = after
    a, b = _moments(data, lane, start, stop)
    return a, b, (stop >= data.reach[np.uint64(start)]) & ((step >= 0) if forward else (step <= 0))


def _advance(
    header: int, sums: int, source: int, target: int, k0: float, k1: float, k2: float, k3: float, forward: int
) -> None:
    head = array_at(header, HEADER, (ONE,))[0]
    data = _unpack(head, sums)
    old, new = array_at(source, np.float64, _TOUCHED), array_at(target, np.float64, _TOUCHED)
    a0, b0, ok0 = _cross(data, old, new, ZERO, k0, forward)
    a1, b1, ok1 = _cross(data, old, new, ONE, k1, forward)
    a2, b2, ok2 = _cross(data, old, new, ONE + 1, k2, forward)
    a3, b3, ok3 = _cross(data, old, new, ONE + 2, k3, forward)
    run(
        head.advance,
        (source, ZERO, target, head.constants),
        (k0, k1, k2, k3),
        (a0, b0, a1, b1, a2, b2, a3, b3),
    )
    if not (ok0 & ok1 & ok2 & ok3):
        for lane, ok in enumerate((ok0, ok1, ok2, ok3)):
            if not ok:
                new[LANES * LOSS + lane] = np.nan


@inline
def _between(data: _Data, left: Floats, right: Floats, lane: int) -> tuple[int, int, bool]:
    start, stop = int64(left[LANES * ROW + lane]), int64(right[LANES * ROW + lane])
    ordered = left[LANES * KNOT + lane] <= right[LANES * KNOT + lane]
    a, b = _moments(data, lane, start, stop)
    return a, b, ordered & (stop >= data.reach[np.uint64(start)])


def _join(header: int, sums: int, first: int, second: int, scores: int) -> None:
    head = array_at(header, HEADER, (ONE,))[0]
    data = _unpack(head, sums)
    left, right = array_at(first, np.float64, _TOUCHED), array_at(second, np.float64, _TOUCHED)
    a0, b0, ok0 = _between(data, left, right, ZERO)
    a1, b1, ok1 = _between(data, left, right, ONE)
    a2, b2, ok2 = _between(data, left, right, ONE + 1)
    a3, b3, ok3 = _between(data, left, right, ONE + 2)
    run(
        head.join,
        (first, second, scores, head.constants),
        (0.0, 0.0, 0.0, 0.0),
        (a0, b0, a1, b1, a2, b2, a3, b3),
    )
    if not (ok0 & ok1 & ok2 & ok3):
        for lane, ok in enumerate((ok0, ok1, ok2, ok3)):
            if not ok:
                array_at(scores, np.float64, _TOUCHED)[lane] = np.inf


def compiled() -> tuple[Any, Any]:
    word, number = types.int64, types.float64
    return c_function(_advance, [word] * 4 + [number] * LANES + [word]), c_function(_join, [word] * 5)
