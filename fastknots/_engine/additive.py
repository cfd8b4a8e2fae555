"""A model of several terms: its rows, its time, its screening and shrinkage around the engine, and its result."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .._base.arrays import Floats, Ints
from .._base.threads import ThreadPool
from .._data.predictor import Predictor
from .._data.rows import Rows
from .._model.losses.families import Binomial
from .._model.losses.loss import SQUARED_ERROR, Loss
from .._model.losses.quantile import Quantile
from .._model.parts import Crossed, features_of
from .._noise.correlation import MAX_CORRELATION, lag_one
from .._noise.frequencies import as_trials, is_zero_or_one
from .._noise.model import NoiseModel
from .._noise.partial import Timeline
from .._noise.response import Response
from .._select.selector import Selection
from .._solve.joint import Joint
from .._spline.curve import Curve
from .._spline.tensor import Tensor
from .engine import Engine, State, first_state
from .model import Feature, Model
from .pairs import Pair, Paired, Pairing, with_pairs
from .pilot import with_its_power
from .shrinkage import shrinkages

# With more coefficients in the pilot than this share of the rows, the features are screened as lines first.
CROWDED = 0.5


class FittedTerm(NamedTuple):
    curve: Curve
    selection: Selection
    edf: float


class FittedSurface(NamedTuple):
    tensor: Tensor
    c: Floats
    edf: float


class Whole(NamedTuple):
    """The model before any term was shrunk or left out.

    `names` are those of its features and then of its surfaces. `features` also has those that it had no room for.
    `tried` is the number of pairs that each of its own was picked from.
    """

    model: Model
    features: dict[Any, Feature]
    names: list[Any]
    selections: list[Selection]
    eta: Floats
    noise: NoiseModel
    parameters: float
    timeline: Timeline | None
    tried: int


class Sum(NamedTuple):
    """A fitted additive model on the link's scale. A feature that was left out has no term.

    `eta` is the fit at each row, and `scale` an M-estimator's.
    """

    intercept: float
    terms: dict[Any, FittedTerm]
    surfaces: dict[Crossed, FittedSurface]
    pairs: list[Pair]
    whole: Whole
    loss: Loss
    eta: Floats
    scale: Floats


class Table(NamedTuple):
    """`times` are the columns that could be time. w has a mean of 1."""

    features: dict[Any, Feature]
    times: list[Predictor]
    y: Floats
    w: Floats


def fitted_sum(
    table: Table, pairing: Pairing, loss: Loss, correlation: float | None, pool: ThreadPool, seed: int
) -> Sum:
    order, rows, place = _canonical([one.predictor for one in table.features.values()], table.y, table.w, loss)
    features = {name: one._replace(predictor=one.predictor.take(order)) for name, one in table.features.items()}
    kept = _screened(features, rows)
    model = Model(Response.of(rows, loss), [one.pooled() for one in kept.values()], is_joint=True)
    if loss.power:
        model = model._replace(response=Response.of(rows, with_its_power(model)))
    state, times = first_state(model, correlation), [time.take(order) for time in table.times]
    timeline = _timeline(times, list(features.values()), state) if times and correlation != 0 else None
    engine = Engine(model, pool, np.random.default_rng(seed), timeline, correlation)
    state = engine.refitted(engine.selected(state))

    paired = with_pairs(Paired(engine, state, features, list(kept)), pairing)
    engine, state, among = paired.engine, paired.state, len([name for name in pairing.among if name in kept])
    slim, tried = [selection.slim() for selection in state.selections], max(among * (among - 1) // 2, 1)
    noise = _unattenuated(engine, state) if correlation is None and state.noise.correlation else state.noise
    about = state.fitted.eta, noise, state.parameters, timeline, tried
    total = _reported(engine, state, Whole(engine.model, paired.features, paired.names, slim, *about))
    return total._replace(pairs=list(paired.pairs), eta=total.eta[place], scale=total.scale[place])


def _reported(engine: Engine, state: State, whole: Whole) -> Sum:
    """Shrunk, finished, and solved on x as it is."""
    crossed = whole.names[len(whole.selections) :]
    engine, state, staying = _shrunk(engine, state)
    selections, names, model = engine.finished(state), [whole.names[j] for j in staying], engine.model
    exact = [one._replace(predictor=whole.features[name].predictor) for one, name in zip(model.features, names)]
    surfaces = [
        one.on(*(whole.features[name].predictor for name in features_of(pair)))
        for one, pair in zip(model.surfaces, crossed)
    ]
    engine = replace(engine, model=model._replace(features=exact, surfaces=surfaces))
    (joint, c, eta, _), response = engine.solved(selections, state.fitted.eta)
    assert isinstance(joint, Joint)
    loss = response.loss
    shift = loss.level(response.y - eta, response.w) if isinstance(loss, Quantile) else 0.0  # For the right share.
    if loss is not SQUARED_ERROR:  # For the edf at the expected curvature.
        joint.solve(response.working(response.within_reach(eta)))
    edfs = joint.edf.tolist()
    terms = {name: FittedTerm(joint.curve(j, c), selections[j], edfs[j]) for j, name in enumerate(names)}
    each = enumerate(zip(crossed, surfaces), len(names))
    fitted = {pair: FittedSurface(one.design.tensor, c[joint.parts[j]].copy(), edfs[j]) for j, (pair, one) in each}
    return Sum(
        float(c[0]) + shift, terms, fitted, [], whole, loss, eta + shift, np.broadcast_to(response.scale, len(eta))
    )


def _timeline(times: list[Predictor], features: list[Feature], pilot: State) -> Timeline:
    """Along the column in which the pilot's residuals are most alike."""
    residuals, follows_drift = (
        pilot.noise.standardised(pilot.fitted.eta),
        not any(one.term.space.period for one in features),
    )
    return max((Timeline(time, None, follows_drift) for time in times), key=lambda one: lag_one(one.pooled(residuals)))


