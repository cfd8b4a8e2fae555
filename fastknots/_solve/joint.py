"""The joint solve of several terms, by dense normal equations."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._base.arrays import Floats
from .._base.cached import cached_property
from .._data.predictor import Predictor
from .._model.constraints.conditions import Conditions
from .._model.term import Term
from .._noise.partial import Subjects
from .._noise.response import Working
from .._spline.curve import Basis, Curve
from .._spline.penalties import Band, steps
from .absorbed import Absorbed
from .columns import Columns, OnColumn
from .constrained import least_distance
from .surface import Surface

# A factor with more levels than this is absorbed, and stays out of the dense matrices.
MAX_DENSE_LEVELS = 100
# A prior's least weight and a penalty's greatest, beside that of all rows. Wider ones cost digits.
FAINTEST, STIFFEST = 1e-9, 1e5
# The least for an absorbed level, beside the weight of an average one. The intercept is settled by this alone.
FAINTEST_LEVEL = 1e-6


class Block(NamedTuple):
    """One term on its column. A factor has a basis of steps on its codes, and its penalty draws them together.

    `shrinkage` draws the whole term toward zero, as so many more rows of zeros for each row would.
    """

    predictor: Predictor
    term: Term
    basis: Basis
    is_factor: bool = False
    shrinkage: float = 0.0
    turns: tuple[int, int] = (0, 0)  # A unimodal term's highest coefficient, and its lowest.
    firmness: float = 1.0  # Of the prior on a curve's steps, over the ridge.

    @property
    def is_absorbed(self) -> bool:
        return self.is_factor and self.basis.size > MAX_DENSE_LEVELS

    @property
    def is_random(self) -> bool:
        """Whether it is a random intercept."""
        return self.is_factor and self.term.penalty is not None


class Joint:
    """The first coefficient is the intercept, and each term is centred on its rows, or a random one on its levels.

    `ridge` is the weight of a weak prior on a step between coefficients, on a level, and on a line's rise over one
    standard deviation. It settles features that repeat each other or outnumber the rows, and moves no other.
    The surfaces count as terms after the blocks.
    The levels of absorbed factors come last, and `gram`, `penalty` and `spread` have no rows for them.
    """

    def __init__(
        self, blocks: list[Block], surfaces: Sequence[Surface], w: Floats, ridge: float, like: Joint | None = None
    ) -> None:
        """like: an earlier one, whose design is used again if its columns and bases are the same."""
        like = like if like and like._has_the_design(blocks, surfaces) else None
        self._solved: tuple[Working, Floats] | None = None
        self.blocks, self.surfaces, self._w, self._weight = blocks, surfaces, w, float(w.sum())
        self.ridge = max(ridge, FAINTEST * self._weight)
        self._dense, self._absorbed = (
            [j for j, block in enumerate(blocks) if block.is_absorbed == kind] for kind in (False, True)
        )
        dense = [blocks[j] for j in self._dense]
        terms: list[Any] = [*(OnColumn(one.predictor, one.basis) for one in dense), *(one.design for one in surfaces)]
        self._columns: Columns = like._columns if like else Columns(terms, len(w))
        self._free: Any = like._free if like else _free_coefficients(dense, surfaces)
        self._counts: Floats = like._counts if like else self._columns.sums(np.ones(len(w)))
        self._in_columns = self._dense + list(range(len(blocks), len(blocks) + len(surfaces)))
        parts, size = dict(zip(self._in_columns, self._columns.parts)), self._columns.size
        for j in self._absorbed:
            parts[j], size = slice(size, size + blocks[j].basis.size), size + blocks[j].basis.size
        self.parts = [parts[j] for j in range(len(parts))]

    def _has_the_design(self, blocks: list[Block], surfaces: Sequence[Surface]) -> bool:
        return (len(blocks), len(surfaces)) == (len(self.blocks), len(self.surfaces)) and (
            all(
                one.predictor is own.predictor
                and one.term.space == own.term.space
                and np.array_equal(one.basis.t, own.basis.t)
                for one, own in zip(blocks, self.blocks)
            )
            and all(all(map(operator.is_, one[:3], own[:3])) for one, own in zip(surfaces, self.surfaces))
        )

    def eta(self, c: Floats) -> Floats:
        return sum((self.values(j, c) for j in self._absorbed), self._columns.times(c))

    def values(self, j: int, c: Floats) -> Floats:
        if j in self._absorbed:
            return self.blocks[j].predictor.spread_out(c[self.parts[j]])
        return self._columns.values(self._in_columns.index(j), c)

    def curve(self, j: int, c: Floats) -> Curve:
        return Curve(self.blocks[j].basis, c[self.parts[j]].copy())

    def roughness(self, c: Floats) -> float:
        dense = c[: self._columns.size]
        levels = sum(
            self._level_lam(self.blocks[j]) * np.var(own := c[self.parts[j]]) * len(own) for j in self._absorbed
        )
        return float(dense @ self.penalty @ dense + levels)

    def solve(self, working: Working) -> Floats:
        """The coefficients. `gram`, `spread` and `edf` are then those of this solve."""
        if self._solved is None or not all(map(operator.is_, self._solved[0], working)):
            self._solved = working, self._solution(working)
        return self._solved[1]

    def _solution(self, working: Working) -> Floats:
        level = float(working.w @ working.z / working.w.sum())
        self.gram, moments = self._columns.gram(working.w), self._columns.sums(working.w * (working.z - level))
        if not self._absorbed:
            c = self._dense_solution(moments)
        else:
            factors = [self.blocks[j] for j in self._absorbed]
            lams = [max(self._level_lam(one), FAINTEST_LEVEL * self._weight / one.basis.size) for one in factors]
            absorbed = Absorbed([one.predictor for one in factors], lams, self.sparse, working.z - level, working.w)
            self.gram, self._eliminated = self.gram - absorbed.gram, absorbed
            c = self._dense_solution(moments - absorbed.moments)
            c = np.append(c, absorbed.effects(c))
        for j in self._absorbed:
            c[0] += (mean := self.means(j) @ c[self.parts[j]])
            c[self.parts[j]] -= mean
        c[0] += level
        return c

    @cached_property
    def spread(self) -> Floats:
        """A root of the coefficients' covariance, over the noise's variance."""
        inverse = _triangular_inverse(self._factor)
        return inverse if self._free is None else self._free @ inverse

    @property
    def absorbed(self) -> Absorbed | None:
        """The factors that the last solve eliminated."""
        return self._eliminated if self._absorbed else None

    def moves(self, dense: Floats, j: int) -> Floats:
        """A term's rows, for columns of moves of the dense coefficients. Absorbed levels follow those."""
        part, size = self.parts[j], self._columns.size
        return (
            -self._eliminated.following[part.start - size : part.stop - size] @ dense
            if j in self._absorbed
            else dense[part]
        )

    def shifts(self, dense: Floats) -> Floats:
        """Of η at each observation, for the same columns."""
        levels = (self.blocks[j].predictor.spread_out(self.moves(dense, j)) for j in self._absorbed)
        return np.asarray(sum(levels, self.sparse @ dense))

    def own_variances(self, j: int) -> Floats:
        """What a term's coefficients have beyond their moves, over the noise's variance."""
        part, size = self.parts[j], self._columns.size
        if j in self._absorbed:
            return self._eliminated.variances[part.start - size : part.stop - size]
        return np.zeros(part.stop - part.start)

    def means(self, j: int) -> Floats:
        """The weights of a block's coefficients in its mean."""
        block = self.blocks[j]
        counts = block.predictor.ties if block.is_factor else self._counts[self.parts[j]]
        return np.full(len(counts), 1 / len(counts)) if block.is_random else counts / counts.sum()

    def level_variance(self, j: int) -> float:
        """That between a random intercept's levels, over the noise's."""
        return 1 / self._level_lam(self.blocks[j])

    def subjects(self, j: int, c: Floats) -> Subjects | None:
        """Of the random intercepts within whose levels block j's x never changes, the one with the fewest."""
        nesting = [
            k for k, one in enumerate(self.blocks) if one.is_random and k != j and _is_nested(self.blocks[j], one)
        ]
        if not nesting:
            return None
        k = min(nesting, key=lambda k: self.blocks[k].basis.size)
        return Subjects(self.blocks[k].predictor.places, self.values(k, c), self.level_variance(k))

    def gram_at(self, w: Floats) -> Floats:
        """That of the dense terms, at other weights."""
        return self._columns.gram(w)

    @property
    def edf(self) -> Floats:
        """Of each term."""
        shares, edf = (self.spread * (self.gram @ self.spread)).sum(axis=1), np.empty(len(self.parts))
        edf[self._in_columns] = [shares[part].sum() for part in self._columns.parts]
        edf[self._absorbed] = self._eliminated.edf if self._absorbed else []
        return np.maximum(edf, 0.0)

    @cached_property
    def penalty(self) -> Floats:
        matrix = np.zeros((self._columns.size, self._columns.size))
        for i, (j, part) in enumerate(zip(self._dense, self._columns.parts)):
            block, means = self.blocks[j], self.means(j)
            matrix[part, part] = self._weight * np.outer(means, means) + self._prior(block)
            matrix[part, part] += block.shrinkage * self._columns.own_gram(i, self._w) if block.shrinkage else 0.0
        for surface, part in zip(self.surfaces, self.parts[len(self.blocks) :]):
            matrix[part, part] = (amounts := surface.amounts).T * surface.lams @ amounts
        return matrix

    @property
    def sparse(self) -> Any:
        """The dense terms' columns."""
        return self._columns.sparse

    def _dense_solution(self, moments: Floats) -> Floats:
        from scipy.linalg import block_diag, cho_solve

        free, matrix, blocks = self._free, self.gram + self.penalty, [self.blocks[j] for j in self._dense]
        self._factor = np.linalg.cholesky(matrix if free is None else free.T @ (free.T @ matrix).T).T
        vars(self).pop("spread", None)
        c = cho_solve((self._factor, False), moments if free is None else free.T @ moments, check_finite=False)
        c = c if free is None else free @ c
        if not any(block.term.constraints.shapes for block in blocks):
            return c
        each = [block.term.constraints.conditions(block.basis, *block.turns) for block in blocks]
        surfaces = np.empty((0, len(c) - 1 - sum(block.basis.size for block in blocks)))
        above, equal = (block_diag(np.empty((0, 1)), *(one[i] for one in each), surfaces) for i in (0, 2))
        return least_distance(Conditions(above, np.zeros(len(above)), equal, np.zeros(len(equal))), c, self.spread)[1]

    def _level_lam(self, factor: Block) -> float:
        return self.ridge + min(factor.term.penalty.lam or 0.0 if factor.term.penalty else 0.0, STIFFEST * self._weight)

    def _prior(self, block: Block) -> Floats:
        predictor, term, basis = block[:3]
        if block.is_factor:
            return self._level_lam(block) * (np.eye(basis.size) - 1 / basis.size)
        ridge = self.ridge * block.firmness
        if basis.size == 2 and basis.degree == 1:
            ridge = self.ridge * np.var(
                (predictor.own.spread_out(predictor.x) - basis.ends[0]) / (basis.ends[1] - basis.ends[0])
            )
        dense = Band.joined([steps(basis).times(np.sqrt(ridge)), *term.penalty_rows(basis)]).dense(basis.size)
        largest = np.abs(dense).max(axis=1, keepdims=True, initial=0.0)
        dense *= np.minimum(np.sqrt(STIFFEST * self._weight) / (largest + 1e-100), 1.0)
        return dense.T @ dense


