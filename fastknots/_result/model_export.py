"""An additive model as text for a database, a spreadsheet or a C compiler."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._base.arrays import Floats
from .._base.checks import one_of
from .._base.text import printable
from .._data.levels import plain
from .._model.parts import Crossed, Within
from .._spline.curve import Basis, Curve
from .._spline.graph import Graph
from .export import LANGUAGES, check_axis
from .languages.language import Language
from .prediction import Prediction


def export_model(model: Prediction, language: str, names: Mapping[Any, str]) -> str:
    kind, parts = LANGUAGES[one_of(language, "language", tuple(LANGUAGES))], model._parts
    if not isinstance(names, Mapping):
        raise TypeError(f"names must be a dict by feature, not {names!r}.")
    if unknown := [name for name in names if name not in model.features]:
        raise ValueError(f"names has {unknown[0]!r}, which is not a feature of the model.")
    columns = {}
    for place, name in enumerate(model.features):
        if name in parts.curves:
            check_axis(parts.curves[name]._axis, printable(name))
        levels = [plain(level) for level in parts.factors[name]] if name in parts.factors else None
        columns[name] = kind(names.get(name, kind.feature_name(str(name), place)), levels)
    writer = _Writer(model, columns)
    terms = [writer.any.number(model.intercept), *map(writer.main_effect, model.features)]
    terms += [writer.pair(pair) for pair in model._figures["pairs"]]
    return kind.within_limit(kind.model(terms, model.link, list(columns.values())), language)


class _Writer:
    """Each term, on the link's scale. A row that the model has no answer for gets none from its main effects."""

    def __init__(self, model: Prediction, columns: dict[Any, Language]) -> None:
        self.model, self.parts, self.columns, self.any = model, model._parts, columns, next(iter(columns.values()))
        self.zero, self.keeps_missing = self.any.number(0.0), model._figures["missing"] == "keep"

    def main_effect(self, name: Any) -> str:
        column = self.columns[name]
        missing = column.number(self.model.missing_effects.get(name, 0.0)) if self.keeps_missing else column.nothing
        if name in self.parts.curves:
            return column.unless_missing(column.linked(self.parts.curves[name]._graph), missing)
        unseen = self.zero if name in self.model._figures["shrunk"] else column.nothing
        return column.by_level([column.number(effect) for effect in self.parts.factors[name].values()], unseen, missing)

    def pair(self, pair: tuple[Any, Any]) -> str:
        if (crossed := Crossed(*pair)) in self.parts.surfaces:
            return self._surface(crossed)
        curves: list[Within] = self.parts.of_pair(pair)
        number, factor = self.columns[curves[0].name], self.columns[curves[0].factor]
        each = [number.linked(term._graph) if (term := self.parts.curves[one]).edf else self.zero for one in curves]
        return number.unless_missing(factor.by_level(each, self.zero, self.zero), self.zero)

    def _surface(self, pair: Crossed) -> str:
        surface, first, second = self.parts.surfaces[pair], self.columns[pair.first], self.columns[pair.second]
        left, right = surface._tensor
        rows = surface._c.reshape(left.size, right.size)
        if pair.first in self.parts.factors:
            cells = [second.by_level(list(map(second.number, row)), self.zero, self.zero) for row in rows]
            return first.by_level(cells, self.zero, self.zero)
        each = zip(np.eye(left.size), rows)
        products = (f"{self._margin(pair.first, left, a)}*{self._margin(pair.second, right, b)}" for a, b in each)
        return first.unless_missing(second.unless_missing(f"({'+'.join(products)})", self.zero), self.zero)

    def _margin(self, name: Any, basis: Basis, c: Floats) -> str:
        is_cycle = self.parts.curves[name].period is not None
        return self.columns[name].linked(Graph(Curve(basis, c.copy()), extrapolate="constant", periodic=is_cycle))