def _unattenuated(engine: Engine, state: State) -> NoiseModel:
    """Terms that don't follow time take a share of each residual at random, and so of the residuals' correlation."""
    assert engine.timeline is not None
    each = zip(engine.model.features, state.fitted.design.edf)
    taken = sum(edf * (1 - engine.timeline.persistence(one.predictor)) for one, edf in each) / engine.model.response.n
    return state.noise.under(min(state.noise.correlation / max(1 - taken, 0.5), MAX_CORRELATION), state.parameters)


def _shrunk(engine: Engine, state: State) -> tuple[Engine, State, list[int]]:
    """With each term's shrinkage, and only the terms that stay. Also which those are."""
    features, amounts = engine.model.features, shrinkages(engine, state)
    staying = [j for j in range(len(features)) if amounts.get(j, 0.0) < np.inf]
    features = [features[j]._replace(shrinkage=amounts.get(j, 0.0)) for j in staying]
    engine = replace(engine, model=engine.model._replace(features=features))
    return engine, engine.refitted(state._replace(selections=[state.selections[j] for j in staying])), staying


def _canonical(predictors: list[Predictor], y: Floats, w: Floats, loss: Loss) -> tuple[Ints, Rows, Ints]:
    """The rows in an order that the given one has no say in, and in which ties are in none. Also each row's place.

    A table of frequencies gets a row for each of its cells.
    """
    key, ones = np.zeros(len(y), np.uint64), np.ones(len(y))
    for predictor in predictors:
        key = (key + predictor.places.astype(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
    if isinstance(loss, Binomial) and np.ptp(w) > 0 and is_zero_or_one(Rows.of_observations(y, w)):
        _, order, place = np.unique(key, return_index=True, return_inverse=True)
        cells = Predictor(np.arange(float(len(order))), np.ones(len(order), bool), place)
        return order, as_trials(cells.rows(y, w, 0 * ones, ones)), place
    order = np.lexsort((w, y, key))[np.random.default_rng(0).permutation(len(y))]
    return order, Rows.of_observations(y[order], w[order]), np.argsort(order)


def _screened(features: dict[Any, Feature], rows: Rows) -> dict[Any, Feature]:
    """All features, or where the rows are too few for every curve, the lines that gain most. Those start as lines."""
    optional = [j for j, feature in features.items() if not feature.stays]
    if sum(min(features[j].pilot_knots, rows.n // 10) + 4 for j in optional) <= CROWDED * rows.n or len(optional) < 2:
        return features
    kept = [j for j in features if j not in optional]
    left = np.column_stack([*(_centred(features[j].predictor) for j in optional), rows.y])
    left = (left - np.average(left, axis=0, weights=rows.w)) * np.sqrt(rows.w)[:, None]
    least = 1e-12 * (left**2).sum(axis=0)[:-1] + 1e-300
    for _ in range(min(len(optional), max(int(CROWDED * rows.n / 2), 1))):
        sizes = (left**2).sum(axis=0)[:-1]
        best = int(np.argmax(np.where(sizes > least, (left[:, -1] @ left[:, :-1]) ** 2 / (sizes + least), -1.0)))
        if sizes[best] > least[best]:
            kept.append(optional[best])
            left -= np.outer(left[:, best], left[:, best] @ left / sizes[best])
    return {j: features[j]._replace(pilot_knots=0) for j in features if j in kept}


def _centred(along: Predictor) -> Floats:
    return along.spread_out(along.x - np.average(along.x, weights=along.ties))
