"""What the languages have in common: curves as polynomial pieces, and factors as cases."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np

from ..._base.arrays import Floats
from ..._base.text import printable
from ..._kernels.piecewise import EDGE, ORIGIN, PER_X, TERMS
from ..._spline.graph import Graph

# Excel reads only so many digits of a number.
EXCEL_DIGITS = 15
# A piece's rate goes into its terms, which is shorter, while its powers stay within this many decades.
LARGEST_POWER = 150
# Outside these, exp overflows or underflows, which PostgreSQL and spreadsheets take for an error.
LEAST_EXPONENT, GREATEST_EXPONENT = -708.0, 709.78


class Language(ABC):
    """Writes functions of the column that `name` holds, which is a factor if it has `levels`.

    `names` matches those that it takes, and `wanted` describes them.
    """

    names: ClassVar[str]
    wanted: ClassVar[str]
    default_name: ClassVar[str | None] = None
    longest: ClassVar[float] = np.inf
    nothing: ClassVar[str]
    floor: ClassVar[str] = "floor"

    def __init__(self, name: str, levels: list[Any] | None = None) -> None:
        if not isinstance(name, str):
            raise TypeError(f"name must be text, not {name!r}.")
        if not re.fullmatch(self.names, name):
            raise ValueError(f"name must be {self.wanted}, not {name!r}.")
        self.name, self.levels = name, levels or []
        if any(isinstance(level, str) and "\0" in level for level in self.levels):
            raise ValueError(f"{printable(name)} has a level with a null character, which an export can't hold.")
        # Those of an id past a float's digits are compared as text.
        self.is_text = any(
            not (level is None or (isinstance(level, int | float) and abs(level) < 10**EXCEL_DIGITS))
            for level in self.levels
        )

    @classmethod
    def within_limit(cls, text: str, language: str) -> str:
        if len(text) > cls.longest:
            raise ValueError(
                f"It takes {len(text):,} characters, and the limit for {language} is {cls.longest:,}. "
                "Use fewer knots, levels or pairs."
            )
        return text

    @abstractmethod
    def text(self, graph: Graph) -> str:
        """A whole fit."""

    @classmethod
    @abstractmethod
    def model(cls, terms: list[str], link: str, columns: list[Language]) -> str:
        """A whole model."""

    @classmethod
    @abstractmethod
    def feature_name(cls, label: str, place: int) -> str:
        """The default one."""

    @abstractmethod
    def linked(self, graph: Graph) -> str:
        """A curve on the link's scale, for an x that is there."""

    @abstractmethod
    def unless_missing(self, value: str, missing: str) -> str: ...

    def by_level(self, values: list[str], unseen: str, missing: str) -> str:
        """values: one for each level. That of None, where it is a level, takes the place of `missing`."""
        known = dict(zip(self.levels, values))
        missing = known.pop(None, missing)
        cases = [(self.has_level(level), value) for level, value in known.items() if value != unseen]
        return self.unless_missing(self.first_of(cases, unseen) if cases else unseen, missing)

    @abstractmethod
    def has_level(self, level: Any) -> str: ...

    @abstractmethod
    def first_of(self, cases: list[tuple[str, str]], otherwise: str) -> str:
        """The value whose test holds."""

    def number(self, value: float) -> str:
        return repr(float(value))

    def place(self, value: float) -> str:
        """A number whose last digits matter."""
        return self.number(value)

    def before(self, x: str, edge: float, is_last: bool) -> str:
        """The test for the piece that ends at an edge. The last piece within the data holds its right end."""
        return f"{x}<={self.place(np.nextafter(edge, -np.inf))}" if is_last else f"{x}<{self.place(edge)}"

    def pieces(self, graph: Graph, x: str) -> tuple[list[str], list[str]]:
        """The tests that end each piece but the last, and each piece on the link's scale."""
        (low, high), rows = graph.curve.basis.ends, graph.table(0).rows
        if graph.periodic:
            rows, period = rows[1:-1], self.place(high - low)
            x = f"({x}-{period}*{self.floor}({x}/{period}))"
        tests = [self.before(x, edge, edge == np.nextafter(high, np.inf)) for edge in rows[1:, EDGE]]
        return tests, [self.nothing if np.isnan(row[TERMS]) else self._polynomial(row, x) for row in rows]

    def _polynomial(self, row: Floats, x: str) -> str:
        """In powers of x less an origin of few digits, which every target reads exactly alike."""
        origin = float(f"{row[ORIGIN]:.{EXCEL_DIGITS}g}")
        shift = np.polynomial.Polynomial([(origin - row[ORIGIN]) * row[PER_X], 1.0])
        terms = np.trim_zeros(np.polynomial.Polynomial(row[TERMS:])(shift).coef, "b")
        u = f"({x}{self._signed(-origin)})"
        if abs(np.log10(abs(row[PER_X]))) * len(terms) < LARGEST_POWER:
            terms = terms * row[PER_X] ** np.arange(len(terms))
        else:
            u += f"*{self.number(row[PER_X])}"
        text = self.number(terms[-1] if len(terms) else 0.0)
        for term in terms[-2::-1]:
            text = f"({text}*{u}{self._signed(term)})"
        return text

    def _signed(self, value: float) -> str:
        return ("-" if value < 0 else "+") + self.number(abs(value))


def quoted(text: str, mark: str) -> str:
    return mark + text.replace(mark, 2 * mark) + mark


def branches(tests: list[str], pieces: list[str], form: str) -> str:
    """A balanced tree, which stays far inside any limit on nesting."""
    if not tests:
        return pieces[0]
    half = len(tests) // 2
    return form.format(
        tests[half],
        branches(tests[:half], pieces[: half + 1], form),
        branches(tests[half + 1 :], pieces[half + 1 :], form),
    )
