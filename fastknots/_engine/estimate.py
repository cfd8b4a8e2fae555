"""`estimate`: the outer loop of a curve in one x. Its cells grow finer for as long as the knots ask for that."""

from __future__ import annotations

import numpy as np

from .._data.predictor import Predictor
from .._data.rows import Rows
from .._model.losses.loss import MEstimator
from .._noise.response import Response
from .._select.fixed import Given
from .._select.selector import Selection, Selector
from .._select.tolerance import Unreachable
from .curves import Estimate, OnObservations, OnRows, Task
from .model import Feature, Model
from .passes import InPasses
from .pilot import with_its_power

# Rounds of splitting the cells around sharp turns. Each costs a pass and a warm search.
SHARPENINGS = 2
# The observations that Tweedie's power is estimated from.
POWER_ROWS = 20_000


def estimate(task: Task, selector: Selector) -> Estimate:
    curves = curves_of(task)
    while True:
        result = curves.solved(curves.finished(located(curves, selector)))
        if (following := selector.retry(result.rss)) is None:
            return result
        selector = following


def curves_of(task: Task) -> OnRows:
    if task.loss.power:
        return OnRows(task._replace(loss=with_its_power(_on_a_sample(task))))
    if not isinstance(task.loss, MEstimator):
        return OnRows(task)
    observed = OnObservations(task)
    return observed if len(observed.sample.x) == task.binned.n else InPasses(observed)


def _on_a_sample(task: Task) -> Model:
    """Of the observations as they are."""
    sample = task.binned.sample
    x, y, w = (column[:: len(sample.x) // POWER_ROWS + 1] for column in sample)
    x = x if x[0] < x[-1] else np.arange(float(len(x)))  # The few rows at other x were missed.
    response = Response.of(Rows.of_observations(y, w / w.mean()), task.loss)
    return Model(response, [Feature(Predictor.of(x), task.term, Given(np.empty(0)))])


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
