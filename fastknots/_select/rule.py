"""Knots placed by rule."""

from dataclasses import dataclass

import numpy as np

from .._data.rows import Rows
from .._model.criteria import Criterion
from .._search import rules
from .._solve.solver import solve
from .compare import best_count
from .selector import Job, Selection, Selector


@dataclass(frozen=True)
class Rule(Selector):
    method: str
    counts: int | range | None
    criterion: Criterion
    search: None = None

    def select(self, job: Job) -> Selection:
        rows, model = job.summary.rows, job.model
        distinct = rows.x if self.method == "uniform" else job.summary.distinct()

        def place(part: Rows, count: int) -> Selection:
            if self.method != "uniform":
                knots = rules.quantile(distinct, count)
            elif model.space.period:
                knots = (np.arange(count) + 0.5) / max(count, 1) * model.space.period
            else:
                knots = rules.uniform(rows.ends, count)
            if self.method != "extrema":
                return Selection(knots, model)
            added = rules.extrema(solve(part, model, knots, rows.ends).curve)
            return Selection(np.sort(np.append(knots, added)), model, added)

        if isinstance(self.counts, range):
            return best_count(job, self.counts, place, self.criterion)
        return place(rows, rules.default_count(len(distinct)) if self.counts is None else self.counts)
