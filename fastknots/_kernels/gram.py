"""The normal equations of a sparse design, for the joint solve of several terms."""

from __future__ import annotations

from .._base.arrays import Floats, Ints
from .compiler import kernel


@kernel
def accumulate(columns: Ints, values: Floats, w: Floats, z: Floats, gram: Floats, moments: Floats) -> None:
    """Adds XᵀWX to the upper triangle of `gram`, and XᵀWz to `moments`. X has `values` in rising `columns`."""
    for row in range(len(w)):
        for i in range(columns.shape[1]):
            weighted, into = w[row] * values[row, i], gram[columns[row, i]]
            moments[columns[row, i]] += weighted * z[row]
            for j in range(i, columns.shape[1]):
                into[columns[row, j]] += weighted * values[row, j]
