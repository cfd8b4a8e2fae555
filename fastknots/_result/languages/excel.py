"""Spreadsheet formulas."""

from __future__ import annotations

from string import ascii_uppercase
from typing import Any

import numpy as np

from ..._spline.graph import Graph
from .language import EXCEL_DIGITS, GREATEST_EXPONENT, LEAST_EXPONENT, Language, branches, quoted

# Excel takes text of up to 255 characters at once, of which some count twice, and up to 254 choices.
EXCEL_TEXT, EXCEL_CHOICES = 120, 250


class Excel(Language):
    _CELL = r"\$?[A-Za-z]{1,3}\$?[1-9][0-9]{0,6}"
    _NAME = r"(?!(?i:true|false|r[0-9]*(c[0-9]*)?|c[0-9]*)(?![\w.]))[^\W\d][\w.]{0,254}"
    _SHEET = r"[^\W\d][\w.]*|'([^'\[\]:*?/\\|\0-\x1f]|'')+'"
    _HEADER = r"([^\[\]#'\0-\x1f]|'[\[\]#'])+"
    names = rf"(({_SHEET})!)?({_CELL}|{_NAME})|({_NAME})?\[@(\w+|\[{_HEADER}\])\]"
    wanted = "a cell such as A1 or Sheet1!A1, a table's column such as [@dose], or a defined name"
    default_name, longest, nothing, floor = "A1", 8192, "NA()", "INT"

    def text(self, graph: Graph) -> str:
        return "=" + self.unless_missing(self._mean(self.linked(graph), graph.link.name), self.nothing)

    @classmethod
    def model(cls, terms: list[str], link: str, columns: list[Language]) -> str:
        return "=" + cls._mean(f"({'+'.join(terms)})", link)

    @classmethod
    def feature_name(cls, label: str, place: int) -> str:
        """The cells of the first row."""
        return (ascii_uppercase[place // 26 - 1] if place >= 26 else "") + ascii_uppercase[place % 26] + "1"

    def linked(self, graph: Graph) -> str:
        self._jumps, self._ends = graph.curve.basis.jumps, graph.curve.basis.ends
        return branches(*self.pieces(graph, f"VALUE({self.name})"), "IF({},{},{})")

    def unless_missing(self, value: str, missing: str) -> str:
        return f'IF(TRIM({self.name})="",{missing},{value})'

    def has_level(self, level: Any) -> str:
        if not self.is_text:
            return f"({self.name}={str(level).upper() if isinstance(level, bool) else self.number(level)})"
        text = str(level)
        parts = (quoted(text[at : at + EXCEL_TEXT], '"') for at in range(0, len(text) + 1, EXCEL_TEXT))
        return f"EXACT({self.name},{'&'.join(parts)})"

    def first_of(self, cases: list[tuple[str, str]], otherwise: str) -> str:
        """Nested tests would pass the limit on depth."""
        if len(cases) > EXCEL_CHOICES:
            otherwise, cases = self.first_of(cases[EXCEL_CHOICES:], otherwise), cases[:EXCEL_CHOICES]
        place = "".join(f"+{i}*{test}" for i, (test, _) in enumerate(cases, 1))
        return f"CHOOSE(1{place},{otherwise},{','.join(value for _, value in cases)})"

    @staticmethod
    def _mean(eta: str, link: str) -> str:
        held = f"MEDIAN({LEAST_EXPONENT},{GREATEST_EXPONENT if link == 'log' else -LEAST_EXPONENT},{eta})"
        return {"identity": eta, "log": f"EXP({held})", "logit": f"1/(1+EXP(-{held}))"}[link]

    def number(self, value: float) -> str:
        return super().number(float(f"{value:.{EXCEL_DIGITS}g}")).upper().removesuffix(".0")

    def place(self, value: float) -> str:
        """As a sum where its last digits would be lost."""
        head = self.number(value)
        return head if float(head) == value else f"({head}{value - float(head):+.3G})"

    def before(self, x: str, edge: float, is_last: bool) -> str:
        """A spreadsheet may read an edge and the cell with other last digits, so a tie goes to the edge's own piece."""
        if self._ends[0] < edge < self._ends[1] and edge not in self._jumps and abs(edge) < np.ptp(self._ends):
            return f"{x}<{self.number(edge)}"  # The two pieces agree there.
        slack = 4 * abs(np.spacing(edge)) * (abs(edge) > 1e-290)
        return super().before(x, edge + slack if is_last else edge - slack, is_last)
