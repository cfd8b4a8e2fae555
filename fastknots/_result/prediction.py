"""An intercept plus terms, as a function of a table: those of a model, or ones drawn from its posterior."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

import numpy as np

from .._base.arrays import Floats
from .._base.cached import cached_property
from .._data.columns import Column
from .._data.levels import codes_among
from .._data.tables import read_features
from .._model.parts import Crossed, Missing, Within, features_of
from .._spline.links import LINKS
from .fit import Fit
from .record import LINK_OF
from .surface import Surface

# A table's features by name: numbers on their axes, or a factor's codes as `codes_among` gives them.
Inputs = dict[Any, np.ndarray]


class Parts(NamedTuple):
    """The terms, by a feature's name or by one from `_model.parts`. `factors` has each one's effect for each level."""

    intercept: float
    curves: dict[Any, Any]
    factors: dict[Any, dict[Any, float]]
    surfaces: dict[Crossed, Surface]

    @property
    def names(self) -> list[Any]:
        return [*self.curves, *self.factors, *self.surfaces]

    def of_pair(self, pair: tuple[Any, Any]) -> list[Any]:
        return [name for name in self.names if isinstance(name, Crossed | Within) and {*features_of(name)} == {*pair}]


class Prediction:
    """Call it on a table."""

    def __init__(self, parts: Parts, figures: dict[str, Any]) -> None:
        self._parts, self._figures, self.intercept = parts, figures, parts.intercept
        self.features, self.link = figures["features"], LINK_OF[figures["loss"]]

    @cached_property
    def terms(self) -> dict[Hashable, Fit | Surface | dict[Hashable, Fit]]:
        """A centred `Fit` for each feature of numbers or dates, and a term under each pair's tuple.

        That of a number and a factor is a dict from each level to a `Fit` of what its curve adds. Any other is a
        `Surface`.
        """
        _, curves, factors, surfaces = self._parts
        terms = {name: curves[name] for name in self.features if name in curves}
        for pair in self._figures["pairs"]:
            if (crossed := Crossed(*pair)) in surfaces:
                terms[pair] = surfaces[crossed]
            else:
                terms[pair] = {list(factors[one.factor])[one.place]: curves[one] for one in self._parts.of_pair(pair)}
        return terms

    @cached_property
    def coefficients(self) -> dict[Hashable, float | dict[Hashable, float]]:
        """The slope of each feature in `linear`, and for each factor a dict from level to centred effect."""
        slopes, factors = {name: self._slope(name) for name in self._figures["linear"]}, self._parts.factors
        return slopes | {name: dict(factors[name]) for name in self.features if name in factors}

    @property
    def missing_effects(self) -> dict[Hashable, float]:
        """Under `missing="keep"`, what stands in the place of a feature's curve where the feature is missing."""
        return {part.name: effects[True] for part, effects in self._parts.factors.items() if isinstance(part, Missing)}

    def __call__(self, table: Any) -> Floats:
        """Predict y.

        Parameters
        ----------
        table : table_like
            New rows. Columns are matched by name.

        Returns
        -------
        ndarray
            The prediction for each row, on y's scale. A missing value gives NaN, unless `missing="keep"`.
        """
        return LINKS[self.link].mean(self._linked(table))

    def _linked(self, table: Any) -> Floats:
        return self._eta(self._read(table))

    def _eta(self, inputs: Inputs) -> Floats:
        eta = self.intercept + self._added_up(inputs, self._parts.names)
        if self._figures["missing"] == "drop":
            for name, x in inputs.items():
                eta[np.isnan(x) if name in self._parts.curves else x < 0] = np.nan
        return eta

    def _read(self, table: Any) -> Inputs:
        curves, columns = self._parts.curves, read_features(table, self.features)
        return {
            name: curves[name]._axis.numbers(column, "x") if name in curves else self._codes(name, column)
            for name, column in columns.items()
        }

    def _added_up(self, inputs: Inputs, names: Iterable[Any]) -> Floats:
        """A term is zero where it has no input."""
        (_, curves, factors, surfaces), total = self._parts, np.zeros(len(next(iter(inputs.values()))))
        for name in names:
            if name in surfaces:
                total += surfaces[name]._design(inputs[name.first], inputs[name.second]) @ surfaces[name]._c
            elif name in curves:
                total += np.where(np.isnan(x := input_of(name, inputs)), 0.0, curves[name]._graph.linked(x))
            else:
                total += np.array([*factors[name].values(), 0.0])[input_of(name, inputs)]
        return total

    def _codes(self, name: Any, column: Column) -> np.ndarray:
        levels = list(self._parts.factors[name])
        codes = codes_among(levels, column, name, name in self._figures["shrunk"])
        if self._figures["missing"] == "keep":
            codes[codes < 0] = levels.index(None) if None in levels else len(levels)
        return codes

    def _slope(self, name: Any) -> float:
        return float(self._parts.curves[name]._curve(np.zeros(1), 1)[0])


def input_of(name: Any, inputs: Inputs) -> np.ndarray:
    """That of a curve or a factor."""
    if isinstance(name, Within):
        return np.where(inputs[name.factor] == name.place, inputs[name.name], np.nan)
    return np.isnan(inputs[name.name]).astype(np.int64) if isinstance(name, Missing) else inputs[name]
