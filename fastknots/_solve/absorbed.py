"""Factors with many levels, eliminated from a joint solve. Time and memory then grow as the levels do."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._base.arrays import Floats
from .._data.predictor import Predictor

# Conjugate gradients end at this share of the right side's norm, or after that many steps. One factor takes one step.
TOLERANCE, MAX_STEPS = 1e-9, 2000


class Absorbed:
    """With F their indicators, X the other columns and Λ their lams: D = FᵀWF + Λ and B = FᵀWX.

    `gram` and `moments` are what they take from the others' normal equations. `following` is D⁻¹B, and `variances`
    holds each level's beside the others' effects, over the noise's.
    """

    def __init__(self, factors: list[Predictor], lams: list[float], design: Any, z: Floats, w: Floats) -> None:
        from scipy import sparse

        levels = [sparse.eye_array(len(one.x), format="csr")[one.places] for one in factors]
        indicators, sizes = sparse.hstack(levels, format="csr"), [len(one.x) for one in factors]
        weighted, prior = (indicators.T * w).tocsr(), np.repeat(lams, sizes)
        matrix, crossed = weighted @ indicators + sparse.diags_array(prior), (weighted @ design).toarray()
        self._solved = _conjugate_gradients(matrix, np.column_stack([crossed, weighted @ z]))
        taken = crossed.T @ self._solved
        self.following, self.variances = self._solved[:, :-1], 1 / matrix.diagonal()
        self.gram, self.moments = (taken[:, :-1] + taken[:, :-1].T) / 2, taken[:, -1]
        # The factors are taken to be unrelated, and to share the one degree of freedom that is the intercept's.
        shares = np.split(1 - prior / matrix.diagonal(), np.cumsum(sizes)[:-1])
        self.edf = [float(own.sum() - own.mean()) for own in shares]

    def effects(self, c: Floats) -> Floats:
        """Of all levels, beside the others' coefficients."""
        return self._solved[:, -1] - self.following @ c


def _conjugate_gradients(matrix: Any, right: Floats) -> Floats:
    """For all columns at once, which SciPy's takes one by one. The diagonal is the preconditioner."""
    diagonal, solved, left = matrix.diagonal()[:, None], np.zeros(right.shape), right.copy()
    direction = left / diagonal
    size = first = np.einsum("ij,ij->j", left, direction)
    for _ in range(MAX_STEPS):
        if not (is_open := size > TOLERANCE**2 * first).any():
            break
        image = matrix @ direction
        length = np.divide(size, np.einsum("ij,ij->j", direction, image), out=0 * size, where=is_open)
        solved += length * direction
        left -= length * image
        size, before = np.einsum("ij,ij->j", left, scaled := left / diagonal), size
        direction = scaled + np.divide(size, before, out=0 * size, where=is_open) * direction
    return solved
