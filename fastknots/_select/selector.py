"""What every way of deciding on knots has in common."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np

from .._base.arrays import Floats
from .._data.predictor import Predictor
from .._data.rows import Rows
from .._model.knots import Knots
from .._model.term import Term
from .._search.settings import Search
from .._solve.solver import positions
from .._solve.system import Solution
from .._spline.space import Space
from .counts import Counts
from .job import Job


class Candidate(NamedTuple):
    """A curve that the default weighed."""

    kind: str
    score: float
    knots: Knots
    solution: Solution
    correlation: float  # The noise's, as its score took it.
    end_charge: float = 0.0  # The part of the score that is for its ends, and for rows that decide their own fit.

    @property
    def is_a_line(self) -> bool:
        return self.solution.system.basis.size == 2 and self.solution.term.degree == 1


class Alternative(NamedTuple):
    """What an average or a posterior needs of a candidate."""

    kind: str
    score: float
    end_charge: float
    knots: Knots
    term: Term


class Selection(NamedTuple):
    knots: Knots
    term: Term  # With whatever was settled along with the knots.
    added: Floats = np.empty(0)  # Those of the knots that lie at extrema.
    criteria: dict[int, float] | None = None
    correlation: float | None = None  # Where it was settled along with the count.
    too_smooth: bool = False  # The residuals still hold signal.
    candidates: tuple[Candidate, ...] = ()  # The best comes first.
    counts: Counts | None = None  # The path that the default's searched knots came from.
    p_spline: tuple[Knots, Term] | None = None  # Where the knots were searched to follow one.
    weighed: tuple[Alternative, ...] = ()  # The candidates, once their solutions have been let go.

    @property
    def scores(self) -> dict[str, float]:
        """The best score of each kind of candidate, over the winner's."""
        best = {candidate.kind: candidate.score - self.candidates[0].score for candidate in self.candidates[::-1]}
        return dict(sorted(best.items(), key=lambda pair: pair[1]))

    def among(self, ranked: list[Candidate]) -> Selection:
        """With the first of these as its curve."""
        best = ranked[0]
        return self._replace(
            knots=best.knots, term=best.solution.term, correlation=best.correlation, candidates=tuple(ranked)
        )

    def slim(self) -> Selection:
        """Without what only a selector needs."""
        each = (
            Alternative(one.kind, one.score, one.end_charge, one.knots, one.solution.term) for one in self.candidates
        )
        return self._replace(candidates=(), counts=None, weighed=self.weighed or tuple(each))

    def term_among_others(self, asked: Space) -> Term:
        """That of the other curves which the data might have given. Breaks that were found stay breaks."""
        has_breaks = self.term.space.has_breaks and len(self.knots.searched) > 0
        return Term(asked._replace(degree=self.term.degree) if has_breaks else asked, None, self.term.constraints)

    def positions(self, rows: Rows | Predictor) -> Floats:
        return positions(rows, self.term, self.knots)


class Selector(ABC):
    search: Search | None  # None where the knots' places are not searched.
    free_count: ClassVar[bool] = False  # The data decide how many knots are searched.
    reads_noise: ClassVar[bool] = False  # It needs the job's `partial`, even under least squares.

    @abstractmethod
    def select(self, job: Job) -> Selection: ...

    def drafted(self, job: Job) -> Selection:
        """A selection that is good enough to estimate the noise by."""
        return self.select(job)

    def completed(self, job: Job, draft: Selection) -> Selection:
        """The selection itself, on nearly the rows that gave the draft."""
        return draft

    def finished(self, job: Job, selection: Selection) -> Selection:
        """The steps that are worth taking only for the last selection."""
        return selection

    def retry(self, rss: float) -> Selector | None:
        """The selector to try next, where the fit on true residuals misses what the cells promised."""
        return None
