"""The default: a fixed list of candidates, of which the one with the best score wins."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple

import numpy as np

from .._base.arrays import Floats
from .._model.criteria import Criterion
from .._model.knots import Knots
from .._model.losses.loss import MEstimator
from .._search.pooling import pooled
from .._search.settings import FEW_KNOTS, Search
from .._solve.solver import straightened, unguarded
from .._solve.system import System
from . import candidates
from .contest import P_SPLINE, POLYNOMIAL, SEARCHED, TIE, Contest
from .counts import Counts, bred
from .job import Job
from .pspline import compressed
from .selector import Candidate, Selection, Selector

# Knots that breeding has moved by less than this share of the interval beside them give the same curve.
SAME_PLACE = 0.02
# Up to this many knots of a smooth curve, exchanging them gains no accuracy on the path's own sets.
GENTLE_KNOTS = 10
# A draft in which one row has this share in its own fitted value may have followed it, and would hide its noise.
MAX_LEVERAGE = 0.6


class Freedom(NamedTuple):
    """What the user has left open."""

    degree: bool
    natural: bool
    penalty: bool


@dataclass(frozen=True)
class Default(Selector):
    search: Search
    freedom: Freedom
    free_count: ClassVar[bool] = True
    reads_noise: ClassVar[bool] = True

    def keeping(self, rows: int) -> Default:
        """With at least so many rows between two knots."""
        return replace(self, search=replace(self.search, min_points=max(self.search.min_points, rows)))

    def drafted(self, job: Job) -> Selection:
        """The path's best set. On few knots, constraints would leave a misfit that passes for noise."""
        counts = self._counts(job)
        correlation, too_smooth = counts.allow_for_correlation(job.view)
        searched = counts.best(exchange=False, prune=False)
        best = Candidate(SEARCHED, 0.0, counts.crossing(searched), counts.solved(searched), correlation)
        # An M-estimator would never find again what a draft had missed, and a missed jump would pass for noise.
        may_jump = self._may_lower_degree(job) and candidates.may_miss_a_jump(job.view.search, best.solution)
        if may_jump or isinstance(job.view.noise.response.loss, MEstimator) or _follows_a_row(best):
            return self._contested(job, counts, correlation, too_smooth)
        return Selection(Knots(), job.term, too_smooth=too_smooth, counts=counts).among([best])

    def completed(self, job: Job, draft: Selection) -> Selection:
        assert draft.counts is not None
        if draft.criteria:
            return draft
        return self._contested(job, draft.counts, *draft.counts.allow_for_correlation(job.view))

    def select(self, job: Job) -> Selection:
        counts = self._counts(job)
        return self._contested(job, counts, *counts.allow_for_correlation(job.view))

    def finished(self, job: Job, selection: Selection) -> Selection:
        """A P-spline becomes a small spline, and searched knots are bred."""
        job, best = job._replace(term=selection.term.plain), selection.candidates[0]
        if best.kind == P_SPLINE:
            return self._as_a_small_spline(job._replace(rows=job.view.real), selection)
        return self._bred(job._replace(rows=job.view.search), selection) if len(best.knots.searched) else selection

    def _counts(self, job: Job) -> Counts:
        rows = pooled(job.view.search, job.term.space)
        min_points = max(self.search.min_points, job.view.noise.response.loss.fewest_rows)
        return Counts(job._replace(rows=rows), None, min_points, Criterion("auto"))

    def _may_lower_degree(self, job: Job) -> bool:
        return self.freedom.degree and not job.term.space.period

    def _contested(self, job: Job, counts: Counts, correlation: float, too_smooth: bool) -> Selection:
        contest, term = Contest(job, correlation), job.term
        is_rugged = term.space.has_breaks or counts.path.skim(counts.deviances).size > GENTLE_KNOTS
        contest.enter(SEARCHED, searched := counts.best(exchange=is_rugged), term)
        candidates.offer_polynomials(contest, counts, 1 if self._may_lower_degree(job) else term.degree)
        exact = [
            one for one in contest.candidates if one.kind == POLYNOMIAL and job.view.rows.is_exact(one.solution.rss)
        ]
        if not exact:
            self._offer_the_others(contest, counts, searched)
        criteria = contest.criteria(counts.criteria, len(searched))
        ranked = exact[-1:] or contest.ranked  # Beside a polynomial that leaves nothing, scores compare only rounding.
        return Selection(Knots(), term, criteria=criteria, too_smooth=too_smooth, counts=counts).among(ranked)

    def _offer_the_others(self, contest: Contest, counts: Counts, searched: Floats) -> None:
        job, term = contest.job, contest.job.term
        candidates.offer_earlier_knots(contest)
        candidates.offer_other_counts(contest, counts)
        knots_are_read = term.constraints.min_width or term.constraints.has_flat_end
        if self.freedom.penalty and not knots_are_read and 2 <= term.degree < len(job.rows.x) - 1:
            contest.offer_p_spline()
        if self.freedom.natural:
            candidates.offer_straight_ends(contest)
        may_be_jumps = contest.correlation and job.view.reads_correlation and 0 < len(searched) <= FEW_KNOTS
        if self._may_lower_degree(job) and (
            may_be_jumps or candidates.may_break(job.view.search, contest.first.solution, searched)
        ):
            candidates.offer_lower_degrees(contest, counts)

    def _bred(self, job: Job, selection: Selection) -> Selection:
        best, counts = selection.candidates[0], selection.counts
        assert counts is not None
        knots, search = best.knots.searched, replace(self.search, min_points=counts.min_points)
        better = counts.bred(knots, search) if best.kind == SEARCHED else bred(job, knots, search)
        if _are_the_same(knots, better, job.rows.ends):
            return selection._replace(knots=best.knots._replace(searched=better))
        contest = Contest(job, selection.correlation or 0.0)
        contest.offer(best.kind, knots, job.term)
        # A lower deviance may be bought with a hook at an end. Exact fits tie, and there the bred one is finer.
        contest.offer(best.kind, better, job.term, -TIE)
        best = contest.ranked[0] if contest.candidates else best
        return selection._replace(knots=best.knots, term=best.solution.term)

    def _as_a_small_spline(self, job: Job, selection: Selection) -> Selection:
        rows, view, criteria = job.rows, job.view, dict(selection.criteria or {})
        variance = max(view.noise.variance, view.noise.rounding) * view.inflation(selection.correlation or 0.0)
        p_spline = unguarded(System(rows, job.term.space, selection.positions(rows)), selection.term)
        knots, term = compressed(job, p_spline, variance, self.search)
        knots, small = straightened(rows, term, knots, view.max_sd)
        least = criteria.pop(len(p_spline.curve.basis.knots))  # Its score now stands at the small spline's count.
        criteria = dict(sorted((criteria | {len(small.curve.basis.knots): least}).items()))
        return selection._replace(knots=knots, term=term, criteria=criteria, p_spline=(selection.knots, selection.term))


def _are_the_same(knots: Floats, moved: Floats, ends: tuple[float, float]) -> bool:
    gaps = np.diff(np.concatenate([ends[:1], knots, ends[1:]]))
    return bool((np.abs(moved - knots) <= SAME_PLACE * np.minimum(gaps[1:], gaps[:-1])).all())


def _follows_a_row(draft: Candidate) -> bool:
    system = draft.solution.system
    leverages = system.leverages(draft.solution.trial) / np.maximum(system.rows.count, 1.0)
    return len(draft.knots.searched) > 0 and bool(leverages.max() > MAX_LEVERAGE)
