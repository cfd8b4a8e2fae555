"""Pairs of features join a model whose main effects have been selected."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from .._base.arrays import Floats
from .._data.predictor import Predictor
from .._model.criteria import variance_inflation
from .._model.parts import Crossed, Within, features_of
from .._solve.joint import Joint
from .._solve.surface import Margin, Surface, likeliest_lams
from .engine import Engine, State
from .margins import margin
from .model import Feature
from .pilot import first_selection
from .screening import CHARGE, paying_pairs
from .shrinkage import shrinkages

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


class Paired(NamedTuple):
    """`names` are those of the model's features and then of its surfaces. `features` may hold more, with x unpooled."""

    engine: Engine
    state: State
    features: dict[Any, Feature]
    names: list[Any]
    pairs: Sequence[Pair] = ()

    def margin(self, name: Any) -> Margin:
        if name not in self.names:
            return margin(self.features[name].pooled(), np.empty(0), None)
        j, (design, c, *_) = self.names.index(name), self.state.fitted
        return margin(self.engine.model.features[j], self.state.selections[j].knots.searched, design.curve(j, c))


def with_pairs(mains: Paired, pairing: Pairing) -> Paired:
    """All terms are selected again, since the pairs take from the noise and may take from the main effects."""
    (engine, state, features, names, _), margins = mains, cache(mains.margin)
    pairs = pairing.given or _found(mains, [name for name in pairing.among if name in names], margins)
    crossed = [Crossed(a, b) for a, b in pairs if features[a].is_factor == features[b].is_factor]
    curves = {name: one for pair in pairs for name, one in _level_curves(features, pair, pairing).items()}
    if not (crossed or curves):
        return mains._replace(pairs=pairing.given)
    weight, added = float(engine.model.response.w.sum()), [one.pooled() for one in curves.values()]
    surfaces = [
        Surface.of(margins(a), margins(b), MAX_CELLS if features[a].is_factor else PRODUCTS, weight)
        for a, b in map(features_of, crossed)
    ]
    engine = replace(engine, model=engine.model._replace(features=engine.model.features + added, surfaces=surfaces))
    state = engine.refitted(
        state._replace(selections=state.selections + [first_selection(engine.model, one) for one in added])
    )
    engine, state, _gains = _with_lams(engine, state)
    engine, state, gains = _with_lams(engine, engine.refitted(engine.selected(state)))
    paired = Paired(engine, state, features | curves, [*names, *curves, *crossed], pairs)
    return paired if pairing.given else _without_idle_pairs(paired, gains)


def _found(mains: Paired, among: list[Any], margins: Callable[[Any], Margin]) -> list[Pair]:
    features, noise = mains.features, mains.state.noise
    names = [name for name in among if not (features[name].is_factor and len(features[name].predictor.x) > MAX_LEVELS)]
    if len(names) < 2:
        return []
    eta = noise.response.within_reach(mains.state.fitted.eta)
    z, w, _ = noise.tamed(eta, None).working(eta)
    variance, pairs, curves = max(noise.variance, noise.rounding, noise.dispersion), [], 0
    timeline = mains.engine.timeline if noise.correlation else None
    for a, b in paying_pairs(list(map(margins, names)), z - eta, w, variance, timeline, MAX_FOUND):
        both = features[names[a]], features[names[b]]
        if not excess(*both) and curves + curve_count(*both) <= MAX_CURVES:
            pairs.append((names[a], names[b]))
            curves += curve_count(*both)
    return pairs


def _level_curves(features: dict[Any, Feature], pair: Pair, pairing: Pairing) -> dict[Within, Feature]:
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


def _with_lams(engine: Engine, state: State) -> tuple[Engine, State, list[float]]:
    """Each surface's likeliest prior, with the others' held. Also the deviance that each saves."""
    model, joint, noise = engine.model, state.fitted.design, state.noise
    assert isinstance(joint, Joint)
    if not model.surfaces:
        return engine, state, []
    c, found = joint.solve(noise.response.working(noise.response.within_reach(state.fitted.eta))), []
    for one, part in zip(model.surfaces, joint.parts[len(model.features) :]):
        root = (amounts := one.amounts) @ joint.spread[part]
        precision = _inverse(root @ root.T)
        slowness = min(engine.timeline.persistence(side.predictor) for side in one[:2]) if engine.timeline else 0.0
        variance = max(noise.variance, noise.rounding, 1e-290) * variance_inflation(noise.correlation * slowness)
        found.append(
            likeliest_lams(one.variances, precision - np.diag(one.lams), precision @ amounts @ c[part], variance)
        )
    surfaces = [one._replace(lams=lams) for one, (_, lams) in zip(model.surfaces, found)]
    engine = replace(engine, model=model._replace(surfaces=surfaces))
    return engine, engine.refitted(state), [gain for gain, _ in found]


def _without_idle_pairs(paired: Paired, gains: list[float]) -> Paired:
    """Some only stood in for others, or for what a link makes of those."""
    engine, state, features, names, pairs = paired
    count, has_curves = len(state.selections), any(isinstance(name, Within) for name in names)
    amounts = shrinkages(engine, state) if has_curves else {}
    pays = [amounts.get(j, 0.0) < np.inf for j in range(count)] + [gain > CHARGE for gain in gains]
    paying = [{*features_of(name)} for name in compress(names, pays)]
    stays = [not isinstance(name, Within | Crossed) or {*features_of(name)} in paying for name in names]
    paired = paired._replace(pairs=[pair for pair in pairs if {*pair} in paying])
    if all(stays):
        return paired
    own, surfaces = list(compress(engine.model.features, stays)), list(compress(engine.model.surfaces, stays[count:]))
    engine = replace(engine, model=engine.model._replace(features=own, surfaces=surfaces))
    state = engine.refitted(state._replace(selections=list(compress(state.selections, stays))))
    gone = {name for name, is_kept in zip(names, stays) if not is_kept}
    features = {name: one for name, one in features.items() if name not in gone}
    return Paired(engine, state, features, list(compress(names, stays)), paired.pairs)


def _inverse(covariance: Floats) -> Floats:
    """Its variances span many decades, which their correlations don't."""
    scales = np.outer(sds := np.sqrt(covariance.diagonal()), sds)
    return np.linalg.inv(covariance / scales) / scales
