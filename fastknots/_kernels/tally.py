"""The two passes over unsorted rows. Both skip rows with a missing value or no weight; `w` may be empty."""

import numpy as np
from numpy.typing import NDArray

from .._base.arrays import Floats, Ints
from .chance import scramble
from .compiler import greater, kernel, lesser
from .locate import Locator, locate

# Columns of a cell's frame, with u = (x - CENTRE)·RATE. The pilot is a cubic in u that is taken out of y.
CENTRE, RATE, PROBE, PILOT = 0, 1, 2, 4
# Columns of a cell's sums. From MOMENTS on: Σwuᵏ for k < 2q, then Σwruᵏ for k < q, with r = y - pilot.
LOW, HIGH, COUNT, SQUARES, MOMENTS = range(5)
# Rows whose cells are found before any is added, so that a mispredicted search doesn't stall the sums.
BLOCK = 1024


@kernel
def survey(x: Floats, y: Floats, w: Floats, hashes: NDArray[np.uint64], sample: Floats) -> tuple[float, ...]:
    """Returns count, Σw, and the least and greatest x and y.

    Each place of `sample`, whose length is a power of 2, keeps the x with the least hash of those that
    fall to it. That is a fair sample of the distinct x, whatever their order and chunking.
    """
    count, weight, mask = 0.0, 0.0, np.uint64(len(sample) - 1)
    x_low, x_high, y_low, y_high = np.inf, -np.inf, np.inf, -np.inf
    for i in range(len(x)):
        xi, yi, wi = x[i] + 0.0, y[i], w[i] if len(w) else 1.0
        if xi == xi and yi == yi and wi > 0:
            count, weight = count + 1, weight + wi
            x_low, x_high, y_low, y_high = (
                lesser(x_low, xi),
                greater(x_high, xi),
                lesser(y_low, yi),
                greater(y_high, yi),
            )
            bits = scramble(np.float64(xi).view(np.uint64))
            if bits < hashes[bits & mask]:
                hashes[bits & mask], sample[bits & mask] = bits, xi
    return count, weight, x_low, x_high, y_low, y_high


@kernel
def accumulate(
    chunk: tuple[Floats, Floats, Floats],
    edges: Locator,
    frames: Floats,
    sums: Floats,
    q: tuple[int, ...],
    probed: Ints,
) -> int:
    """Add each row to its cell. Rows at or below their cell's PROBE are listed in `probed`, and counted.

    q is a tuple of that length, so that the loops unroll.
    """
    (x, y, w), found, cells = chunk, 0, np.empty(BLOCK, np.uint32)
    for start in range(0, len(x), BLOCK):
        block = x[start : start + BLOCK]
        for i in range(len(block)):
            cells[i] = locate(edges, block[i])
        for i in range(len(block)):
            row = np.uint64(start + i)
            xi, yi, wi = x[row], y[row], w[row] if len(w) else 1.0
            if not (xi == xi and yi == yi and wi > 0):
                continue
            frame, cell = frames[cells[i]], sums[cells[i]]
            u = (xi - frame[CENTRE]) * frame[RATE]
            r = yi - frame[PILOT] - u * (frame[PILOT + 1] + u * (frame[PILOT + 2] + u * frame[PILOT + 3]))
            if xi <= frame[PROBE]:
                probed[found] = start + i
                found += 1
            cell[LOW], cell[HIGH] = lesser(cell[LOW], xi), greater(cell[HIGH], xi)
            cell[COUNT] += 1.0
            cell[SQUARES] += wi * r * r
            power = wi
            for k in range(2 * len(q)):
                cell[MOMENTS + k] += power
                if k < len(q):
                    cell[MOMENTS + 2 * len(q) + k] += power * r
                power *= u
    return found
