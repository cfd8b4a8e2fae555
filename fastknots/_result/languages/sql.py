"""SQL expressions."""

from __future__ import annotations

import re
from typing import Any

from ..._spline.graph import Graph
from .language import GREATEST_EXPONENT, LEAST_EXPONENT, Language, quoted

_APOSTROPHE = "'"


class Sql(Language):
    """One text for SQLite, DuckDB and PostgreSQL."""

    names, wanted, nothing = r"[^\0]+", "a column's name", "NULL"
    longest = 1_000_000  # SQLite's longest statement, by default.
    # SQLite reads "Infinity" as 0, and the others refuse a number that overflows.
    _INFINITY = (
        "CAST(CASE WHEN CAST('Infinity' AS DOUBLE PRECISION)>0 THEN 'Infinity' ELSE '9e999' END AS DOUBLE PRECISION)"
    )

    def text(self, graph: Graph) -> str:
        tests, pieces = self.pieces(graph, self._number)
        pieces = [
            self._mean(piece, graph.link.name, i in (0, len(tests)) or graph.extrapolate == "reflect")
            for i, piece in enumerate(pieces)
        ]
        cases = [self._no_such_column(), (self._is_missing, self.nothing), *zip(tests, pieces)]
        return f"CAST({self.first_of(cases, pieces[-1])} AS DOUBLE PRECISION)"

    @classmethod
    def model(cls, terms: list[str], link: str, columns: list[Language]) -> str:
        return "CAST(" + cls._mean("(" + "\n+ ".join(terms) + ")", link, True) + " AS DOUBLE PRECISION)"

    @classmethod
    def feature_name(cls, label: str, place: int) -> str:
        return label

    def linked(self, graph: Graph) -> str:
        tests, pieces = self.pieces(graph, self._number)
        return self.first_of(list(zip(tests, pieces)), pieces[-1]) if tests else pieces[0]

    def unless_missing(self, value: str, missing: str) -> str:
        guards = [] if self.name in self.levels else [self._no_such_column()]
        return self.first_of([*guards, (self._is_missing, missing)], value)

    def has_level(self, level: Any) -> str:
        if isinstance(level, bool):  # SQLite holds 0 and 1.
            return f"CAST({self._column} AS TEXT) IN ('{str(level).lower()}','{level:d}')"
        return (
            f"CAST({self._column} AS TEXT)={quoted(str(level), _APOSTROPHE)}"
            if self.is_text
            else f"{self._number}={self.number(level)}"
        )

    def first_of(self, cases: list[tuple[str, str]], otherwise: str) -> str:
        return "CASE" + "".join(f"\n  WHEN {test} THEN {value}" for test, value in cases) + f"\n  ELSE {otherwise} END"

    def number(self, value: float) -> str:
        """Without an exponent, DuckDB would read a decimal."""
        return text if "e" in (text := super().number(value)) else text + "e0"

    @property
    def _column(self) -> str:
        return quoted(self.name, '"')

    @property
    def _number(self) -> str:
        return f"CAST({self._column} AS DOUBLE PRECISION)"

    def _no_such_column(self) -> tuple[str, str]:
        """SQLite reads a quoted name that it doesn't know as a string. An overflow stops such a query."""
        column = self._column
        test = f"CAST({column} AS TEXT)={quoted(self.name, _APOSTROPHE)}"
        if re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", self.name):  # A column may hold its own name. A string is no number.
            test += f" AND {column}<>{self.name}"
        return test, f"abs(-9223372036854775807-CAST({column} IS NOT NULL AS INTEGER)) /* no such column */"

    @property
    def _is_missing(self) -> str:
        """NULL and, for a number, NaN and text such as "" or "NA", which SQLite would cast to 0."""
        text, is_null = f"CAST({self._column} AS TEXT)", f"{self._column} IS NULL"
        if self.is_text or any(isinstance(level, bool) for level in self.levels):
            return is_null
        return f"{is_null} OR ltrim({text},'+-.eE ')='' OR ltrim({text},'0123456789+-.eE ')<>''"

    @classmethod
    def _mean(cls, eta: str, link: str, is_unbounded: bool) -> str:
        if link == "identity" or eta == cls.nothing:
            return eta
        eta = f"CAST({eta} AS DOUBLE PRECISION)"
        mean, top = (f"exp({eta})", cls._INFINITY) if link == "log" else (f"1/(1+exp(-{eta}))", "1")
        if not is_unbounded:
            return mean
        highest = GREATEST_EXPONENT if link == "log" else -LEAST_EXPONENT
        return f"CASE WHEN {eta}<{LEAST_EXPONENT} THEN 0 WHEN {eta}>{highest} THEN {top} ELSE {mean} END"
