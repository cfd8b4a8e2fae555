"""The engine on one x: a model with one term, on binned rows or on the observations themselves."""

from __future__ import annotations

import operator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from .._base.arrays import Floats
from .._base.cached import cached_property
from .._base.threads import ThreadPool
from .._data.binned import BinnedRows
from .._data.chunk import Chunk
from .._data.predictor import Predictor
from .._data.rows import Rows
from .._model.losses.families import Binomial
from .._model.losses.loss import SQUARED_ERROR, Loss
from .._model.losses.quantile import Quantile
from .._model.term import Term
from .._noise.frequencies import as_trials, is_zero_or_one
from .._noise.model import NoiseModel
from .._noise.partial import Partial, Timeline
from .._noise.response import LossAlong, Response
from .._search.settings import Search, Settings
from .._select.candidates import CLOSE_ROWS
from .._select.default import Default, Freedom
from .._select.fixed import Given
from .._select.job import Job
from .._select.selector import Selection, Selector
from .._solve.overshoot import CALM, Extent
from .._solve.solver import solve
from .._spline.curve import Curve
from .._spline.space import Space
from .design import Banded
from .engine import TURNS, Engine, State, first_state
from .model import Feature, Model

# A quantile stays within y's range at an end that this share of the rows lie on.
ATOM_SHARE = 0.02
# Rows whose loss is added up at once. Their arrays stay in the processor's cache.
CACHED_ROWS = 1 << 15


class Task(NamedTuple):
    """`correlation` is the noise's, where the user gave it."""

    binned: BinnedRows
    term: Term
    loss: Loss
    correlation: float | None
    pool: ThreadPool
    rng: np.random.Generator


class Estimate(NamedTuple):
    selection: Selection
    curve: Curve
    rss: float
    edf: float
    parameters: float  # The degrees of freedom that it took: coefficients and searched knots.
    working: BinnedRows  # The rows as weighted least squares, at the curve.
    asked: Space  # The selection's may have a lower degree, or straight ends.
    loss: LossAlong = LossAlong()
    view: Partial | None = None  # At the curve, where the loss has a say in the noise.
    sample: Chunk | None = None  # Of the observations, where the working rows hold none as they are.
    is_average: bool = False  # Of many curves. The selection is then only the best among them.


def timeline_of(binned: BinnedRows, term: Term, predictor: Predictor) -> Timeline:
    if term.space.period:
        return Timeline(None, binned.earliest(), follows_drift=False)
    return Timeline(predictor) if predictor.exact.all() else Timeline(None, binned.probe)


class OnRows:
    """Least squares and the families, whose equations hold for merged rows and cells as for the observations.

    `last` holds the engine and the state of the last selection that needed them.
    """

    def __init__(self, task: Task) -> None:
        self.task = task
        self.last: tuple[Engine, State] | None = None

    def split_suspects(self) -> None:
        self.task.binned.split_suspects()

    def selected(self, selector: Selector, start: Floats | None = None) -> Selection:
        task, rows = self.task, self.task.binned.rows
        is_plain = task.loss is SQUARED_ERROR and (not selector.reads_noise or rows.y.ndim > 1)
        if is_plain or isinstance(selector, Given):
            return selector.select(Job(rows, task.term, task.pool, task.rng, None, start))
        engine = self._engine(selector)
        self.last = engine, engine.selected(self._first_state(engine.model), start)
        return self.last[1].selections[0]

    def finished(self, selection: Selection) -> Selection:
        if not selection.candidates:
            return selection
        assert self.last is not None
        return self.last[0].finished(self.last[1])[0]

    def solved(self, selection: Selection) -> Estimate:
        """The fit that is reported. It depends on the term and the knots alone."""
        binned, knots = self.task.binned, selection.positions(self.task.binned.rows)
        if self.task.loss is not SQUARED_ERROR:
            binned.settle(None, knots)
            return self._under_the_loss(selection, self._engine(Given(knots)))
        solution = solve(binned.rows, selection.term, knots)
        solution = solve(binned.rows, selection.term, knots) if binned.settle(solution.curve) else solution
        return self._estimate(selection._replace(term=solution.term), solution.curve, solution.edf, solution.rss)

    def at(self, selection: Selection, curve: Curve, edf: float) -> Estimate:
        """With a curve that wasn't solved for."""
        binned = self.task.binned
        if self.task.loss is not SQUARED_ERROR:
            assert self.last is not None
            return self._worked_out(selection, curve, edf, self.last[0].model, None)
        binned.settle(curve)
        return self._estimate(selection, curve, edf, binned.rows.rss(curve(binned.rows.x)))

    @property
    def extent(self) -> Extent:
        survey = self.task.binned.survey
        return Extent(survey.lows[1], survey.highs[1], self.task.loss.link)

    def _data(self) -> tuple[Response, Predictor]:
        binned, loss, rows = self.task.binned, self.task.loss, self.task.binned.rows
        is_weighted = binned.source.has_uneven_weights and not binned.coarse
        if isinstance(loss, Binomial) and is_weighted and is_zero_or_one(rows):
            rows = as_trials(rows)
        return Response.of(rows, loss, binned.probe if binned.coarse else None), Predictor(rows.x, rows.exact)

    def _engine(self, selector: Selector) -> Engine:
        task, binned, (response, predictor) = self.task, self.task.binned, self._data()
        model = Model(response, [Feature(predictor, task.term, selector)], n=binned.n)
        return Engine(model, task.pool, task.rng, timeline_of(binned, task.term, predictor), task.correlation)

    def _first_state(self, model: Model) -> State:
        return first_state(model, self.task.correlation)

    def _start(self, model: Model) -> Floats:
        if self.last is None:
            return self._first_state(model).fitted.eta
        fitted = self.last[1].fitted
        return fitted.design.curve(0, fitted.c)(model.along[0].x)

    def _under_the_loss(self, selection: Selection, engine: Engine) -> Estimate:
        predictor, start, extent = engine.model.along[0], self._start(engine.model), self.extent
        for _ in range(TURNS):  # The guard sees the loss as a parabola, which is poor while the curve is wild.
            fitted, response = engine.solved([selection], start)
            assert isinstance(fitted.design, Banded)
            term, curve = fitted.design.term, fitted.design.curve(0, fitted.c)
            working = (response if fitted.has_top else response.with_prior()).working(fitted.eta)
            guarded = solve(predictor.rows(*working, response.count), term, curve.basis.knots, extent=extent)
            if guarded.term.damping <= term.damping or extent.widened(term.constraints).excursion(curve) <= CALM:
                break
            selection = selection._replace(term=guarded.term)
        if isinstance(response.loss, Quantile) and not term.constraints.fixes_the_level:  # For the right share.
            curve = curve._replace(c=curve.c + response.loss.level(response.y - fitted.eta, response.w))
        return self._worked_out(selection._replace(term=term), curve, guarded.edf, engine.model, response)

    def _worked_out(
        self, selection: Selection, curve: Curve, edf: float, model: Model, fitted_under: Response | None
    ) -> Estimate:
        """With the working rows and the noise at a curve under a loss."""
        binned, predictor, probe = self.task.binned, model.along[0], None
        eta, parameters = predictor.spread_out(curve(predictor.x)), edf + len(selection.knots.searched)
        noise = NoiseModel.estimate(model.response, eta, parameters, [predictor], selection.correlation or 0.0)
        response, loss = noise.response, LossAlong.of(fitted_under or noise.response, predictor, binned.mean_weight)
        rows = predictor.rows(*response.working(response.within_reach(eta)), response.count)
        if not predictor.exact.all():
            on_probe = loss._replace(unit_weight=1.0).on(*binned.probe[:3])
            z, w, _ = on_probe.working(response.within_reach(curve(binned.probe.x)))
            probe = binned.probe._replace(y=z, w=w)
        view = Partial(noise, predictor, eta, timeline=timeline_of(binned, selection.term, predictor))
        result = self._estimate(selection, curve, edf, self._reported(loss, curve))
        return result._replace(working=binned.of(rows, probe), loss=loss, view=view)

    def _reported(self, loss: LossAlong, curve: Curve) -> float:
        return self.task.binned.source.add_up(partial(_reported, loss, curve), operator.add)

    def _estimate(self, selection: Selection, curve: Curve, edf: float, rss: float) -> Estimate:
        places = 0 if selection.p_spline else len(selection.knots.searched)
        return Estimate(selection, curve, rss, edf, edf + places, self.task.binned, self.task.term.space)


