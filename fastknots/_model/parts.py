"""The names of an additive model's terms that are no column of its table."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

# What may become of a row that lacks a feature.
MISSING_WAYS = ("drop", "keep")


@dataclass(frozen=True)
class Missing:
    """A factor of two levels: whether a feature of numbers is there, or missing."""

    name: Any


@dataclass(frozen=True)
class Within:
    """What a feature's curve gains within one level of a factor, which has that `place` among its levels."""

    name: Any
    factor: Any
    place: int


@dataclass(frozen=True)
class Crossed:
    """A surface on two features of numbers, or on two factors."""

    first: Any
    second: Any


def features_of(part: Any) -> tuple[Any, ...]:
    """The columns that a term reads."""
    if isinstance(part, Crossed):
        return part.first, part.second
    if isinstance(part, Within):
        return part.name, part.factor
    return (part.name if isinstance(part, Missing) else part,)
