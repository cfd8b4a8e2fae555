"""The two steps of a score where some knots are fixed, or where each searched knot is a jump.

They run the plain steps once for each such knot, so the search kernels see only the searched places. A fixed knot
belongs to the interval that it ends or lies in. `min_points` holds between searched places alone.
"""

from typing import Any

import numpy as np
from numba import types

from ..compiler import ONE, ZERO, c_function, inline, inner, int64
from .algebra import KNOT, LOSS, ROW
from .lanes import LANES, array_at, run
from .score import SCRATCH, SUMS, Four, same
from .steps import HEADER


@inline
def _scratch(head: Any, sums: int, which: int) -> int:
    return sums + (SCRATCH - SUMS + which) * head.slots * LANES * 8


@inner
def _past_fixed(header: int, sums: int, source: int, knots: Four, forward: int) -> int:
    """The address of the message, with each lane carried over the fixed knots on its way to one of `knots`."""
    head = array_at(header, HEADER, (ONE,))[0]
    shape = (head.slots * LANES,)
    fixed, old = array_at(head.fixed, np.float64, (head.fixed_count,)), array_at(source, np.float64, shape)
    places = _scratch(head, sums, ZERO), _scratch(head, sums, ONE)
    held, moved = array_at(places[0], np.float64, shape), array_at(places[1], np.float64, shape)
    for k in range(len(old)):
        held[k] = old[k]
    for j in range(len(fixed)):
        knot, is_moved = fixed[j if forward else len(fixed) - 1 - j], False
        for lane in range(LANES):
            start = old[LANES * KNOT + lane]
            if (start < knot <= knots[lane]) if forward else (knots[lane] < knot <= start):
                if not is_moved:
                    run(head.plain_step, (head.plain, sums, places[0], places[1]), same(knot), (forward,))
                    is_moved = True
                for slot in range(head.slots):
                    held[LANES * slot + lane] = moved[LANES * slot + lane]
    return places[0]


@inline
def _is_short(head: Any, start: float, stop: float) -> bool:
    return int64(stop) < array_at(head.reach, np.int32, (head.m + 1,))[int64(start)]


def _advance(
    header: int, sums: int, source: int, target: int, k0: float, k1: float, k2: float, k3: float, forward: int
) -> None:
    head, knots = array_at(header, HEADER, (ONE,))[0], (k0, k1, k2, k3)
    shape = (head.slots * LANES,)
    old, new = array_at(source, np.float64, shape), array_at(target, np.float64, shape)
    rows = old[LANES * ROW], old[LANES * ROW + 1], old[LANES * ROW + 2], old[LANES * ROW + 3]
    start = _past_fixed(header, sums, source, knots, forward) if head.fixed_count else source
    for done in range(head.repeats):
        run(head.plain_step, (head.plain, sums, target if done else start, target), knots, (forward,))
    for lane in range(LANES):
        row = new[LANES * ROW + lane]
        if _is_short(head, min(row, rows[lane]), max(row, rows[lane])):
            new[LANES * LOSS + lane] = np.nan


def _join(header: int, sums: int, first: int, second: int, scores: int) -> None:
    head = array_at(header, HEADER, (ONE,))[0]
    shape = (head.slots * LANES,)
    left, right = array_at(first, np.float64, shape), array_at(second, np.float64, shape)
    knots = right[LANES * KNOT], right[LANES * KNOT + 1], right[LANES * KNOT + 2], right[LANES * KNOT + 3]
    start = _past_fixed(header, sums, first, knots, ONE) if head.fixed_count else first
    run(head.plain_close, (head.plain, sums, start, second), (), (scores,))
    for lane in range(LANES):
        if _is_short(head, left[LANES * ROW + lane], right[LANES * ROW + lane]):
            array_at(scores, np.float64, shape)[lane] = np.inf


def compiled() -> tuple[Any, Any]:
    word, number = types.int64, types.float64
    return c_function(_advance, [word] * 4 + [number] * LANES + [word]), c_function(_join, [word] * 5)
