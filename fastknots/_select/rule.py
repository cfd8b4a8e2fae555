"""Knots placed by rule."""

from dataclasses import dataclass

import numpy as np

from .._base.arrays import Floats
from .._data.rows import Rows
from .._model.criteria import Criterion
from .._model.knots import Knots
from .._search import rules
from .._solve.solver import solve
from .compare import best_count
from .job import Job
from .selector import Selection, Selector


@dataclass(frozen=True)
class Rule(Selector):
    method: str
    counts: int | range | None
    criterion: Criterion
    distinct: Floats  # The distinct x, or a sample of them.
    search: None = None

    def select(self, job: Job) -> Selection:
        rows, term, distinct = job.rows, job.term, self.distinct

        def place(part: Rows, count: int) -> Selection:
            if self.method != "uniform":
                knots = rules.quantile(distinct, count)
            elif term.space.period:
                knots = (np.arange(count) + 0.5) / max(count, 1) * term.space.period
            else:
                knots = rules.uniform(rows.ends, count)
            if self.method != "extrema":
                return Selection(Knots(fixed=knots), term)
            added = rules.extrema(solve(part, term, knots, rows.ends).curve)
            return Selection(Knots(fixed=np.append(knots, added)), term, added)

        if isinstance(self.counts, range):
            return best_count(job, self.counts, place, self.criterion)
        return place(rows, rules.default_count(len(distinct)) if self.counts is None else self.counts)
