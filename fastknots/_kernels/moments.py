"""A disjoint sparse table: the moments of any run of rows are the sum of two of its entries.

An entry holds a centre, Σwuᵏ for k ≤ 2p, and Σwyuᵏ for k ≤ p and each column of y, with u = x - centre.
Both entries of a run share a centre that lies inside it, so close knots lose no digits. Entry 0 is
empty, and entry 1 + level·m + i runs from row i to the middle of its block of 2^level rows.
"""

import numpy as np

from .lanes import bit_length
from .options import Floats, inline, inner, kernel


@kernel
def new_table(length: int, width: int) -> Floats:
    """Allocated by Numba, which aligns it for vector loads."""
    table = np.empty((length, width))
    for k in range(width):
        table[0, k] = 0.0
    return table


@kernel
def fill_level(table: Floats, x: Floats, y: Floats, w: Floats, degree: int, level: int) -> None:
    """x, w: (m,); y: (m, columns); table: (1 + levels·m, width)."""
    m, half = len(x), (1 << level) >> 1
    mixed = 2 * degree + 2
    for middle in range(half, m, max(2 * half, 1)):
        centre = x[middle]
        for step in (-1, 1):
            first = middle if step == 1 else middle - 1
            length = min(max(half, 1), m - middle) if step == 1 else half
            before = table[0]
            for i in range(first, first + step * length, step):
                entry = table[1 + level * m + i]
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
    """The two entries for rows start..stop - 1. They lie past the table if the run leaves a block."""
    base = 1 + bit_length(start ^ (stop - 1)) * m
    filled = stop > start
    return (base + start) * filled, (base + stop - 1) * filled


@inner
def sum_blocks(table: Floats, x: Floats, degree: int, start: int, stop: int, out: Floats) -> None:
    """The moments of a run that crosses blocks, each block's shifted by the binomial theorem.

    The first `width` places of `out` get the result, and the next `width` are overwritten.
    """
    m, width = len(x) - 1, table.shape[1]
    block = 1 << ((len(table) - 1) // m - 1)
    for k in range(width):
        out[k] = 0.0
    out[0] = x[(start + stop) >> 1]
    while start < stop:
        end = min(stop, (start // block + 1) * block)
        a, b = entries(m, start, end)
        for k in range(width):
            out[width + k] = table[a, k] + table[b, k]
        shift = out[width] - out[0]
        first, size = width + 1, 2 * degree + 1
        while first + size <= 2 * width:
            for done in range(1, size):
                for k in range(first + size - 1, first + done - 1, -1):
                    out[k] += shift * out[k - 1]
            first, size = first + size, degree + 1
        for k in range(1, width):
            out[k] += out[width + k]
        start = end
