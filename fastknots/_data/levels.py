"""The levels of a factor: which a model has, which a new row holds, and their form in a saved file."""

from __future__ import annotations

import importlib.util
import json
from typing import Any

import numpy as np

from .._base.arrays import Ints
from .._base.text import printable
from .columns import Column, read_labels


def renumbered(codes: Ints) -> tuple[Ints, Ints]:
    """The distinct codes, and each one's place among those. Unlike `numpy.unique`, it sorts nothing."""
    is_seen = np.bincount(codes) > 0
    return is_seen.nonzero()[0], (is_seen.cumsum() - 1)[codes]


def seen_levels(column: Column, rows: np.ndarray) -> Column:
    """The factor with only the levels that these rows hold. The other rows count as missing."""
    assert column.levels is not None
    codes = np.full(len(rows), -1)
    seen, codes[rows] = renumbered(column.values[rows])
    return column._replace(values=codes, levels=[column.levels[code] for code in seen])


def codes_among(levels: list[Any], column: Column, name: Any, takes_unseen: bool) -> Ints:
    """Each row's place among a model's levels. It is -1 where it is missing, and one past the last where unseen."""
    column = read_labels(column, printable(name))
    column = seen_levels(column, ~column.missing)
    assert column.levels is not None
    places = {plain(level): place for place, level in enumerate(levels)}
    if not takes_unseen and (unseen := [level for level in column.levels if plain(level) not in places]):
        raise ValueError(f"{printable(name)} holds the level {unseen[0]!r}, which the model has not seen.")
    return np.array([*(places.get(plain(level), len(levels)) for level in column.levels), -1])[column.values]


def saved(label: Any) -> str:
    """A name or a level as JSON text, so that an integer stays one. What JSON has no type for is saved as text."""
    if _is_interval(label) and all(isinstance(plain(end), int | float) for end in (label.left, label.right)):
        return json.dumps({"left": plain(label.left), "right": plain(label.right), "closed": label.closed})
    return json.dumps(plain(label))


def loaded(text: str) -> Any:
    value = json.loads(text)
    if not isinstance(value, dict):
        return plain(value)
    left, right, closed = value["left"], value["right"], value["closed"]
    if importlib.util.find_spec("pandas") is None:
        return _interval_text(left, right, closed)
    import pandas as pd

    return pd.Interval(left, right, closed)


def plain(label: Any) -> Any:
    """A plain value that is the same for a label, for its twin in another library, and for its saved form."""
    if _is_interval(label):
        return _interval_text(label.left, label.right, label.closed)
    if isinstance(label, tuple | list):
        return tuple(map(plain, label))
    if hasattr(label, "isoformat") or isinstance(label, np.datetime64):
        return _time_text(label)
    value = label.item() if isinstance(label, np.generic) else label
    return value if isinstance(value, str | int | float | None) else str(label)


def _time_text(label: Any) -> str:
    text = label.isoformat() if hasattr(label, "isoformat") else str(label.astype("M8[us]")).removesuffix(".000000")
    return text.removesuffix("T00:00:00")


def _is_interval(label: Any) -> bool:
    return type(label).__name__ == "Interval" and hasattr(label, "closed")


def _interval_text(left: Any, right: Any, closed: str) -> str:
    ends = (str(plain(end)).removesuffix(".0") for end in (left, right))
    return (
        ("[" if closed in ("left", "both") else "(") + ", ".join(ends) + ("]" if closed in ("right", "both") else ")")
    )
