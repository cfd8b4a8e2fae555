"""Counts whose knots don't come from one path: each is placed and solved on its own."""

from __future__ import annotations

from collections.abc import Callable, Iterable

import numpy as np

from .._data.rows import Rows
from .._model.criteria import GCV, Criterion
from .._solve.solver import solve
from .job import Job
from .selector import Selection

# Places that many knots on some rows, or returns None where they have no room.
Placer = Callable[[Rows, int], Selection | None]


def best_count(job: Job, counts: Iterable[int], place: Placer, criterion: Criterion) -> Selection:
    """Under cross-validation each fold places its own knots."""
    rows, term, results, criteria = job.rows, job.term, {}, {}
    floor = rows.floor(rows.total)
    folds = list(rows.folds(criterion.folds)) if criterion.name == "cv" else []

    def held_out(count: int, train: Rows, test: Rows) -> float:
        if (placed := place(train, count)) is None:
            return np.inf
        return test.rss(solve(train, term.tuned_by(GCV), placed.positions(rows), rows.ends).curve(test.x))

    for count in job.pool.each(list(counts), "counting"):
        if folds:
            criteria[count] = max(sum(held_out(count, *fold) for fold in folds), floor) / rows.n
        elif placed := place(rows, count):
            results[count], fit = placed, solve(rows, term, knots := placed.positions(rows))
            criteria[count] = criterion.value(
                max(fit.rss, floor),
                rows.n,
                fit.edf,
                (len(knots) - len(term.space.fixed)) / term.space.repeats,
                term.space,
            )
    best = min(criteria, key=criteria.__getitem__)
    chosen = results.get(best) or place(rows, best)
    assert chosen is not None
    return chosen._replace(criteria=criteria)
