"""A model of several terms: its rows, its time, its screening and shrinkage around the engine, and its result."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._base.arrays import Floats, Ints
from .._base.threads import ThreadPool
from .._data.predictor import Predictor
from .._data.rows import Rows
from .._kernels.charges import COEFFICIENT, size_charge
from .._model.losses.families import Binomial
from .._model.losses.loss import SQUARED_ERROR, Loss
from .._model.losses.quantile import Quantile
from .._noise.correlation import lag_one
from .._noise.frequencies import as_trials, is_zero_or_one
from .._noise.model import NoiseModel
from .._noise.partial import Timeline
from .._noise.response import Response
from .._select.selector import Selection
from .._solve.joint import Joint
from .._spline.curve import Curve
from .design import Fitted
from .engine import Engine, State, first_state
from .model import Feature, Model
from .shrinkage import shrinkages

# With more coefficients in the pilot than this share of the rows, the features are screened as lines first.
CROWDED = 0.5
# A term that is studied is searched on up to so many distinct x as they are. More are pooled, as the others' are.
MAX_STUDIED_ROWS = 1 << 17


class FittedTerm(NamedTuple):
    curve: Curve
    selection: Selection
    edf: float


class Whole(NamedTuple):
    """The model before any term was shrunk or left out. `places` has each of its terms' among all `features`."""

    model: Model
    features: list[Feature]
    places: list[int]
    selections: list[Selection]
    eta: Floats
    noise: NoiseModel
    parameters: float
    timeline: Timeline | None


class Sum(NamedTuple):
    """A fitted additive model on the link's scale. A feature that was left out has no term.

    `scale` is an M-estimator's at each row.
    """

    intercept: float
    terms: list[FittedTerm | None]
    whole: Whole
    loss: Loss
    scale: Floats


def fitted_sum(
    features: list[Feature],
    times: list[Predictor],
    y: Floats,
    w: Floats,
    loss: Loss,
    correlation: float | None,
    pool: ThreadPool,
    seed: int,
) -> Sum:
    """times: the columns that could be time. w has a mean of 1."""
    order, rows, place = _canonical([feature.predictor for feature in features], y, w, loss)
    features = [feature._replace(predictor=feature.predictor.take(order)) for feature in features]
    kept = _screened(features, rows)
    pooled = [one if _is_kept_whole(one) else one._replace(predictor=one.predictor.pooled()) for one in kept.values()]
    model = Model(Response.of(rows, loss), pooled, is_joint=True)
    state = first_state(model, correlation)
    timeline = _timeline([time.take(order) for time in times], features, state) if times and correlation != 0 else None
    engine = Engine(model, pool, np.random.default_rng(seed), timeline, correlation)
    state = engine.refitted(engine.selected(state))
    slim, parameters = [selection.slim() for selection in state.selections], state.parameters
    whole = Whole(model, features, list(kept), slim, state.fitted.eta, state.noise, parameters, timeline)
    engine, state, staying = _shrunk(engine, state)
    selections, places = engine.finished(state), np.array(list(kept), int)[staying].tolist()
    exact = [one._replace(predictor=features[j].predictor) for one, j in zip(engine.model.features, places)]
    fitted, response = replace(engine, model=engine.model._replace(features=exact)).solved(selections, state.fitted.eta)
    intercept = float(fitted.c[0])
    if isinstance(loss, Quantile):
        intercept += loss.level(response.y - fitted.eta, response.w)  # For the right share.
    terms = dict(zip(places, _fitted_terms(fitted, selections, response)))
    scale = np.broadcast_to(response.scale, len(order))[place]
    return Sum(intercept, list(map(terms.get, range(len(features)))), whole, response.loss, scale)


def _is_kept_whole(feature: Feature) -> bool:
    return feature.is_factor or (feature.is_studied and len(feature.predictor.x) <= MAX_STUDIED_ROWS)


def _timeline(times: list[Predictor], features: list[Feature], pilot: State) -> Timeline:
    """Along the column in which the pilot's residuals are most alike."""
    residuals, follows_drift = (
        pilot.noise.standardised(pilot.fitted.eta),
        not any(one.term.space.period for one in features),
    )
    return max((Timeline(time, None, follows_drift) for time in times), key=lambda one: lag_one(one.pooled(residuals)))