def _is_nested(block: Block, factor: Block) -> bool:
    places, levels, of_level = block.predictor.places, factor.predictor.places, np.empty(factor.basis.size, np.int64)
    if len(block.predictor.x) + block.is_factor > len(of_level):
        return False
    of_level[levels] = places
    return np.array_equal(of_level[levels], places)


def _triangular_inverse(upper: Floats) -> np.ndarray:
    """By halves, in NumPy. SciPy has a BLAS of its own, and the two libraries' threads would wait on each other."""
    if (half := len(upper) // 2) < 32:
        return np.linalg.inv(upper)
    inverse = np.zeros(upper.shape)
    inverse[:half, :half], inverse[half:, half:] = map(_triangular_inverse, (upper[:half, :half], upper[half:, half:]))
    inverse[:half, half:] = -inverse[:half, :half] @ upper[:half, half:] @ inverse[half:, half:]
    return inverse


def _free_coefficients(blocks: list[Block], surfaces: Sequence[Surface]) -> Any:
    """The sparse map to all coefficients from those that cycles, straight ends and surfaces leave free, or None."""
    if not surfaces and not any(block.term.space.period or block.term.space.straightened for block in blocks):
        return None
    from scipy import sparse
    from scipy.linalg import block_diag, null_space

    def free(block: Block) -> Floats:
        space, basis = block.term.space, block.basis
        if space.period:
            return space.periodic(basis)
        ties = space.ties(basis)
        return null_space(ties[0].dense(basis.size)) if ties else np.eye(basis.size)

    return sparse.csr_array(block_diag([[1.0]], *map(free, blocks), *(one.free for one in surfaces)))
