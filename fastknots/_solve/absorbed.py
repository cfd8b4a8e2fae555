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
        self._factors, self._design, sizes = factors, design, [len(one.x) for one in factors]
        self._prior = prior = np.repeat(lams, sizes)
        matrix, crossed = self._products(w)
        moments = np.concatenate([one.sums(w * z) for one in factors])
        self._solved = _conjugate_gradients(matrix, np.column_stack([crossed, moments]))
        taken = crossed.T @ self._solved
        self.following, self.variances = self._solved[:, :-1], 1 / matrix.diagonal()
        self.gram, self.moments = (taken[:, :-1] + taken[:, :-1].T) / 2, taken[:, -1]
        # The factors are taken to be unrelated, and to share the one degree of freedom that is the intercept's.
        shares = np.split(1 - prior / matrix.diagonal(), np.cumsum(sizes)[:-1])
        self.edf = [float(own.sum() - own.mean()) for own in shares]

    def gram_at(self, w: Floats) -> Floats:
        """What they take from the covariance of XᵀWy, where the rows add to that by other weights."""
        matrix, crossed = self._products(w)
        shared = crossed.T @ self.following
        return np.asarray(shared + shared.T - self.following.T @ (matrix @ self.following))

    def summed(self, sums: Any) -> Floats:
        """sums·F·D⁻¹B, for a sparse matrix that adds up observations."""
        from scipy import sparse

        indicators = [sparse.eye_array(len(one.x), format="csr")[one.places] for one in self._factors]
        return np.asarray(sums @ sparse.hstack(indicators) @ self.following)

    def _products(self, w: Floats) -> tuple[Any, Floats]:
        """D and B at these weights."""
        from scipy import sparse

        factors = self._factors
        matrix = sparse.block_array([[_table(a, b, w) for b in factors] for a in factors], format="csr")
        crossed = np.vstack([level_sums(one, self._design, w) for one in factors])
        return matrix + sparse.diags_array(self._prior), crossed

    def effects(self, c: Floats) -> Floats:
        """Of all levels, beside the others' coefficients."""
        return self._solved[:, -1] - self.following @ c


def level_sums(factor: Predictor, design: Any, w: Floats) -> Floats:
    """FᵀWX for a CSR design. It reads the rows in order, where a sparse product would miss the cache at each."""
    levels, columns, entries = len(factor.x), design.shape[1], np.diff(design.indptr)
    cells = np.repeat(factor.places * columns, entries) + design.indices
    sums = np.bincount(cells, np.repeat(w, entries) * design.data, levels * columns)
    return np.asarray(sums[: levels * columns], float).reshape(levels, columns)


def _table(a: Predictor, b: Predictor, w: Floats) -> Any:
    """The weight in each pair of two factors' levels."""
    from scipy import sparse

    if a is b:
        return sparse.diags_array(a.sums(w))
    return sparse.coo_array((w, (a.places, b.places)), (len(a.x), len(b.x)))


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