class OnObservations(OnRows):
    """An M-estimator, which must see each observation before any are merged. It always starts from its pilot."""

    def __init__(self, task: Task) -> None:
        self.sample = x, y, w = task.binned.sample
        constraints, ends = task.term.constraints, (y.min(), y.max())
        if isinstance(task.loss, Quantile) and not constraints.fixes_the_level and ends[0] < ends[1]:
            is_atom = [np.sum(y == end) > max(ATOM_SHARE * len(y), 2) for end in ends]
            low, high = np.where(is_atom, ends, constraints.bounds).tolist()
            task = task._replace(term=replace(task.term, constraints=constraints._replace(bounds=(low, high))))
        super().__init__(task)
        self.response = Response.of(Rows.of_observations(y, w / task.binned.mean_weight), task.loss)
        self.predictor = Predictor.of(x)

    @cached_property
    def pilot(self) -> State:
        feature = Feature(self.predictor, self.task.term, Given(np.empty(0)))
        return first_state(Model(self.response, [feature], n=self.task.binned.n), self.task.correlation)

    def followed(self) -> State:
        """The default's fit of these rows, whatever curve was asked for."""
        selector = Default(Search("genetic", Settings(), min_points=2), Freedom(True, False, True))
        term = Term(Space(min(3, len(self.predictor.x) - 1), period=self.task.term.space.period))
        feature = Feature(self.predictor, term, selector)

        def engine_for(one: Feature) -> Engine:
            model = Model(self.response, [one], n=self.task.binned.n)
            return Engine(model, self.task.pool, self.task.rng, correlation=0.0)

        engine, state = engine_for(feature), engine_for(pooled := feature.pooled()).selected(self.pilot)
        (selection,) = state.selections
        pools = pooled.predictor.x.searchsorted(selection.knots.searched)
        if selection.term.degree == 0 or (np.diff(pools) <= CLOSE_ROWS).any():  # Pooling would blur a jump.
            state = engine.selected(self.pilot)
        return engine.refitted(state)

    def _data(self) -> tuple[Response, Predictor]:
        return self.response, self.predictor

    def _first_state(self, model: Model) -> State:
        return self.pilot

    def _start(self, model: Model) -> Floats:
        return self.pilot.fitted.eta


def _reported(loss: LossAlong, curve: Curve, chunk: Chunk) -> float:
    """On the scale of weights with a mean of 1."""
    total = 0.0
    for start in range(0, len(chunk.x), CACHED_ROWS):
        x, y, w = Chunk(*(column[start : start + CACHED_ROWS] for column in chunk)).clean()
        response = loss.on(x, y, w)
        total += float(response.w @ response.loss.reported(y, curve(x), response.scale))
    return max(total, 0.0)
