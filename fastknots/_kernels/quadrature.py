"""The orthonormal polynomials of each cell's rows, from their moments."""

from __future__ import annotations

import numpy as np

from .._base.arrays import Floats, Ints
from .compiler import kernel

# A cell has no further node once its next polynomial's norm is this small beside its terms.
MIN_NORM = 1e-11


@kernel
def recurrence(means: Floats, q: int) -> tuple[Floats, Floats, Ints]:
    """means: (cells, 3q), those of uᵏ for k < 2q and then of yuᵏ for k < q.

    Returns each cell's Jacobi matrix, y's term in each polynomial, and how many there are.
    """
    jacobi, terms, order = np.zeros((len(means), q, q)), np.zeros((len(means), q)), np.zeros(len(means), np.int64)
    polynomials = np.zeros((q + 1, q + 1))  # Row k + 1 holds the k-th, with the constant in column 1.
    for cell in range(len(means)):
        link = 0.0
        for k in range(q):
            jacobi[cell, k, k] = 10.0 + k  # Unused nodes sort last, and get no weight.
        polynomials[1, 1] = 1.0
        for k in range(q):
            now, centre = polynomials[k + 1], 0.0
            for i in range(k + 1):
                terms[cell, k] += now[i + 1] * means[cell, 2 * q + i]
                for j in range(k + 1):
                    centre += now[i + 1] * now[j + 1] * means[cell, i + j + 1]
            jacobi[cell, k, k], order[cell] = centre, k + 1
            if k + 1 == q:
                break
            following, norm, size = polynomials[k + 2], 0.0, 1e-3
            for i in range(k + 2):
                following[i + 1] = now[i] - centre * now[i + 1] - link * polynomials[k, i + 1]
            for i in range(k + 2):
                for j in range(k + 2):
                    part = following[i + 1] * following[j + 1] * means[cell, i + j]
                    norm, size = norm + part, size + abs(part)
            if not norm > MIN_NORM * size:
                break
            link = jacobi[cell, k + 1, k] = np.sqrt(norm)
            for i in range(k + 2):
                following[i + 1] /= link
    return jacobi, terms, order
