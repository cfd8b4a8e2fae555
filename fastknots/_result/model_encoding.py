"""An additive model as plain JSON values, and back."""

from __future__ import annotations

from collections import Counter
from typing import Any

import numpy as np

from .._base.arrays import Floats
from .._base.checks import one_of, real, whole
from .._data.levels import loaded, saved
from .._inference.joint_figures import Contrasts, Effects, JointDraws, KeptJoint
from .._inference.posterior import Posterior
from .._model.parts import MISSING_WAYS, Crossed, Missing, Within, features_of
from .._spline.tensor import Tensor
from .encoding import (
    decoded,
    decoded_basis,
    decoded_noise,
    decoded_power,
    encoded,
    encoded_basis,
    encoded_noise,
    finite,
    finite_number,
    require,
)
from .fit import Fit
from .prediction import Parts
from .record import LINK_OF
from .surface import Surface

# The figures that are lists of features' names.
_NAME_LISTS = ("features", "linear", "shrunk")
_KINDS: dict[str, Any] = {"missing": Missing, "within": Within, "crossed": Crossed}

Factors = dict[Any, dict[Any, float]]


def encoded_model(parts: Parts, figures: dict[str, Any], kept: KeptJoint, bands: bool) -> dict[str, Any]:
    body = figures | {name: [saved(one) for one in figures[name]] for name in _NAME_LISTS}
    body |= {"intercept": parts.intercept, "pairs": [list(map(saved, pair)) for pair in figures["pairs"]]}
    body["terms"] = [
        [_saved(name), encoded(one._record, one._behind.kept(bands))] for name, one in parts.curves.items()
    ]
    body["factors"] = [
        [_saved(name), [[saved(level), effect] for level, effect in levels.items()]]
        for name, levels in parts.factors.items()
    ]
    body["surfaces"] = [
        [_saved(name), [encoded_basis(basis) for basis in one._tensor], one._c.tolist(), one.edf]
        for name, one in parts.surfaces.items()
    ]
    if effects := kept.effects:
        each = effects.contrasts.items()
        rows = [
            [_saved(name), means.tolist(), errors.tolist(), freedom, edf, finite(p)]
            for name, (means, errors, freedom, edf, p) in each
        ]
        body["effects"] = effects._asdict() | {
            "contrasts": rows,
            "level_sds": [[saved(name), sd] for name, sd in effects.level_sds.items()],
        }
    if joint := kept.joint:  # A curve's draws are those of its band.
        body["draws"] = encoded_noise(joint.noise) | {
            "intercept": joint.intercept.tolist(),
            "terms": [
                [_saved(name), None if isinstance(one, Posterior) else one.tolist()]
                for name, one in joint.terms.items()
            ],
            "freedom": joint.freedom,
            "along": None if joint.along is None else saved(joint.along),
        }
    return body


def decoded_model(body: dict[str, Any]) -> tuple[Parts, dict[str, Any], KeptJoint]:
    curves = {_loaded(name): Fit(*decoded(term)) for name, term in body["terms"]}
    factors = {
        _loaded(name): {loaded(level): finite_number(effect, "effect") for level, effect in levels}
        for name, levels in body["factors"]
    }
    parts = Parts(finite_number(body["intercept"], "intercept"), curves, factors, {})
    parts.surfaces.update(_surface(parts, *each) for each in body.get("surfaces", ()))
    figures: dict[str, Any] = {name: [loaded(one) for one in body.get(name, ())] for name in _NAME_LISTS}
    figures |= {name: finite_number(body[name], name) for name in ("rss", "edf", "sigma")}
    figures |= {name: whole(body[name], name, 0, np.inf) for name in ("n", "n_dropped")}
    figures |= {"loss": one_of(body["loss"], "loss", tuple(LINK_OF)), "quantile": body["quantile"]}
    figures |= {"power": decoded_power(body), "missing": one_of(body.get("missing", "drop"), "missing", MISSING_WAYS)}
    figures["pairs"] = [(loaded(first), loaded(second)) for first, second in body.get("pairs", ())]
    require(_are_matched(parts, figures), "its features and terms don't match")
    effects = _effects(body["effects"], factors) if "effects" in body else None
    joint = _draws(body["draws"], parts, figures) if "draws" in body else None
    return parts, figures, KeptJoint(effects, joint)


