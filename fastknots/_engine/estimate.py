"""`estimate`: the outer loop of a curve in one x. Its cells grow finer for as long as the knots ask for that."""

from __future__ import annotations

import numpy as np

from .._model.losses.loss import MEstimator
from .._select.selector import Selection, Selector
from .._select.tolerance import Unreachable
from .curves import Estimate, OnObservations, OnRows, Task
from .passes import InPasses

# Rounds of splitting the cells around sharp turns. Each costs a pass and a warm search.
SHARPENINGS = 2


def estimate(task: Task, selector: Selector) -> Estimate:
    curves = curves_of(task)
    while True:
        result = curves.solved(curves.finished(located(curves, selector)))
        if (following := selector.retry(result.rss)) is None:
            return result
        selector = following


def curves_of(task: Task) -> OnRows:
    if not isinstance(task.loss, MEstimator):
        return OnRows(task)
    observed = OnObservations(task)
    return observed if len(observed.sample.x) == task.binned.n else InPasses(observed)


def located(curves: OnRows, selector: Selector) -> Selection:
    binned = curves.task.binned
    if selector.search is None:
        return curves.selected(selector)
    curves.split_suspects()
    binned.part_at(np.array(curves.task.term.space.fixed))
    while True:
        try:
            selection = curves.selected(selector)
        except Unreachable:
            if binned.deepen():
                continue
            raise
        if not ((selection.too_smooth or binned.crowded(len(selection.positions(binned.rows)))) and binned.deepen()):
            break
    for _ in range(SHARPENINGS):
        if binned.sharpen(np.repeat(selection.knots.searched, selection.term.space.repeats)):
            selection = curves.selected(selector, selection.knots.searched)
    return selection
