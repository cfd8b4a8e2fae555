"""An intercept plus terms, as a function of a table: those of a model, or ones drawn from its posterior."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._base.arrays import Floats, Ints
from .._base.cached import cached_property
from .._data.columns import Column
from .._data.levels import codes_among
from .._data.tables import read_features
from .._spline.links import LINKS
from .function import Function
from .record import LINK_OF


class Prediction:
    """Call it on a table. `factors` has each one's effect for each level."""

    def __init__(
        self,
        intercept: float,
        terms: Mapping[Any, Function],
        factors: dict[Any, dict[Any, float]],
        figures: dict[str, Any],
    ) -> None:
        self.intercept, self.terms, self._factors, self._figures = intercept, terms, factors, figures
        self.features, self.link = figures["features"], LINK_OF[figures["loss"]]

    @cached_property
    def coefficients(self) -> dict[Any, Any]:
        """The slope of each feature in `linear`, and for each factor a dict from level to effect."""
        slopes = {name: self._slope(name) for name in self._figures["linear"]}
        return slopes | {name: dict(levels) for name, levels in self._factors.items()}

    def __call__(self, table: Any) -> Floats:
        """The prediction for each row, on y's scale. Columns are matched by name, and a missing value gives NaN."""
        return LINKS[self.link].mean(self._linked(table))

    def _linked(self, table: Any) -> Floats:
        return self._added_up(read_features(table, self.features))

    def _added_up(self, columns: dict[Any, Column]) -> Floats:
        eta: Any = self.intercept + sum(term._linked(columns[name]) for name, term in self.terms.items())
        for name, effects in self._factors.items():
            eta = eta + np.array([*effects.values(), 0.0, np.nan])[self._codes(name, columns[name])]
        return eta

    def _codes(self, name: Any, column: Column) -> Ints:
        return codes_among(list(self._factors[name]), column, name, name in self._figures["shrunk"])

    def _slope(self, name: Any) -> float:
        return float(self.terms[name]._curve(np.zeros(1), 1)[0])
