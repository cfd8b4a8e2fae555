"""Rows, a model and `min_points`, packed into the one problem that the search kernels see."""

from typing import Any

import numpy as np

from .._base.arrays import Floats, Ints
from .._base.cached import cached_property
from .._data.rows import Rows
from .._kernels.jit import algebra
from .._kernels.jit.scorer import Scorer
from .._model.term import Term
from .._solve.system import System
from .._spline.space import Space
from .room import reach_of

# The search sees no gap wider than this many times the rest of the range: moments about a far point
# would have no digits left for the others.
WIDEST_GAP = 30.0
# A free count sees none wider than this, since it may cross it straight.
WIDEST_FREE_GAP = 2.0
# Knots closer than this share of the spacing of the rows around them are reported as coincident.
COINCIDENT = 1e-6
# The weight that holds a natural spline's ends straight, beside that of all rows. More costs digits.
STRAIGHTEN = 100.0
# The search sees this many principal components of y's columns. More are slower, and exact for more columns.
COMPONENTS = 16
# Gaps are looked at only if one is wider than this share of the range, among more rows than that.
WIDE_GAP, FEWEST_ROWS = 0.2, 8


class Objective:
    """Knots here are in scaled units; `inward` and `outward` convert them. Scores are RSS / `unit`."""

    def __init__(self, rows: Rows, term: Term, min_points: int, widest: float = WIDEST_GAP) -> None:
        """widest: no gap is seen as wider than this many times the rest of the range."""
        self.rows, self.term, self.min_points = rows, term, min_points
        self.degree = degree = term.degree
        self.n = rows.n
        scored = term.penalty if term.penalty and term.penalty.name in algebra.SCORED else None
        penalty, lam = (scored.name, scored.lam or 0.0) if scored else (None, 0.0)
        self.x = x = _scaled(rows.x, widest)
        natural = term.space.natural and degree == 3  # The scorer can hold only a cubic's ends straight.
        y = _without_polynomial(x, rows, 1 if penalty == "curvature" or natural else degree)
        y, self._unseen = _principal(y, rows.w)
        self.unit = float(rows.w @ (y * y).sum(axis=1))
        self.spread = rows.scatter
        self.floor, self.formula = rows.floor(self.unit), algebra.Formula(degree, penalty, y.shape[1])
        y = y / (np.sqrt(self.unit) or 1.0)

        reach = reach_of(rows, min_points, term.constraints.min_width)
        if reach[0, 0] > len(x):  # The rows have no room for a knot, but they do for a polynomial.
            reach[0, 0] = len(x)
        straighten = natural * STRAIGHTEN * float(rows.w.sum())
        constants = [float(self.unit > 0), lam, self.spread / (self.unit or 1.0), 1 / self.n]
        self.scorer = scorer = Scorer(self.formula, (x, y, rows.w), reach, constants, straighten)
        self.problem, self.tape, self.scores, self.set_lam = scorer.problem, scorer.tape, scorer.scores, scorer.set_lam

    def score(self, knots: Floats) -> float:
        return float(self.scores(knots[None])[0])

    def rss(self, score: Any, count: Any = 0) -> Any:
        """What the principal components leave out is taken for noise, of which each knot absorbs its share."""
        unseen = self._unseen and self._unseen * (1 - count / max(len(self.x) - self.degree - 1, 1))
        return np.maximum(score, 0.0) * self.unit + (self.spread + unseen)

    @cached_property
    def far(self) -> Floats:
        """The two ends of each gap that is seen as narrower than it is."""
        rates = np.diff(self.x) / np.diff(self.rows.x)
        return self.rows.x[np.flatnonzero(rates < rates.max() / 2)[:, None] + np.arange(2)]

    def inward(self, knots: Floats) -> Floats:
        return _carry(knots, self.rows.x, self.x)

    def outward(self, knots: Floats, shares: Floats | None = None) -> Floats:
        """Knots in x's own units. A jump between two rows lies half way, or at that gap's share."""
        p, gap = self.degree, _gap_of(knots, self.x)
        shared = gap[1:] == gap[:-1]
        if p == 0 or shared.any():
            knots, left, right = knots.copy(), self.x[gap - 1], self.x[gap]
            close = (np.diff(knots) < COINCIDENT * (right - left)[1:]) & shared
            if self.formula.penalty != "jump":
                knots = knots[np.maximum.accumulate(np.arange(len(knots)) * np.append(True, ~close)[: len(knots)])]
            if not self.formula.penalty and len(knots) > p:
                for first in np.flatnonzero(gap[p:] == gap[: len(gap) - p]):
                    share = 0.5 if shares is None else shares[gap[first]]
                    knots[first : first + p + 1] = left[first] + share * (right[first] - left[first])
        return _carry(knots, self.x, self.rows.x)


def _gap_of(knots: Floats, x: Floats) -> Ints:
    """The row after each knot."""
    return x[1:-1].searchsorted(knots) + 1


def _carry(knots: Floats, source: Floats, target: Floats) -> Floats:
    """Map knots between two scales of the same rows, so that rounding moves none of them past a row."""
    i = _gap_of(knots, source)
    start, left, right = source[i - 1], target[i - 1], target[i]
    mapped = left + (knots - start) / (source[i] - start) * (right - left)
    inside = np.minimum(np.maximum(mapped, np.nextafter(left, np.inf)), right)
    return np.minimum(inside, np.nextafter(target[-1], -np.inf))


def _scaled(x: Floats, widest: float) -> Floats:
    """x about its median, with a range of 1 and no overwhelming gap."""
    middle, gaps = len(x) // 2, x[1:] - x[:-1]
    x = x - x[middle]
    if gaps.max() > WIDE_GAP * (x[-1] - x[0]) and len(x) > FEWEST_ROWS:
        ordered = np.sort(gaps)
        rest = np.cumsum(ordered)[len(x) // 2 - 1 : -1]
        far = np.flatnonzero(ordered[len(x) // 2 :] > widest * rest)
        if len(far):
            x = np.append(0.0, np.cumsum(np.minimum(gaps, widest * rest[far[0]])))
            x -= x[middle]
    return x / (x[-1] - x[0])


def _principal(y: Floats, w: Floats) -> tuple[Floats, float]:
    """The first components of many columns, and the sum of squares of the others."""
    if y.shape[1] <= COMPONENTS:
        return y, 0.0
    _, sizes, directions = np.linalg.svd(y * np.sqrt(w)[:, None], full_matrices=False)
    return y @ directions[:COMPONENTS].T, float((sizes[COMPONENTS:] ** 2).sum())


def _without_polynomial(x: Floats, rows: Rows, degree: int) -> Floats:
    """What the least-squares polynomial leaves of y, (m, columns). Scores are differences of its sums."""
    system = System(Rows(x, *rows[1:]), Space(degree), np.empty(0))
    return system.misses(system.trial().c)
