"""The default: a fixed list of candidates, of which the one with the best score wins."""

from __future__ import annotations

from dataclasses import dataclass, replace
from math import log
from typing import ClassVar, NamedTuple

import numpy as np

from .._base.arrays import Floats
from .._data.rows import Rows
from .._model.criteria import PLACE, Criterion
from .._model.knots import Knots
from .._model.losses.loss import MEstimator
from .._model.term import UNCONSTRAINED
from .._search.pooling import pooled
from .._search.settings import FEW_KNOTS, Search
from .._solve.solver import straightened, unguarded
from .._solve.system import System
from .._spline.space import Space
from .constrained import NEARBY, binds, within_constraints
from .contest import BROKEN_LINE, NATURAL, P_SPLINE, POLYNOMIAL, SEARCHED, STEPS, TIE, Contest
from .counts import Counts, bred
from .job import Job
from .pspline import compressed
from .score import ACCEPTED_PLACE, HOPELESS
from .selector import Selection, Selector

# Straight ends are tried where free ones, and the rows that decide their own fit, are charged this much.
UNSOUND_ENDS = 2.0
# Lower degrees are tried on this few rows, and past a squared residual that exceeds chance's largest by so many variances.
FEW_ROWS, JUMP_VARIANCES = 40, 6.0
# So they are where two knots lie within this many rows, if a broken line on the knots leaves at most that many times the RSS.
CLOSE_ROWS, BROKEN_RSS = 4, 1.25
# Knots that breeding has moved by less than this share of the interval beside them give the same curve.
SAME_PLACE = 0.02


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

    def drafted(self, job: Job) -> Selection:
        """The searched knots, or a polynomial. On few knots, constraints would leave a misfit that passes for noise."""
        if isinstance(job.view.noise.response.loss, MEstimator):  # It would never find again what a draft had missed.
            return self.select(job)
        free = replace(job.term, constraints=UNCONSTRAINED)
        return self._opened(job._replace(term=free), self._counts(job), is_draft=True)[1]

    def completed(self, job: Job, draft: Selection) -> Selection:
        assert draft.counts is not None
        return draft if draft.criteria else self._contested(job, draft.counts)

    def select(self, job: Job) -> Selection:
        return self._contested(job, self._counts(job))

    def _contested(self, job: Job, counts: Counts) -> Selection:
        contest, draft = self._opened(job, counts)
        term, knots = job.term, contest.candidates[0].knots.searched
        self._offer_other_counts(contest, counts, knots)
        knots_are_read = term.constraints.min_width or term.constraints.has_flat_end
        if self.freedom.penalty and not knots_are_read and 2 <= term.degree < len(job.rows.x) - 1:
            contest.offer_p_spline()
        if not counts.period and len(knots) <= FEW_KNOTS:
            self._offer_other_spaces(contest, counts, knots)
        return draft.among(contest.ranked)._replace(criteria=contest.criteria(counts.criteria, len(knots)))

    def finished(self, job: Job, selection: Selection) -> Selection:
        """A P-spline becomes a small spline, and searched knots are bred."""
        job, best, counts = job._replace(term=selection.term.plain), selection.candidates[0], selection.counts
        if best.kind == P_SPLINE:
            return self._as_a_small_spline(job._replace(rows=job.view.real), selection)
        if not len(knots := best.knots.searched):
            return selection
        assert counts is not None
        search = replace(self.search, min_points=counts.min_points)
        better = (
            counts.bred(knots, search)
            if best.kind == SEARCHED
            else bred(job._replace(rows=job.view.search), knots, search)
        )
        gaps = np.diff(np.concatenate([job.rows.x[:1], knots, job.rows.x[-1:]]))
        if (np.abs(better - knots) <= SAME_PLACE * np.minimum(gaps[1:], gaps[:-1])).all():
            return selection._replace(knots=best.knots._replace(searched=better))
        contest = Contest(job, selection.correlation or 0.0)
        contest.offer(best.kind, knots, job.term)
        # A lower deviance may be bought with a hook at an end. Exact fits tie, and there the bred one is finer.
        contest.offer(best.kind, better, job.term, -TIE)
        best = contest.ranked[0] if contest.candidates else best
        return selection._replace(knots=best.knots, term=best.solution.term)

    def _counts(self, job: Job) -> Counts:
        rows = pooled(job.view.search, job.term.space)
        min_points = max(self.search.min_points, job.view.noise.response.loss.fewest_rows)
        return Counts(job._replace(rows=rows), None, min_points, Criterion("auto"))

    def _opened(self, job: Job, counts: Counts, is_draft: bool = False) -> tuple[Contest, Selection]:
        """The contest with its first candidates: the path's best set, and polynomials."""
        correlation, too_smooth = counts.allow_for_correlation(job.view)
        contest = Contest(job, correlation)
        contest.enter(SEARCHED, knots := counts.best(job.term.degree <= 1 and not is_draft, not is_draft), job.term)
        lowest = 1 if self.freedom.degree and not counts.period else job.term.degree
        for degree in range(job.term.degree - (not len(knots)), lowest - 1, -1):
            contest.offer(POLYNOMIAL, np.empty(0), job.term.on(degree=degree))
            if contest.candidates[-1].score > contest.ranked[0].score + HOPELESS:
                break
        return contest, Selection(
            Knots(), job.term, correlation=correlation, too_smooth=too_smooth, counts=counts
        ).among(contest.ranked)

    def _as_a_small_spline(self, job: Job, selection: Selection) -> Selection:
        rows, view, criteria = job.rows, job.view, dict(selection.criteria or {})
        variance = max(view.noise.variance, view.noise.rounding) * view.inflation(selection.correlation or 0.0)
        p_spline = unguarded(System(rows, job.term.space, selection.positions(rows)), selection.term)
        knots, term = compressed(job, p_spline, variance, self.search)
        knots, small = straightened(rows, term, knots, view.max_sd)
        least = criteria.pop(len(p_spline.curve.basis.knots))  # Its score now stands at the small spline's count.
        criteria = dict(sorted((criteria | {len(small.curve.basis.knots): least}).items()))
        return selection._replace(knots=knots, term=term, criteria=criteria, p_spline=(selection.knots, selection.term))

    def _offer_other_counts(self, contest: Contest, counts: Counts, knots: Floats) -> None:
        job, term, min_points = counts.job, counts.job.term, counts.min_points
        # Under a link, the parabolas about a tall feature understate what it is worth, so the path may drop it.
        if contest.view.has_link and (before := contest.job.start) is not None and len(before) > len(knots):
            contest.offer(
                SEARCHED, before, term, (PLACE - ACCEPTED_PLACE) * (len(before) - len(knots)) * contest.inflation
            )
        if len(knots) > FEW_KNOTS:
            return
        if len(knots) > 1:  # The last knot may have bought only a hook at an end.
            for fewer in counts.near(len(knots) - 1, 0, exchange=False):
                contest.offer(SEARCHED, fewer, term)
        if binds(job.rows, term, contest.candidates[0].solution.curve.basis.knots):
            for near in counts.near(len(knots), NEARBY, exchange=False):  # A flat end needs its knots moved each time.
                moved = within_constraints(job, near, min_points) if term.constraints.has_flat_end else near
                contest.offer(SEARCHED, moved, term)
            contest.offer(SEARCHED, within_constraints(job, contest.ranked[0].knots.searched, min_points), term)

    def _offer_other_spaces(self, contest: Contest, counts: Counts, knots: Floats) -> None:
        """A lower degree takes a search of its own, so it is tried only where the searched curve shows a need for it."""
        job, searched = counts.job, contest.candidates[0]
        if self.freedom.natural and job.term.degree == 3 and len(knots) and searched.end_charge > UNSOUND_ENDS:
            contest.offer(NATURAL, knots, job.term.on(natural=True))
        if not (self.freedom.degree and _may_break(contest.view.search, knots, searched.solution.fitted)):
            return
        for kind, degree in {BROKEN_LINE: 1, STEPS: 0}.items():
            # Steps that the user didn't ask for hold two rows at least. One row alone would be a spike.
            term, min_points = job.term.on(degree=degree), max(counts.min_points, 2 * (degree == 0))
            lower = (
                Counts(job._replace(term=term), None, min_points, counts.criterion)
                if degree < job.term.degree
                else None
            )
            if lower and len(found := lower.best(exchange=False)):
                contest.offer(kind, found, term)


def _may_break(rows: Rows, knots: Floats, fitted: Floats) -> bool:
    """Whether a curve with these knots may stand for one with kinks or jumps."""
    squares, cuts = rows.w * (rows.y - fitted) ** 2, rows.x.searchsorted(knots)
    rss = squares.sum() + rows.scatter
    if len(rows.x) <= FEW_ROWS or squares.max() > (2 * log(len(rows.x)) + JUMP_VARIANCES) * rss / rows.n:
        return True
    are_close = (cuts[1:] - cuts[:-1] <= CLOSE_ROWS).any()
    return bool(are_close and System(rows, Space(1), knots).least_rss < BROKEN_RSS * rss)
