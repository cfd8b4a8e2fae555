"""Pairs of features join a model whose main effects have been selected."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .._base.arrays import Floats
from .._data.predictor import Predictor
from .._model.criteria import variance_inflation
from .._model.parts import Crossed, Within
from .._solve.joint import Joint
from .._solve.surface import Margin, Surface, likeliest_lams
from .engine import Engine, State
from .margins import margin
from .model import Feature
from .pilot import first_selection
from .screening import paying_pairs

# The solve is dense in all that pairs bring, so these bound its time: the pairs, those that are found unasked, the
# levels of a factor in a pair, and the curves that all pairs give their levels.
MAX_PAIRS, MAX_FOUND, MAX_LEVELS, MAX_CURVES = 20, 10, 30, 100
# The products that a surface on two numbers keeps, and the cells of two factors.
PRODUCTS, MAX_CELLS = 60, 200
# A level with fewer rows than this gets no curve of its own.
MIN_ROWS = 4
# The first level with this share of the commonest one's rows has the main effect for its curve.
REFERENCE_SHARE = 0.5

Pair = tuple[Any, Any]


class Pairing(NamedTuple):
    """The `given` pairs, or else those that pay `among` these features.

    `within` makes a feature's term for the rows of one level.
    """

    given: list[Pair]
    among: list[Any]
    within: Callable[[Any, Predictor], Feature]


def excess(first: Feature, second: Feature) -> str | None:
    """What a pair has too many of, if anything."""
    levels = [len(one.predictor.x) for one in (first, second) if one.is_factor]
    if max(levels, default=0) > MAX_LEVELS:
        return f"{max(levels):,} levels, and a factor in a pair may have {MAX_LEVELS}"
    if len(levels) == 2 and levels[0] * levels[1] > MAX_CELLS:
        return f"{levels[0] * levels[1]} cells, and a pair of factors may have {MAX_CELLS}"
    return None


def curve_count(first: Feature, second: Feature) -> int:
    return 0 if first.is_factor == second.is_factor else len((first if first.is_factor else second).predictor.x) - 1


class Margins:
    """Of the features, by name. `joined` names those in the state, which have knots."""

    def __init__(self, features: dict[Any, Feature], joined: list[Any], engine: Engine, state: State) -> None:
        self.features, self._joined, self._engine, self._state = features, joined, engine, state
        self._made: dict[Any, Margin] = {}

    def __getitem__(self, name: Any) -> Margin:
        if name not in self._made and name not in self._joined:
            self._made[name] = margin(self.features[name].pooled(), np.empty(0), None)
        elif name not in self._made:
            j, (design, c, *_) = self._joined.index(name), self._state.fitted
            searched = self._state.selections[j].knots.searched
            self._made[name] = margin(self._engine.model.features[j], searched, design.curve(j, c))
        return self._made[name]


def found_pairs(margins: Margins, among: list[Any], engine: Engine, state: State) -> list[Pair]:
    features, noise = margins.features, state.noise
    names = [name for name in among if not (features[name].is_factor and len(features[name].predictor.x) > MAX_LEVELS)]
    if len(names) < 2:
        return []
    eta = noise.response.within_reach(state.fitted.eta)
    z, w, _ = noise.tamed(eta, None).working(eta)
    variance, pairs, curves = max(noise.variance, noise.rounding, noise.dispersion), [], 0
    timeline = engine.timeline if noise.correlation else None
    for a, b in paying_pairs([margins[name] for name in names], z - eta, w, variance, timeline, MAX_FOUND):
        both = features[names[a]], features[names[b]]
        if not excess(*both) and curves + curve_count(*both) <= MAX_CURVES:
            pairs.append((names[a], names[b]))
            curves += curve_count(*both)
    return pairs


def level_curves(features: dict[Any, Feature], pair: Pair, pairing: Pairing) -> dict[Within, Feature]:
    """For a number and a factor, how each level's curve differs from that of the reference."""
    if features[pair[0]].is_factor == features[pair[1]].is_factor:
        return {}
    name, factor = pair[::-1] if features[pair[0]].is_factor else pair
    along, levels = features[name].predictor, features[factor].predictor
    counts = np.bincount(levels.places[along.present], minlength=len(levels.x))
    reference, curves = np.argmax(counts >= REFERENCE_SHARE * counts.max()), {}
    for place in np.flatnonzero(counts >= MIN_ROWS).tolist():
        if place != reference and len((own := along.within(levels.places == place)).x) > 1:
            curves[Within(name, factor, place)] = pairing.within(name, own)
    return curves


def surface(margins: Margins, pair: Crossed, weight: float) -> Surface:
    is_of_factors = margins.features[pair.first].is_factor
    return Surface.of(margins[pair.first], margins[pair.second], MAX_CELLS if is_of_factors else PRODUCTS, weight)


def with_pairs(engine: Engine, state: State, curves: list[Feature], surfaces: list[Surface]) -> tuple[Engine, State]:
    """All terms are selected again, since the pairs take from the noise and may take from the main effects."""
    model = engine.model._replace(features=engine.model.features + curves, surfaces=surfaces)
    engine = replace(engine, model=model)
    state = state._replace(selections=state.selections + [first_selection(model, one) for one in curves])
    engine, state = _with_lams(*_with_lams(engine, engine.refitted(state)))
    return _with_lams(engine, engine.refitted(engine.selected(state)))


def _with_lams(engine: Engine, state: State) -> tuple[Engine, State]:
    """Each surface's likeliest prior, with the others' held."""
    model, joint, noise = engine.model, state.fitted.design, state.noise
    assert isinstance(joint, Joint)
    if not model.surfaces:
        return engine, state
    c, surfaces = joint.solve(noise.response.working(noise.response.within_reach(state.fitted.eta))), []
    for one, part in zip(model.surfaces, joint.parts[len(model.features) :]):
        root = (amounts := one.amounts) @ joint.spread[part]
        precision = _inverse(root @ root.T)
        slowness = min(engine.timeline.persistence(side.predictor) for side in one[:2]) if engine.timeline else 0.0
        variance = max(noise.variance, noise.rounding, 1e-290) * variance_inflation(noise.correlation * slowness)
        score = precision @ (amounts @ c[part])
        surfaces.append(
            one._replace(lams=likeliest_lams(one.variances, precision - np.diag(one.lams), score, variance)[1])
        )
    engine = replace(engine, model=model._replace(surfaces=surfaces))
    return engine, engine.refitted(state)


def _inverse(covariance: Floats) -> Floats:
    """Its variances span many decades, which their correlations don't."""
    scales = np.outer(sds := np.sqrt(covariance.diagonal()), sds)
    return np.linalg.inv(covariance / scales) / scales
