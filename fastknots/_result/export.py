"""A curve as text for a database, a spreadsheet or a C compiler."""

from __future__ import annotations

import numpy as np

from .._base.checks import one_of
from .._data.axis import Axis
from .._spline.graph import Graph
from .languages.c import C
from .languages.excel import Excel
from .languages.language import Language
from .languages.sql import Sql

LANGUAGES: dict[str, type[Language]] = {"sql": Sql, "excel": Excel, "c": C}


def export(graph: Graph, axis: Axis, language: str, name: str | None, label: str) -> str:
    """label: x's own name, which is the default column."""
    kind = LANGUAGES[one_of(language, "language", tuple(LANGUAGES))]
    check_axis(axis, "x")
    return kind.within_limit(kind((kind.default_name or label) if name is None else name).text(graph), language)


def check_axis(axis: Axis, name: str) -> None:
    if axis.kind != "numbers" or axis.origin:
        unit = f"in {axis.unit}s " if axis.unit else ""
        raise ValueError(
            f"This fit counts {name} {unit}from the origin {axis.values(np.zeros(1))[0]}, which an export can't hold. "
            "Fit those numbers, and export that."
        )
