"""The joint solve of an additive model: dense normal equations, added up a block of rows at a time."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .._base.arrays import Floats
from .._model.constraints.limits import Conditions
from .._model.model import Model
from .._spline.curve import Basis, Curve
from .._spline.links import IDENTITY
from .._spline.penalties import steps
from .._spline.space import Space
from .limited import least_distance

# Rows times coefficients in one block of the design.
BLOCK = 1 << 20
# The prior variance of a step between coefficients, or of a level, in units of y's variance. It settles
# features that repeat each other or outnumber the rows, and moves no other.
LEEWAY = 30.0
# That prior's least weight and a penalty's greatest, beside that of all rows. Wider ones cost digits.
FAINTEST, STIFFEST = 1e-9, 1e4


class Block(NamedTuple):
    """One term. A factor has a basis of steps, on its codes, and no model."""

    x: Floats
    basis: Basis
    model: Model | None
    peak: int = 0  # A unimodal term's top coefficient.


class Joint:
    """The first coefficient is the intercept, and each term is centred on the rows."""

    def __init__(self, blocks: list[Block], z: Floats, w: Floats, variance: float) -> None:
        """variance: a guess at the noise's, for the prior."""
        self.blocks, self.level = blocks, float(np.average(z, weights=w))
        ends = np.cumsum([1] + [block.basis.size for block in blocks])
        self.parts, size, z = [slice(a, b) for a, b in pairwise(ends)], int(ends[-1]), z - self.level
        self.gram, self.moments, self._means = np.zeros((size, size)), np.zeros(size), np.zeros(size)
        for start in range(0, len(z), step := max(BLOCK // size, 256)):
            rows = slice(start, start + step)
            design = np.zeros((len(z[rows]), size))
            design[:, 0], flat, offsets = 1.0, design.reshape(-1), size * np.arange(len(design))
            for block, part in zip(blocks, self.parts):
                values, first = block.basis.rows(block.x[rows])
                flat[(offsets + part.start + first)[:, None] + np.arange(values.shape[1])] = values
            self._means += design.sum(axis=0) / len(z)
            design *= np.sqrt(w[rows])[:, None]
            self.gram += design.T @ design
            self.moments += design.T @ (np.sqrt(w[rows]) * z[rows])
        self._total = float(w @ z**2)
        self._ridge = max(min(variance * len(z) / (self._total + 1e-300), 1.0) / LEEWAY, FAINTEST * len(z))
        self.solve(list(range(len(blocks))))

    def solve(self, kept: list[int]) -> None:
        """With only these terms. It sets `c`, `spread` (a root of the covariance over σ²), `edf` and `rss`."""
        from scipy.linalg import block_diag, cholesky, solve_triangular

        used = np.concatenate([[0], *(np.r_[self.parts[j]] for j in kept)]).astype(int)
        gram = self.gram[np.ix_(used, used)]
        penalty = block_diag([[0.0]], *(self._penalty(j) for j in kept))
        spread = solve_triangular(cholesky(gram + penalty), np.eye(len(used)))
        c = spread @ (spread.T @ self.moments[used])
        each = [self._conditions(j) for j in kept]
        above, equal = (block_diag(np.empty((0, 1)), *(one[i] for one in each)) for i in (0, 2))
        if len(above) or len(equal):
            c = least_distance(Conditions(above, np.zeros(len(above)), equal, np.zeros(len(equal))), c, spread)[1]
        if len(equal):
            held = np.linalg.qr((equal @ spread).T)[0]
            spread = spread - spread @ held @ held.T
        size = len(self.moments)
        self.c, self.spread, shares = np.zeros(size), np.zeros((size, len(used))), np.zeros(size)
        self.c[used], self.spread[used], shares[used] = c, spread, (spread * (gram @ spread)).sum(axis=1)
        self.edf = np.array([shares[part].sum() for part in self.parts])
        self.rss = max(self._total - 2 * float(c @ self.moments[used]) + float(c @ gram @ c), 1e-13 * self._total)

    def gain(self, j: int) -> float:
        """By how much the penalised RSS would rise without a term."""
        c, spread = self.c[self.parts[j]], self.spread[self.parts[j]]
        sizes, directions = np.linalg.eigh(spread @ spread.T)
        seen = sizes > 1e-13 * sizes[-1]
        return float(((c @ directions[:, seen]) ** 2 / sizes[seen]).sum())

    def curve(self, j: int) -> Curve:
        return Curve(self.blocks[j].basis, self.c[self.parts[j]].copy())

    def _penalty(self, j: int) -> Floats:
        (_, basis, model, _), means = self.blocks[j], self._means[self.parts[j]]
        rough = steps(basis).dense(basis.size) if model else np.eye(basis.size) - means
        matrix = self._ridge * rough.T @ rough + self.gram[0, 0] * np.outer(means, means)
        if model and model.penalty and model.penalty.lam:
            rough = model.penalty.rows(basis).dense(basis.size)
            stiffness = rough.T @ rough
            matrix += (
                min(model.penalty.lam, STIFFEST * self.gram[0, 0] / (stiffness.max(initial=0.0) + 1e-300)) * stiffness
            )
        return matrix

    def _conditions(self, j: int) -> Conditions:
        _, basis, model, peak = self.blocks[j]
        model = model or Model(Space(0))
        conditions = model.limits.conditions(model.space, basis, IDENTITY, peak)
        return conditions._replace(
            equal=np.vstack([conditions.equal, *(tie.dense(basis.size) for tie in model.space.ties(basis))])
        )
