"""The keyword `interactions`, checked against the table."""

from typing import Any

import numpy as np

from .._base.text import printable
from .._data.predictor import Predictor
from .._engine.model import Feature
from .._engine.pairs import MAX_CURVES, MAX_PAIRS, Pair, Pairing, curve_count, excess
from .features import within_a_level
from .terms import Input


def pairing_for(interactions: Any, inputs: dict[Any, Input], features: dict[Any, Feature]) -> Pairing:
    """A pair with a constant feature adds nothing, and is left out."""

    def within(name: Any, own: Predictor) -> Feature:
        return within_a_level(inputs[name], features[name], own)

    if isinstance(interactions, str) and interactions == "auto":
        return Pairing([], [name for name, one in inputs.items() if name in features and not one.options.shape], within)
    pairs = [pair for pair in _read_pairs(interactions, inputs) if pair[0] in features and pair[1] in features]
    for first, second in pairs:
        if too_many := excess(features[first], features[second]):
            raise ValueError(
                f"The pair of {printable(first)} and {printable(second)} has {too_many}. Merge some levels."
            )
    if (curves := sum(curve_count(features[first], features[second]) for first, second in pairs)) > MAX_CURVES:
        raise ValueError(f"interactions asks for {curves} curves for levels, and the limit is {MAX_CURVES}.")
    return Pairing(pairs, [], within)


def _read_pairs(interactions: Any, inputs: dict[Any, Input]) -> list[Pair]:
    listed: list[Any] = [] if interactions is None else list(interactions) if np.iterable(interactions) else [None]
    if isinstance(interactions, str) or any(not isinstance(pair, tuple | list) or len(pair) != 2 for pair in listed):
        raise ValueError(f"interactions must be 'auto' or a list of pairs, such as [('a', 'b')], not {interactions!r}.")
    if len(listed) > MAX_PAIRS:
        raise ValueError(
            f"interactions holds {len(listed):,} pairs, and the limit is {MAX_PAIRS}. Use 'auto' to pick some."
        )
    pairs: dict[frozenset[Any], Pair] = {}
    for first, second in listed:
        for name in first, second:
            if name not in inputs:
                raise ValueError(f"interactions names {name!r}, which is not a column of the table.")
            if inputs[name].options.shape and inputs[name].levels is None:
                raise ValueError(
                    f"{printable(name)} can't be in both shape and interactions, since a pair would break its shape."
                )
        if first == second:
            raise ValueError(f"interactions pairs {printable(first)} with itself.")
        if (first, second) in inputs:
            raise ValueError(f"The pair {(first, second)!r} is also a column's name. Rename that column.")
        pairs.setdefault(frozenset((first, second)), (first, second))
    return list(pairs.values())
