"""The default: a fixed list of candidates, of which the one with the best score wins."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from .._base.arrays import Floats
from .._model.criteria import PLACE, Criterion
from .._model.term import Term
from .._noise.correlation import Autoregression
from .._search.settings import FEW_KNOTS, Search
from .._solve.solver import straightened, unguarded
from .._solve.system import System
from .constrained import NEARBY, binds, within_constraints
from .contest import BROKEN_LINE, NATURAL, P_SPLINE, POLYNOMIAL, SEARCHED, STEPS, TIE, Contest
from .counts import Counts, bred
from .pspline import compressed
from .score import ACCEPTED_PLACE
from .selector import Job, Selection, Selector

# Straight ends are tried where free ones, and the rows that decide their own fit, are charged this much.
UNSOUND_ENDS = 2.0
# Lower degrees are tried on this few rows, where two knots lie within so many rows, or past a residual of so many sds.
FEW_ROWS, CLOSE_ROWS, JUMP_SDS = 40, 4, 4.0
# Neither is searched again after it has lost a round by this much.
OUT_OF_REACH = 20.0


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

    def select(self, job: Job) -> Selection:
        job, term = job._replace(rows=job.view.search), job.term
        counts = Counts(job, None, self.search.min_points, Criterion("auto"))
        correlation, too_smooth = counts.allow_for_correlation()
        contest, knots = Contest(job, correlation), counts.best()
        contest.enter(SEARCHED, knots, term)
        relatives = counts.near(len(knots), 1) if len(knots) <= FEW_KNOTS else []
        self._offer_other_counts(contest, counts, knots, relatives)
        degrees = range(1, term.degree) if self.freedom.degree and not counts.period else []
        for degree in [*degrees, term.degree] if len(knots) else degrees:
            contest.offer(POLYNOMIAL, np.empty(0), term.on(degree=degree))
        knots_are_read = term.constraints.min_width or term.constraints.has_flat_end
        if self.freedom.penalty and not knots_are_read and 2 <= term.degree < len(job.rows.x) - 1:
            contest.offer_p_spline()
        if not counts.period and len(knots) <= FEW_KNOTS:
            self._offer_other_spaces(contest, counts.criterion, knots)
        ranked = contest.ranked
        if correlation and job.view.reads_correlation and ranked[0].kind == STEPS:
            correlation *= Autoregression.of(job.view.serial(ranked[0].solution.curve)).pays
        return Selection(
            ranked[0].knots,
            ranked[0].solution.term,
            criteria=contest.criteria(counts.criteria, len(knots)),
            correlation=correlation,
            too_smooth=too_smooth,
            candidates=tuple(ranked),
            relatives=tuple(relatives),
        )

    def finished(self, job: Job, selection: Selection) -> Selection:
        """A P-spline becomes a small spline, and searched knots are bred."""
        job, best = job._replace(term=selection.term.plain), selection.candidates[0]
        if best.kind == P_SPLINE:
            return self._as_a_small_spline(job._replace(rows=job.view.real), selection)
        if not len(best.knots.searched):
            return selection
        job = job._replace(rows=job.view.search)
        contest, relatives = Contest(job, selection.correlation or 0.0), selection.relatives
        contest.offer(best.kind, best.knots.searched, job.term)
        # A lower deviance may be bought with a hook at an end. Exact fits tie, and there the bred one is finer.
        contest.offer(best.kind, bred(job, best.knots.searched, relatives, self.search), job.term, -TIE)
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

    def _offer_other_counts(self, contest: Contest, counts: Counts, knots: Floats, relatives: list[Floats]) -> None:
        job, term, min_points = counts.job, counts.job.term, self.search.min_points
        if len(knots) > 1 and relatives:  # The last knot may have bought only a hook at an end.
            contest.offer(SEARCHED, relatives[0], term)
        # Under a link, the parabolas about a tall feature understate what it is worth, so the path may drop it.
        for before in job.incumbent.candidates[:1] if job.incumbent and job.view.has_link else ():
            if before.kind == SEARCHED and (more := len(before.knots.searched) - len(knots)) > 0:
                contest.offer(
                    SEARCHED, before.knots.searched, term, (PLACE - ACCEPTED_PLACE) * more * contest.inflation
                )
        if len(knots) <= FEW_KNOTS and binds(job.rows, term, contest.candidates[0].solution.curve.basis.knots):
            for near in counts.near(len(knots), NEARBY):  # A flat end needs its knots moved for each count.
                moved = within_constraints(job, near, min_points) if term.constraints.has_flat_end else near
                contest.offer(SEARCHED, moved, term)
            contest.offer(SEARCHED, within_constraints(job, contest.ranked[0].knots.searched, min_points), term)

    def _offer_other_spaces(self, contest: Contest, criterion: Criterion, knots: Floats) -> None:
        """Each takes a search of its own, so it is tried only where the searched curve shows a need for it."""
        job, rows, searched, others = contest.job, contest.job.rows, contest.candidates[0], dict[str, Term]()
        if self.freedom.natural and job.term.degree == 3 and len(knots) and searched.end_charge > UNSOUND_ENDS:
            others[NATURAL] = job.term.on(natural=True)
        squares = rows.w * (rows.y - searched.solution.fitted) ** 2
        are_close = (np.diff(np.searchsorted(rows.x, knots)) <= CLOSE_ROWS).any()
        misses_a_jump = squares.max() > JUMP_SDS**2 * (squares.sum() + rows.spread.sum()) / rows.n
        if self.freedom.degree and (are_close or misses_a_jump or len(rows.x) <= FEW_ROWS):
            lower = {BROKEN_LINE: 1, STEPS: 0}
            others |= {kind: job.term.on(degree=degree) for kind, degree in lower.items() if degree < job.term.degree}
        for kind, term in others.items():
            if job.incumbent and job.incumbent.scores.get(kind, 0.0) > OUT_OF_REACH:
                continue
            is_small = term.degree == 0 and len(rows.x) <= FEW_ROWS  # Then a step one row off is a large error.
            # Steps that the user didn't ask for hold two rows at least. One row alone would be a spike.
            min_points = max(self.search.min_points, 2 * (term.degree == 0))
            # A jump that the searched curve missed looks like correlation, so the score alone charges for that.
            plain = criterion._replace(correlation=0.0) if term.degree == 0 else criterion
            if len(found := Counts(job._replace(term=term), None, min_points, plain).best(thorough=is_small)):
                contest.offer(kind, found, term)
