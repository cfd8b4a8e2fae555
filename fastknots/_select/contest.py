"""The default's candidates for one term, each solved under the guard and given the one score."""

from __future__ import annotations

from contextlib import suppress
from math import exp, log
from operator import attrgetter

import numpy as np

from .._base.arrays import Floats
from .._model.knots import Knots
from .._model.term import Term
from .._noise.correlation import Autoregression
from .._solve.constrained import Infeasible
from .._solve.solver import straightened, unguarded
from .job import Job
from .pspline import p_spline
from .score import HOPELESS, Score
from .selector import Candidate

POLYNOMIAL, SEARCHED, NATURAL, P_SPLINE = "polynomial", "searched knots", "straight ends", "P-spline"
BROKEN_LINE, STEPS, FIXED = "broken line", "steps", "fixed knots alone"
# What a kind must gain in score beside the others. A lower degree suits only data with kinks or jumps.
HANDICAPS = {NATURAL: 2.0, P_SPLINE: 3.0, BROKEN_LINE: 15.0, STEPS: 25.0}
# A P-spline is stiffened by this factor for as long as its score falls by that much.
STIFFER, STIFFER_GAIN = 5.0, 4.0
# For each gap that had to be crossed straight. A curve that overshoots in one is seldom right in the others.
CROSSING = 12.0
# Scores closer than this are equal.
TIE = 0.1
_MAX_POWER = log(np.finfo(float).max)


class Contest:
    def __init__(self, job: Job, correlation: float) -> None:
        self.job, self.view, self.candidates = job, job.view, list[Candidate]()
        self.correlation, self.inflation = correlation, job.view.inflation(correlation)
        self.score = Score(job.view, self.inflation)

    @property
    def first(self) -> Candidate:
        """The path's best set."""
        return self.candidates[0]

    @property
    def ranked(self) -> list[Candidate]:
        return sorted(self.candidates, key=attrgetter("score"))

    def enter(self, kind: str, searched: Floats, term: Term, charge: float = 0.0) -> None:
        knots, solution = straightened(self.view.rows, term, Knots(searched), self.view.max_sd)
        kind, (score, end_charge) = (
            kind if len(searched) else FIXED if term.space.fixed else POLYNOMIAL,
            self.score(solution, len(searched)),
        )
        charge += CROSSING * len(knots.crossed)
        self.candidates.append(
            Candidate(kind, score + HANDICAPS.get(kind, 0.0) + charge, knots, solution, self.correlation, end_charge)
        )

    def offer(self, kind: str, searched: Floats, term: Term, charge: float = 0.0) -> None:
        """A curve that can't meet the constraints is no candidate."""
        with suppress(Infeasible):
            self.enter(kind, searched, term, charge)

    def offer_as_the_cause(self, kind: str, searched: Floats, term: Term) -> None:
        """A jump that the others miss looks like correlation. If this curve leaves none, it is scored under none.

        It must then also gain the deviance that the correlation saves the others.
        """
        self.offer(kind, searched, term)
        if self.correlation and self.view.reads_correlation:
            independent = Contest(self.job, 0.0)
            independent.offer(kind, searched, term, -self.view.n * log(1 - self.correlation**2))
            leave_none = (
                one
                for one in independent.candidates
                if not Autoregression.of(self.view.serial(one.solution.curve)).pays
            )
            self.candidates += leave_none

    def offer_p_spline(self) -> None:
        rows, leader, best = self.view.rows, self.ranked[0], None
        ample_edf = leader.solution.edf + len(leader.knots.searched) / 2
        if Autoregression.of(np.sqrt(rows.w) * (rows.y - leader.solution.fitted)).pays:
            ample_edf = np.inf
        system, term = p_spline(self.view, self.job.term, self.inflation, ample_edf)
        with suppress(Infeasible):
            while True:
                solution = unguarded(system, term)
                score = self.score(solution, 0)[0] + self.inflation * HANDICAPS[P_SPLINE]
                if best and not score < best.score - STIFFER_GAIN:
                    break
                best = Candidate(P_SPLINE, score, Knots(fixed=system.basis.knots), solution, self.correlation)
                term = term.stiffer(STIFFER)
                if score > leader.score + HOPELESS and solution.edf < len(rows.x) / 2:  # Or size is its fault.
                    break
        self.candidates += [best] if best else []

    def criteria(self, path: dict[int, float], count: int) -> dict[int, float]:
        """The best score for each count, as a variance. The path's counts bear the charges of its best, at `count`."""
        n, first = self.job.rows.n, self.first.score
        scores = {size: first + n * log(value / path[count]) for size, value in path.items() if value > path[count]}
        for candidate in self.ranked[::-1]:
            size = len(
                candidate.knots.searched if self.job.term.space.adds_knots else candidate.solution.curve.basis.knots
            )
            scores[size] = min(candidate.score, scores.get(size, np.inf))
        each = sorted(scores.items())
        return {size: exp(power) / n if (power := score / self.view.n) < _MAX_POWER else np.inf for size, score in each}
