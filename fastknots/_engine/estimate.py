"""`estimate`: the only outer loop. It selects knots on finer cells for as long as they ask for them, and solves."""

from typing import NamedTuple

from .._data.summary import Summary
from .._model.losses.loss import Family, Influence
from .._select.selector import Job, Selection, Selector
from .._select.tolerance import Unreachable
from .._solve.system import Solution
from .._spline.curve import Curve
from .families import Scoring
from .influence import Newton
from .weighing import Weighing

# Rounds of splitting the cells around sharp turns. Each costs a pass and a warm search.
SHARPENINGS = 2


class Estimate(NamedTuple):
    selection: Selection
    solution: Solution
    parameters: float  # The degrees of freedom that it took: coefficients and searched knots.
    working: Summary  # The rows as weighted least squares, at the curve.
    draws: list[Curve] | None = None  # From the posterior, where the estimate came with one.
    seam: float = 0.0  # A cycle's draws are open curves, and its period starts here on them.


def estimate(job: Job, selector: Selector) -> Estimate:
    summary, weighing = job.summary, weighing_of(job)
    while True:
        selection = locate(job, selector, weighing)
        solution = weighing.solve(selection.model, selection.knots)
        following = selector.retry(summary, solution)
        if following is None:
            places = len(selection.searched_knots) if selector.search else 0
            return Estimate(selection, solution, solution.edf + places, weighing.working)
        selector = following


def weighing_of(job: Job) -> Weighing:
    loss = job.model.loss
    if isinstance(loss, Family):
        return Scoring(job, loss)
    return Newton(job, loss) if isinstance(loss, Influence) else Weighing(job)


def locate(job: Job, selector: Selector, weighing: Weighing) -> Selection:
    summary = job.summary
    if selector.search is None:
        return weighing.select(job, selector)
    summary.split_suspects()
    while True:
        try:
            selection = weighing.select(job, selector)
        except Unreachable:
            if summary.deepen():
                continue
            raise
        if not ((selection.too_smooth or summary.crowded(len(selection.knots))) and summary.deepen()):
            break
    for _ in range(SHARPENINGS):
        if summary.sharpen(selection.searched_knots):
            selection = weighing.select(job._replace(start=selection.knots), selector)
    return selection
