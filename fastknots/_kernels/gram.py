"""The normal equations of a sparse design, for the joint solve of several terms."""

from __future__ import annotations

import numpy as np

from .._base.arrays import Floats, Ints
from .compiler import kernel

# Neighbouring columns in a strip of the design.
STRIP = 4


@kernel
def accumulate(first: Ints, values: Floats, w: Floats, gram: Floats) -> None:
    """Adds XᵀWX to `gram`, in the blocks on and above its diagonal.

    Each row of X is some strips: `values`, (strips, rows, STRIP), from the columns `first`, (strips, rows).
    """
    for a in range(len(first)):
        for b in range(a, len(first)):
            left, right, tops, starts = values[a], values[b], first[a], first[b]
            for row in range(len(w)):
                top, start, weight = np.uint64(tops[row]), np.uint64(starts[row]), w[row]
                v0, v1, v2, v3 = right[row, 0], right[row, 1], right[row, 2], right[row, 3]
                for i in range(STRIP):
                    factor, line = weight * left[row, i], top + np.uint64(i)
                    gram[line, start] += factor * v0
                    gram[line, start + np.uint64(1)] += factor * v1
                    gram[line, start + np.uint64(2)] += factor * v2
                    gram[line, start + np.uint64(3)] += factor * v3
