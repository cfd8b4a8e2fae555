"""Rows, a model and `min_points`, packed into the one problem that the search kernels see."""

from typing import Any

import numpy as np

from .._base.arrays import Floats, writable
from .._base.cached import cached_property
from .._data.rows import MAX_COVARIATES, Rows
from .._kernels.jit import algebra
from .._kernels.jit.scorer import Scorer
from .._kernels.places import carry, detrend
from .._model.term import Term
from .room import fewest_rows, reach_of

# The search sees no gap wider than this many times the rest of the range: moments about a far point
# would have no digits left for the others.
WIDEST_GAP = 30.0
# A free count sees none wider than this, since it may cross it straight.
WIDEST_FREE_GAP = 2.0
# The weight that holds a natural spline's ends straight, beside that of all rows. More costs digits.
STRAIGHTEN = 100.0
# The search sees this many principal components of y's columns. More are slower, and exact for more columns.
COMPONENTS = 16
# Gaps are looked at only if one is wider than this share of the range, among more rows than that.
WIDE_GAP, FEWEST_ROWS = 0.2, 8
_HALF_WAY = _NONE = np.empty(0)


class Objective:
    """Knots here are in scaled units; `inward` and `outward` convert them. Scores are RSS / `unit`."""

    def __init__(self, rows: Rows, term: Term, min_points: int, widest: float = WIDEST_GAP) -> None:
        """widest: no gap is seen as wider than this many times the rest of the range."""
        self.rows, self.term, self.min_points = rows, term, min_points
        self.degree = degree = term.degree
        self.n = rows.n
        scored = term.penalty if term.penalty and term.penalty.name in algebra.SCORED else None
        penalty, lam = (scored.name, scored.lam or 0.0) if scored else (None, 0.0)
        self._outer, w = writable(rows.x), writable(rows.w)
        self.x, self.is_narrowed = _scaled(rows.x, widest)
        x = self.x
        natural = term.space.natural and degree == 3  # The scorer can hold only a cubic's ends straight.
        # Scores are differences of y's sums, so they keep more digits without what no knot is needed for.
        y = detrend(x, writable(rows.columns), w, trend := 1 if penalty == "curvature" or natural else degree)
        self.spread, self._unseen, self.series = rows.scatter, 0.0, 1
        if (covariates := None if penalty else rows.covariates) is None:
            y, self._unseen = _principal(y, w)
            self.unit, self.series = float(np.vdot(w[:, None] * y, y)), y.shape[1]
            y = y / (self.unit**0.5 or 1.0)
        else:
            y, self.unit = _orthonormal(np.hstack([detrend(x, covariates.means, w, trend), y]), w, covariates.within)
            self.spread = max(self.spread - covariates.within[-1, -1], 0.0)
        self.floor = rows.floor(self.unit)
        self.formula = algebra.Formula(degree, penalty, y.shape[1], covariates is not None)

        reach = reach_of(rows, fewest_rows(term.space, min_points), term.constraints.min_width)
        if reach[0, 0] > len(x):  # The rows have no room for a knot, but they do for a polynomial.
            reach[0, 0] = len(x)
        straighten = STRAIGHTEN * float(w.sum()) if natural else 0.0
        constants = [float(self.unit > 0), lam, self.spread / (self.unit or 1.0), 1 / self.n]
        self.scorer = scorer = Scorer(self.formula, (x, y, w), reach, constants, straighten)
        self.fixed = self.inward(np.array(term.space.fixed)) if term.space.fixed else _NONE
        if term.space.adds_knots:
            scorer.cross(self.fixed, term.space.jumps)
        self.problem, self.tape, self.scores, self.set_lam = scorer.problem, scorer.tape, scorer.scores, scorer.set_lam

    def score(self, knots: Floats) -> float:
        return float(self.scores(knots[None])[0])

    def rss(self, score: Any, count: Any = 0) -> Any:
        """What the principal components leave out is taken for noise, of which each knot absorbs its share."""
        unseen = self._unseen and self._unseen * (1 - count / max(len(self.x) - self.degree - 1, 1))
        return np.maximum(score, 0.0) * (self.unit or 1e-300) + (self.spread + unseen)

    @cached_property
    def far(self) -> Floats:
        """The two ends of each gap that is seen as narrower than it is."""
        if not self.is_narrowed:
            return np.empty((0, 2))
        rates = np.diff(self.x) / np.diff(self.rows.x)
        return self.rows.x[np.flatnonzero(rates < rates.max() / 2)[:, None] + np.arange(2)]

    def inward(self, knots: Floats) -> Floats:
        return carry(writable(knots), self._outer, self.x, False, 0, _HALF_WAY)

    def outward(self, knots: Floats, shares: Floats = _HALF_WAY) -> Floats:
        """Knots in x's own units. A jump between two rows lies half way, or at that gap's share."""
        penalty = self.formula.penalty
        jump = 1 if self.term.space.jumps else 0 if penalty else self.degree + 1
        return carry(writable(knots), self.x, self._outer, penalty != "jump", jump, shares)


def _scaled(x: Floats, widest: float) -> tuple[Floats, bool]:
    """x about its median, with a range of 1 and no overwhelming gap. Also whether it had one."""
    middle, gaps, far = len(x) // 2, x[1:] - x[:-1], np.empty(0, int)
    x = x - x[middle]
    if gaps.max() > WIDE_GAP * (x[-1] - x[0]) and len(x) > FEWEST_ROWS:
        ordered = np.sort(gaps)
        rest = np.cumsum(ordered)[len(x) // 2 - 1 : -1]
        far = np.flatnonzero(ordered[len(x) // 2 :] > widest * rest)
        if len(far):
            x = np.append(0.0, np.cumsum(np.minimum(gaps, widest * rest[far[0]])))
            x -= x[middle]
    return x / (x[-1] - x[0]), len(far) > 0


def _orthonormal(columns: Floats, w: Floats, within: Floats) -> tuple[Floats, float]:
    """Covariates and then y, made orthonormal over the observations. Also what the covariates leave of y's squares.

    They are padded with zeros, so that few formulas serve any number of them.
    """
    products = columns.T * w @ columns + within
    sizes, directions = np.linalg.eigh(products[:-1, :-1])
    directions = directions * np.where(
        sizes > algebra.MIN_COVARIATE * sizes.max(), np.maximum(sizes, 1e-300) ** -0.5, 0.0
    )
    along, covariates = products[-1, :-1] @ directions, columns[:, :-1] @ directions
    unit = max(float(products[-1, -1] - along @ along), 0.0)
    padding = np.zeros((len(w), -len(sizes) % (MAX_COVARIATES // 2)))
    return np.column_stack([covariates, padding, (columns[:, -1] - covariates @ along) / (unit**0.5 or np.inf)]), unit


def _principal(y: Floats, w: Floats) -> tuple[Floats, float]:
    """The first components of many columns, and the sum of squares of the others."""
    if y.shape[1] <= COMPONENTS:
        return y, 0.0
    _, sizes, directions = np.linalg.svd(y * np.sqrt(w)[:, None], full_matrices=False)
    return y @ directions[:COMPONENTS].T, float((sizes[COMPONENTS:] ** 2).sum())
