"""The count chooser for knots that don't come from one `Path`: each count is placed and solved on its own."""

from collections.abc import Callable, Iterable

import numpy as np

from .._data.rows import Rows
from .._model.criteria import GCV, Criterion
from .._solve.noise import rss_of
from .._solve.solver import solve
from .selector import Job, Selection

# Places that many knots on some rows, or returns None where they have no room.
Placer = Callable[[Rows, int], Selection | None]


def best_count(job: Job, counts: Iterable[int], place: Placer, criterion: Criterion) -> Selection:
    """Under cross-validation each fold places its own knots."""
    rows, model, results, criteria = job.summary.rows, job.model, {}, {}
    floor = rows.floor(rows.total())
    folds = list(rows.folds(criterion.folds)) if criterion.name == "cv" else []

    def held_out(count: int, train: Rows, test: Rows) -> float:
        placed = place(train, count)
        return rss_of(test, solve(train, model.tuned_by(GCV), placed.knots, rows.ends).curve) if placed else np.inf

    for count in job.crew.each(list(counts), "counting"):
        if folds:
            criteria[count] = max(sum(held_out(count, *fold) for fold in folds), floor) / rows.n
        elif placed := place(rows, count):
            results[count], fit = placed, solve(rows, model, placed.knots)
            criteria[count] = criterion.value(max(fit.rss, floor), rows.n, fit.edf, len(placed.knots), model.degree + 1)
    best = min(criteria, key=criteria.__getitem__)
    chosen = results.get(best) or place(rows, best)
    assert chosen is not None
    return chosen._replace(criteria=criteria)