def _saved(name: Any) -> Any:
    """A feature's name is text, and any other term's is a list."""
    if type(name) not in _KINDS.values():
        return saved(name)
    return [type(name).__name__.lower(), *map(saved, vars(name).values())]


def _loaded(name: Any) -> Any:
    return loaded(name) if isinstance(name, str) else _KINDS[name[0]](*map(loaded, name[1:]))


def _are_matched(parts: Parts, figures: dict[str, Any]) -> bool:
    features, (_, curves, factors, _) = figures["features"], parts
    paired = [name for pair in figures["pairs"] for name in parts.of_pair(pair) or [None]]
    missing = [Missing(name) for name in curves if list(factors.get(Missing(name), ())) == [False, True]]
    are_levels = all(
        one.name in curves and one.place in range(len(factors.get(one.factor, ()))) and one in curves
        for one in paired
        if isinstance(one, Within)
    )
    is_each_once = Counter([*features, *paired, *missing]) == Counter(set(parts.names)) == Counter(parts.names)
    return bool(
        features and is_each_once and are_levels and all(factors.values()) and {*figures["linear"]} <= {*curves}
    )


def _surface(parts: Parts, name: Any, bases: Any, c: Any, edf: Any) -> tuple[Crossed, Surface]:
    pair, tensor = _loaded(name), Tensor(*map(decoded_basis, bases))
    first, second = (
        parts.curves[one]._axis if one in parts.curves else list(parts.factors[one]) for one in features_of(pair)
    )
    return pair, Surface(tensor, _numbers(c, (tensor.size,), "surfaces"), (first, second), real(edf, "edf"))


def _numbers(values: Any, shape: tuple[int, ...], name: str) -> Floats:
    found = np.array(values, float)
    require(found.shape == shape and np.isfinite(found).all(), f"its {name} don't match its terms")
    return found


def _effects(body: dict[str, Any], factors: Factors) -> Effects:
    contrasts = {}
    for text, means, errors, freedom, edf, pvalue in body["contrasts"]:
        size = len(factors[name]) if (name := _loaded(text)) in factors else min(len(means), 1)
        arrays = _numbers([means, errors], (2, size), "effects")
        contrasts[name] = Contrasts(
            arrays[0],
            arrays[1],
            real(freedom, "freedom", 1.0),
            real(edf, "edf"),
            np.nan if pvalue is None else real(pvalue, "pvalue"),
        )
    sds = {loaded(name): real(sd, "level_sds") for name, sd in body.get("level_sds", ())}
    require({*sds} <= {*factors}, "its effects don't match its terms")
    return Effects(contrasts, real(body["dispersion"], "dispersion"), real(body["correlation"], "correlation"), sds)


def _draws(body: dict[str, Any], parts: Parts, figures: dict[str, Any]) -> JointDraws:
    count, drawn, terms = len(body["intercept"]), dict[Any, Posterior | Floats](), parts.curves
    for text, values in body["terms"]:
        if (name := _loaded(text)) not in terms:
            size = len(parts.factors[name] if name in parts.factors else parts.surfaces[name]._c)
            drawn[name] = _numbers(values, (size, count), "draws")
        else:
            drawn[name] = known = terms[name]._behind.posterior("search")
            require(known.count == count, "its draws don't match its terms")
    along = None if body["along"] is None else loaded(body["along"])
    require(count > 1 and (along is None or along in terms), "its draws don't match its terms")
    intercept, freedom = _numbers(body["intercept"], (count,), "draws"), real(body["freedom"], "freedom", 1.0)
    return JointDraws(intercept, drawn, freedom, decoded_noise(body, figures["loss"], figures["power"]), along)
