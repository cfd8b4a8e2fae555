"""An additive model as plain JSON values, and back."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._base.arrays import Floats
from .._base.checks import one_of, real, whole
from .._data.levels import loaded, saved
from .._inference.joint_figures import Contrasts, Effects, JointDraws, KeptJoint
from .._inference.posterior import Posterior
from .encoding import decoded, decoded_noise, encoded, encoded_noise, finite, finite_number, require
from .fit import Fit
from .record import LINK_OF

# The figures that are lists of features' names.
_NAME_LISTS = ("features", "linear", "shrunk")

Factors = dict[Any, dict[Any, float]]


def encoded_model(
    terms: dict[Any, Fit], factors: Factors, figures: dict[str, Any], kept: KeptJoint, bands: bool
) -> dict[str, Any]:
    body = figures | {name: [saved(one) for one in figures[name]] for name in _NAME_LISTS}
    body["terms"] = [[saved(name), encoded(term._record, term._behind.kept(bands))] for name, term in terms.items()]
    body["factors"] = [
        [saved(name), [[saved(level), effect] for level, effect in levels.items()]] for name, levels in factors.items()
    ]
    if effects := kept.effects:
        each = effects.contrasts.items()
        rows = [
            [saved(name), means.tolist(), errors.tolist(), freedom, edf, finite(p)]
            for name, (means, errors, freedom, edf, p) in each
        ]
        body["effects"] = effects._asdict() | {"contrasts": rows}
    if joint := kept.joint:  # A curve's draws are those of its band.
        body["draws"] = encoded_noise(joint.noise) | {
            "intercept": joint.intercept.tolist(),
            "terms": [
                [saved(name), None if isinstance(one, Posterior) else one.tolist()] for name, one in joint.terms.items()
            ],
            "freedom": joint.freedom,
            "along": None if joint.along is None else saved(joint.along),
        }
    return body


def decoded_model(body: dict[str, Any]) -> tuple[dict[Any, Fit], Factors, dict[str, Any], KeptJoint]:
    terms = {loaded(name): Fit(*decoded(term)) for name, term in body["terms"]}
    factors = {
        loaded(name): {loaded(level): finite_number(effect, "effect") for level, effect in levels}
        for name, levels in body["factors"]
    }
    figures: dict[str, Any] = {name: [loaded(one) for one in body.get(name, ())] for name in _NAME_LISTS}
    figures |= {name: finite_number(body[name], name) for name in ("intercept", "rss", "edf", "sigma")}
    figures |= {name: whole(body[name], name, 0, np.inf) for name in ("n", "n_dropped")}
    figures |= {"loss": one_of(body["loss"], "loss", tuple(LINK_OF)), "quantile": body["quantile"]}
    features = figures["features"]
    matched = len(features) == len(terms) + len(factors) and set(features) == {*terms, *factors}
    require(
        features and matched and all(factors.values()) and set(figures["linear"]) <= set(terms),
        "its features and terms don't match",
    )
    effects = _effects(body["effects"], factors) if "effects" in body else None
    joint = _draws(body["draws"], terms, factors, figures["loss"]) if "draws" in body else None
    return terms, factors, figures, KeptJoint(effects, joint)


def _numbers(values: Any, shape: tuple[int, ...], name: str) -> Floats:
    found = np.array(values, float)
    require(found.shape == shape and np.isfinite(found).all(), f"its {name} don't match its terms")
    return found


def _effects(body: dict[str, Any], factors: Factors) -> Effects:
    contrasts = {}
    for text, means, errors, freedom, edf, pvalue in body["contrasts"]:
        size = len(factors[name]) if (name := loaded(text)) in factors else min(len(means), 1)
        arrays = _numbers([means, errors], (2, size), "effects")
        contrasts[name] = Contrasts(
            arrays[0],
            arrays[1],
            real(freedom, "freedom", 1.0),
            real(edf, "edf"),
            np.nan if pvalue is None else real(pvalue, "pvalue"),
        )
    return Effects(contrasts, *(real(body[name], name) for name in Effects._fields[1:]))


def _draws(body: dict[str, Any], terms: dict[Any, Fit], factors: Factors, loss: str) -> JointDraws:
    count, drawn = len(body["intercept"]), dict[Any, Posterior | Floats]()
    for text, levels in body["terms"]:
        if (name := loaded(text)) in factors:
            drawn[name] = _numbers(levels, (len(factors[name]), count), "draws")
        else:
            drawn[name] = known = terms[name]._behind.posterior("search")
            require(known.count == count, "its draws don't match its terms")
    along = None if body["along"] is None else loaded(body["along"])
    require(count > 1 and (along is None or along in terms), "its draws don't match its terms")
    intercept, freedom = _numbers(body["intercept"], (count,), "draws"), real(body["freedom"], "freedom", 1.0)
    return JointDraws(intercept, drawn, freedom, decoded_noise(body, loss), along)
