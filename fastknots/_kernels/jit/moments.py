"""A disjoint sparse table: the moments of any run of rows are the sum of two of its entries.

An entry holds a centre, Σwuᵏ for k ≤ 2p, and Σwyuᵏ for k ≤ p and each column of y, with u = x - centre.
Both entries of a run share a centre that lies inside it, so close knots lose no digits. Entry 0 is
empty, and entry 1 + level·m + i runs from row i to the middle of its block of 2^level rows.
In a long table the upper levels hold one entry for each block of rows, so that it grows as m.
"""

import numpy as np

from ..._base.arrays import Floats
from ..compiler import brief, greater, inline, inner, kernel, lesser
from .lanes import bit_length

# Up to this many rows the table is whole. Beyond, a run that crosses blocks costs three look-ups.
WHOLE_ROWS = 1 << 15
BLOCK_LEVELS = 7


@inline
def level_start(m: int, level: int) -> int:
    whole = level if m <= WHOLE_ROWS else lesser(level, BLOCK_LEVELS + 1)
    return 1 + whole * m + (level - whole) * ((m >> BLOCK_LEVELS) + 1)


def build_table(x: Floats, y: Floats, w: Floats, degree: int, width: int) -> Floats:
    """x, w: (m,); y: (m, columns). Each level of a long table is a call of its own, so that Ctrl-C needn't wait."""
    levels = 1 + (len(x) - 1).bit_length()
    table, at_once = _new_table(len(x), levels, width), levels if len(x) <= WHOLE_ROWS else 1
    table[0] = 0.0
    for level in range(0, levels, at_once):
        _fill_levels(table, x, y, w, degree, level, level + at_once)
    return table


@brief
def _new_table(m: int, levels: int, width: int) -> Floats:
    """Numba allocates it, since it aligns it for vector loads."""
    return np.empty((level_start(m, levels), width))


@kernel
def _fill_levels(table: Floats, x: Floats, y: Floats, w: Floats, degree: int, start: int, stop: int) -> None:
    for level in range(start, stop):
        _fill_level(table, x, y, w, degree, level)


@inner
def _fill_level(table: Floats, x: Floats, y: Floats, w: Floats, degree: int, level: int) -> None:
    m, half = len(x), (1 << level) >> 1
    base, coarse = level_start(m, level), BLOCK_LEVELS * (m > WHOLE_ROWS and level > BLOCK_LEVELS)
    mixed = 2 * degree + 2
    for middle in range(half, m, greater(2 * half, 1)):
        centre = x[middle]
        for step in (-1, 1):
            first = middle if step == 1 else middle - 1
            length = lesser(greater(half, 1), m - middle) if step == 1 else half
            before = table[0]
            for i in range(first, first + step * length, step):
                entry = table[base + (i >> coarse)]
                entry[0] = centre / 2
                u = x[i] - centre
                weight = w[i] if level else w[i] / 2  # A single row is its own pair.
                power = weight
                for k in range(1, mixed):
                    entry[np.uint64(k)] = before[np.uint64(k)] + power
                    power *= u
                for column in range(y.shape[1]):
                    power = weight * y[i, column]
                    for k in range(mixed + column * (degree + 1), mixed + (column + 1) * (degree + 1)):
                        entry[np.uint64(k)] = before[np.uint64(k)] + power
                        power *= u
                for k in range(mixed + y.shape[1] * (degree + 1), len(entry)):
                    entry[k] = 0.0
                before = entry


@inline
def entries(m: int, start: int, stop: int) -> tuple[int, int]:
    """The two entries for rows start..stop - 1. In a long table, they must share a block."""
    base = 1 + bit_length(start ^ (stop - 1)) * m
    filled = stop > start
    return (base + start) * filled, (base + stop - 1) * filled


@inner
def sum_blocks(table: Floats, x: Floats, degree: int, start: int, stop: int, out: Floats) -> None:
    """The moments of a run that crosses blocks: its whole blocks and its two ends, shifted to one centre.

    The first `width` places of `out` get the result, and the next `width` are overwritten.
    """
    m, width = len(x) - 1, table.shape[1]
    for k in range(width):
        out[k] = 0.0
    out[0] = x[(start + stop) >> 1]
    first, last = (start >> BLOCK_LEVELS) + 1, (stop - 1) >> BLOCK_LEVELS
    cuts = start, first << BLOCK_LEVELS, last << BLOCK_LEVELS, stop
    for part in range(3):
        a, b = entries(m, cuts[part], cuts[part + 1])
        if part == 1 and last > first + 1:
            base = level_start(m, BLOCK_LEVELS + bit_length(first ^ (last - 1)))
            a, b = base + first, base + last - 1
        for k in range(width):
            out[width + k] = table[a, k] + table[b, k]
        shift = out[width] - out[0]
        begin, size = width + 1, 2 * degree + 1
        while begin + size <= 2 * width:  # The binomial theorem, as a Pascal triangle.
            for done in range(1, size):
                for k in range(begin + size - 1, begin + done - 1, -1):
                    out[k] += shift * out[k - 1]
            begin, size = begin + size, degree + 1
        for k in range(1, width):
            out[k] += out[width + k]
