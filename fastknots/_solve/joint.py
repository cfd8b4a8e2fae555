"""The joint solve of several terms, by dense normal equations."""

from __future__ import annotations

from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from .._base.arrays import Floats
from .._data.predictor import Predictor
from .._kernels import gram
from .._model.constraints.conditions import Conditions
from .._model.term import Term
from .._noise.response import Working
from .._spline.curve import Basis, Curve
from .._spline.penalties import steps
from .constrained import least_distance

# Rows times non-zero columns in one block of the design.
BLOCK = 1 << 20
# A prior's least weight and a penalty's greatest, beside that of all rows. Wider ones cost digits.
FAINTEST, STIFFEST = 1e-9, 1e5


class Block(NamedTuple):
    """One term on its column. A factor has a basis of steps on its codes, and its penalty draws them together.

    `shrinkage` draws the whole term toward zero, as so many more rows of zeros for each row would.
    """

    predictor: Predictor
    term: Term
    basis: Basis
    is_factor: bool = False
    shrinkage: float = 0.0
    peak: int = 0  # A unimodal term's top coefficient.


class Joint:
    """The first coefficient is the intercept, and each term is centred on the rows.

    `ridge` is the weight of a weak prior on a step between coefficients, on a level, and on a line's rise over one
    standard deviation. It settles features that repeat each other or outnumber the rows, and moves no other.
    """

    def __init__(self, blocks: list[Block], w: Floats, ridge: float) -> None:
        from scipy.linalg import block_diag

        self.blocks, self._weight, self._n = blocks, float(w.sum()), len(w)
        ends = np.cumsum([1] + [block.basis.size for block in blocks])
        self.parts, self.size = [slice(a, b) for a, b in pairwise(ends)], int(ends[-1])
        self.ridge = ridge = max(ridge, FAINTEST * self._weight)
        self.penalty = block_diag([[0.0]], *(self._penalty(block, w, ridge) for block in blocks))
        self._free = _free_coefficients(blocks)

    def eta(self, c: Floats) -> Floats:
        return sum((self.values(j, c) for j in range(len(self.blocks))), np.full(self._n, c[0]))

    def values(self, j: int, c: Floats) -> Floats:
        predictor = self.blocks[j].predictor
        return predictor.spread_out(self.curve(j, c)(predictor.x))

    def curve(self, j: int, c: Floats) -> Curve:
        return Curve(self.blocks[j].basis, c[self.parts[j]].copy())

    def roughness(self, c: Floats) -> float:
        return float(c @ self.penalty @ c)

    def solve(self, working: Working) -> Floats:
        """The coefficients. `spread` and `edf` are then those of this solve."""
        from scipy.linalg import block_diag, cho_solve, cholesky

        level = float(np.average(working.z, weights=working.w))
        self.gram, moments = self._normal_equations(working.z - level, working.w)
        free, matrix = self._free, self.gram + self.penalty
        self._factor = cholesky(free.T @ (free.T @ matrix).T, check_finite=False)
        vars(self).pop("spread", None)
        c = free @ cho_solve((self._factor, False), free.T @ moments, check_finite=False)
        if any(block.term.constraints.shapes for block in self.blocks):
            each = [block.term.constraints.conditions(block.basis, block.peak) for block in self.blocks]
            above, equal = (block_diag(np.empty((0, 1)), *(one[i] for one in each)) for i in (0, 2))
            c = least_distance(Conditions(above, np.zeros(len(above)), equal, np.zeros(len(equal))), c, self.spread)[1]
        c[0] += level
        return c

    @cached_property
    def spread(self) -> Floats:
        """A root of the coefficients' covariance, over the noise's variance."""
        from scipy.linalg import solve_triangular

        return self._free @ solve_triangular(self._factor, np.eye(len(self._factor)), check_finite=False)

    @property
    def edf(self) -> Floats:
        """Of each term."""
        shares = (self.spread * (self.gram @ self.spread)).sum(axis=1)
        return np.array([shares[part].sum() for part in self.parts])

    def _normal_equations(self, z: Floats, w: Floats) -> tuple[Floats, Floats]:
        matrix, moments = np.zeros((self.size, self.size)), np.zeros(self.size)
        step = BLOCK // (1 + sum(block.basis.degree + 1 for block in self.blocks))
        for rows in (slice(start, start + step) for start in range(0, len(z), step)):
            values, columns = [np.ones((len(z[rows]), 1))], [np.zeros((len(z[rows]), 1), np.int64)]
            for block, part in zip(self.blocks, self.parts):
                own, first = block.basis.rows(block.predictor.spread_out(block.predictor.x)[rows])
                values.append(own)
                columns.append((part.start + first)[:, None] + np.arange(own.shape[1]))
            gram.accumulate(np.hstack(columns), np.hstack(values), w[rows], z[rows], matrix, moments)
        return matrix + np.triu(matrix, 1).T, moments

    def _penalty(self, block: Block, w: Floats, ridge: float) -> Floats:
        predictor, term, basis = block[:3]
        values, first = basis.rows(predictor.x)
        columns, shares = first[:, None] + np.arange(values.shape[1]), predictor.sums(np.ones(len(w))) / len(w)
        means = np.bincount(columns.ravel(), (values * shares[:, None]).ravel(), basis.size)
        matrix, most = self._weight * np.outer(means, means), STIFFEST * self._weight
        if block.is_factor:
            lam = term.penalty.lam or 0.0 if term.penalty else 0.0
            return matrix + (ridge + min(lam, most)) * (np.eye(basis.size) - 1 / basis.size)
        if basis.size == 2 and basis.degree == 1:
            ridge *= shares @ values[:, 1] ** 2 - means[1] ** 2
        for rows in [steps(basis).times(np.sqrt(ridge)), *term.penalty_rows(basis)]:
            dense = rows.dense(basis.size)
            dense *= np.minimum(np.sqrt(most) / (np.abs(dense).max(axis=1, keepdims=True, initial=0.0) + 1e-100), 1.0)
            matrix += dense.T @ dense
        if block.shrinkage:
            upper = np.zeros_like(matrix)
            gram.accumulate(columns, values, block.shrinkage * predictor.sums(w), shares, upper, np.zeros(basis.size))
            matrix += upper + np.triu(upper, 1).T
        return matrix.astype(float, copy=False)


def _free_coefficients(blocks: list[Block]) -> Any:
    """The sparse map to all coefficients from those that cycles and straight ends leave free."""
    from scipy import sparse
    from scipy.linalg import block_diag, null_space

    def free(block: Block) -> Floats:
        space, basis = block.term.space, block.basis
        if space.period:
            return space.periodic(basis)
        ties = space.ties(basis)
        return null_space(ties[0].dense(basis.size)) if ties else np.eye(basis.size)

    return sparse.csr_array(block_diag([[1.0]], *map(free, blocks)))
