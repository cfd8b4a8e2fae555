"""`estimate`: the only outer loop. It selects knots on finer cells for as long as they ask for them, and solves."""

from typing import NamedTuple

from .._select.selector import Job, Selection, Selector
from .._select.tolerance import Unreachable
from .._solve.solver import solve
from .._solve.system import Solution
from .._spline.curve import Curve

# Rounds of splitting the cells around sharp turns. Each costs a pass and a warm search.
SHARPENINGS = 2


class Estimate(NamedTuple):
    selection: Selection
    solution: Solution
    parameters: float  # The degrees of freedom that it took: coefficients and searched knots.
    draws: list[Curve] | None = None  # From the posterior, where the estimate came with one.


def estimate(job: Job, selector: Selector) -> Estimate:
    summary = job.summary
    while True:
        selection = locate(job, selector)
        solution = solve(summary.rows, selection.model, selection.knots)
        if summary.settle(solution.curve):
            solution = solve(summary.rows, selection.model, selection.knots)
        following = selector.retry(summary, solution)
        if following is None:
            places = len(selection.searched_knots) if selector.search else 0
            return Estimate(selection, solution, solution.edf + places)
        selector = following


def locate(job: Job, selector: Selector) -> Selection:
    summary = job.summary
    if selector.search is None:
        return selector.select(job)
    summary.split_suspects()
    while True:
        try:
            selection = selector.select(job)
        except Unreachable:
            if summary.deepen():
                continue
            raise
        if not ((selection.too_smooth or summary.crowded(len(selection.knots))) and summary.deepen()):
            break
    for _ in range(SHARPENINGS):
        if summary.sharpen(selection.searched_knots):
            selection = selector.select(job._replace(start=selection.knots))
    return selection