def _shrunk(engine: Engine, state: State) -> tuple[Engine, State, list[int]]:
    """With each term's shrinkage, and only the terms that stay. Also which those are."""
    features, amounts = engine.model.features, _shrinkages(engine, state)
    staying = [j for j in range(len(features)) if amounts.get(j, 0.0) < np.inf]
    features = [features[j]._replace(shrinkage=amounts.get(j, 0.0)) for j in staying]
    engine = replace(engine, model=engine.model._replace(features=features))
    return engine, engine.refitted(state._replace(selections=[state.selections[j] for j in staying])), staying


def _fitted_terms(fitted: Fitted, selections: list[Selection], response: Response) -> list[FittedTerm]:
    joint = fitted.design
    if response.loss is not SQUARED_ERROR:  # For the edf at the expected curvature.
        joint.solve(response.working(response.within_reach(fitted.eta)))
    return [FittedTerm(joint.curve(j, fitted.c), selections[j], float(edf)) for j, edf in enumerate(joint.edf)]


def _canonical(predictors: list[Predictor], y: Floats, w: Floats, loss: Loss) -> tuple[Ints, Rows, Ints]:
    """The rows in an order that the given one has no say in, and in which ties are in none. Also each row's place.

    A table of frequencies gets a row for each of its cells.
    """
    key, ones = np.zeros(len(y), np.uint64), np.ones(len(y))
    for predictor in predictors:
        key = (key + predictor.spread_out(np.arange(len(predictor.x), dtype=np.uint64))) * np.uint64(0x9E3779B97F4A7C15)
    if isinstance(loss, Binomial) and np.ptp(w) > 0 and is_zero_or_one(Rows(ones, y, w, ones, 0 * ones, ones > 0)):
        _, order, place = np.unique(key, return_index=True, return_inverse=True)
        cells = Predictor(np.arange(float(len(order))), np.ones(len(order), bool), place)
        return order, as_trials(cells.rows(y, w, 0 * ones, ones)), place
    order = np.lexsort((w, y, key))[np.random.default_rng(0).permutation(len(y))]
    return order, Rows(ones, y[order], w[order], ones, 0 * ones, ones > 0), np.argsort(order)


def _screened(features: list[Feature], rows: Rows) -> dict[int, Feature]:
    """All features, or where the rows are too few for every curve, the lines that gain most. Those start as lines."""
    optional = [j for j, feature in enumerate(features) if not feature.stays]
    if sum(min(features[j].pilot_knots, rows.n // 10) + 4 for j in optional) <= CROWDED * rows.n or len(optional) < 2:
        return dict(enumerate(features))
    kept = [j for j in range(len(features)) if j not in optional]
    left = np.column_stack([*(features[j].predictor.spread_out(features[j].predictor.x) for j in optional), rows.y])
    left = (left - np.average(left, axis=0, weights=rows.w)) * np.sqrt(rows.w)[:, None]
    least = 1e-12 * (left**2).sum(axis=0)[:-1] + 1e-300
    for _ in range(min(len(optional), max(int(CROWDED * rows.n / 2), 1))):
        sizes = (left**2).sum(axis=0)[:-1]
        best = int(np.argmax(np.where(sizes > least, (left[:, -1] @ left[:, :-1]) ** 2 / (sizes + least), -1.0)))
        if sizes[best] > least[best]:
            kept.append(optional[best])
            left -= np.outer(left[:, best], left[:, best] @ left / sizes[best])
    return {j: features[j]._replace(pilot_knots=0) for j in sorted(kept)}


def _shrinkages(engine: Engine, state: State) -> dict[int, float]:
    """Factors, and terms whose form was asked for, stay as they are."""
    joint, noise, n = state.fitted.design, state.noise, engine.model.response.n
    assert isinstance(joint, Joint)
    joint.solve(noise.response.working(noise.response.within_reach(state.fitted.eta)))
    variances, charges = {}, {}
    for j, (view, selection, edf) in enumerate(zip(engine.views(state), state.selections, joint.edf)):
        if not engine.model.features[j].stays:
            variances[j] = max(noise.variance, noise.rounding, 1e-290) * view.inflation(noise.correlation)
            charges[j] = max(size_charge(n, edf, len(selection.knots.searched), False, 0.0) - COEFFICIENT, 0.0)
    return shrinkages(joint, state.fitted.c, variances, charges)
