"""A curve as text for a database, a spreadsheet or a C compiler."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from .._base.arrays import Floats
from .._base.checks import one_of
from .._data.axis import Axis
from .._kernels.piecewise import EDGE, ORIGIN, PER_X, TERMS
from .._spline.graph import Graph

# Excel reads only so many digits of a number.
EXCEL_DIGITS = 15
# A piece's rate goes into its terms, which is shorter, while its powers stay within this many decades.
LARGEST_POWER = 150
# Outside these, exp overflows or underflows, which PostgreSQL and spreadsheets take for an error.
LEAST_EXPONENT, GREATEST_EXPONENT = -708.0, 709.78


def export(graph: Graph, axis: Axis, language: str, name: str | None, label: str) -> str:
    """label: x's own name, which is the default column."""
    kind = LANGUAGES[one_of(language, "language", tuple(LANGUAGES))]
    if axis.kind != "numbers" or axis.origin:
        unit = f"in {axis.unit}s " if axis.unit else ""
        raise ValueError(
            f"This fit counts x {unit}from the origin {axis.values(np.zeros(1))[0]}, which an export can't hold. "
            "Fit those numbers, and export that."
        )
    name = (kind.default_name or label) if name is None else name
    if not isinstance(name, str):
        raise TypeError(f"name must be text, not {name!r}.")
    if not re.fullmatch(kind.names, name):
        raise ValueError(f"name must be {kind.wanted}, not {name!r}.")
    text = kind(name).text(graph)
    if len(text) > kind.longest:
        raise ValueError(
            f"The curve takes {len(text):,} characters, and the limit for {language} is {kind.longest:,}. "
            "Use fewer knots."
        )
    return text


class Language(ABC):
    """Writes a curve of the x that `name` holds. `names` matches those that it takes, and `wanted` describes them."""

    names: ClassVar[str]
    wanted: ClassVar[str]
    default_name: ClassVar[str | None] = None
    longest: ClassVar[float] = np.inf
    nothing: ClassVar[str]
    floor: ClassVar[str] = "floor"

    def __init__(self, name: str) -> None:
        self.name = name

    @abstractmethod
    def text(self, graph: Graph) -> str: ...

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


class Sql(Language):
    """One text for SQLite, DuckDB and PostgreSQL."""

    names, wanted, nothing = r"[^\0]+", "a column's name", "NULL"
    longest = 1_000_000  # SQLite's longest statement, by default.
    # SQLite reads "Infinity" as 0, and the others refuse a number that overflows.
    _INFINITY = (
        "CAST(CASE WHEN CAST('Infinity' AS DOUBLE PRECISION)>0 THEN 'Infinity' ELSE '9e999' END AS DOUBLE PRECISION)"
    )

    def text(self, graph: Graph) -> str:
        column = '"' + self.name.replace('"', '""') + '"'
        tests, pieces = self.pieces(graph, f"CAST({column} AS DOUBLE PRECISION)")
        pieces = [
            self._mean(piece, graph.link.name, i in (0, len(tests)) or graph.extrapolate == "reflect")
            for i, piece in enumerate(pieces)
        ]
        cases = [self._no_such_column(column), self._no_number(column), *zip(tests, pieces)]
        lines = "".join(f"\n  WHEN {test} THEN {value}" for test, value in cases)
        return f"CAST(CASE{lines}\n  ELSE {pieces[-1]} END AS DOUBLE PRECISION)"

    def number(self, value: float) -> str:
        """Without an exponent, DuckDB would read a decimal."""
        return text if "e" in (text := super().number(value)) else text + "e0"

    def _no_such_column(self, column: str) -> tuple[str, str]:
        """SQLite reads a quoted name that it doesn't know as a string. An overflow stops such a query."""
        test = f"CAST({column} AS TEXT)='" + self.name.replace("'", "''") + "'"
        if re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", self.name):  # A column may hold its own name. A string is no number.
            test += f" AND {column}<>{self.name}"
        return test, f"abs(-9223372036854775807-CAST({column} IS NOT NULL AS INTEGER)) /* no such column */"

    def _no_number(self, column: str) -> tuple[str, str]:
        """NULL, NaN, and text such as "" or "NA", which SQLite would cast to 0."""
        text = f"CAST({column} AS TEXT)"
        return f"{column} IS NULL OR ltrim({text},'+-.eE ')='' OR ltrim({text},'0123456789+-.eE ')<>''", "NULL"

    def _mean(self, eta: str, link: str, is_unbounded: bool) -> str:
        if link == "identity" or eta == self.nothing:
            return eta
        eta = f"CAST({eta} AS DOUBLE PRECISION)"
        mean, top = (f"exp({eta})", self._INFINITY) if link == "log" else (f"1/(1+exp(-{eta}))", "1")
        if not is_unbounded:
            return mean
        highest = GREATEST_EXPONENT if link == "log" else -LEAST_EXPONENT
        return f"CASE WHEN {eta}<{LEAST_EXPONENT} THEN 0 WHEN {eta}>{highest} THEN {top} ELSE {mean} END"


class Excel(Language):
    _CELL = r"\$?[A-Za-z]{1,3}\$?[1-9][0-9]{0,6}"
    _NAME = r"(?!(?i:true|false|r[0-9]*(c[0-9]*)?|c[0-9]*)(?![\w.]))[^\W\d][\w.]{0,254}"
    _SHEET = r"[^\W\d][\w.]*|'([^'\[\]:*?/\\|\0-\x1f]|'')+'"
    _HEADER = r"([^\[\]#'\0-\x1f]|'[\[\]#'])+"
    names = rf"(({_SHEET})!)?({_CELL}|{_NAME})|({_NAME})?\[@(\w+|\[{_HEADER}\])\]"
    wanted = "a cell such as A1 or Sheet1!A1, a table's column such as [@dose], or a defined name"
    default_name, longest, nothing, floor = "A1", 8192, "NA()", "INT"

    def text(self, graph: Graph) -> str:
        self._jumps = graph.curve.basis.jumps
        self._ends = graph.curve.basis.ends
        eta = _branches(*self.pieces(graph, f"VALUE({self.name})"), "IF({},{},{})")
        held = f"MEDIAN({LEAST_EXPONENT},{GREATEST_EXPONENT if graph.link.name == 'log' else -LEAST_EXPONENT},{eta})"
        mean = {"identity": eta, "log": f"EXP({held})", "logit": f"1/(1+EXP(-{held}))"}[graph.link.name]
        return f'=IF(TRIM({self.name})="",NA(),{mean})'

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


class C(Language):
    _WORDS = """
        auto break case char const continue default do double else enum extern float for goto if inline int long
        register restrict return short signed sizeof static struct switch typedef union unsigned void volatile while
        asm typeof typeof_unqual bool true false nullptr alignas alignof constexpr static_assert thread_local
        exp floor linux unix math_errhandling NAN INFINITY MAXFLOAT
    """
    names = rf"(?!(?:{'|'.join(_WORDS.split())})$|M_|FP_|HUGE_|MATH_)[A-Za-z][A-Za-z_0-9]{{0,62}}"
    wanted, default_name, nothing = "a C identifier that isn't reserved", "x", "NAN"

    def text(self, graph: Graph) -> str:
        x = self.name
        eta = _branches(*self.pieces(graph, x), "({} ?\n    {} :\n    {})")
        mean = {"identity": eta, "log": f"exp({eta})", "logit": f"1.0/(1.0+exp(-({eta})))"}[graph.link.name]
        return f"#include <math.h>\n\ndouble fastknots_curve(double {x})\n{{\n  return {x} != {x} ? NAN : {mean};\n}}\n"


LANGUAGES: dict[str, type[Language]] = {"sql": Sql, "excel": Excel, "c": C}


def _branches(tests: list[str], pieces: list[str], form: str) -> str:
    """A balanced tree, which stays far inside any limit on nesting."""
    if not tests:
        return pieces[0]
    half = len(tests) // 2
    return form.format(
        tests[half],
        _branches(tests[:half], pieces[: half + 1], form),
        _branches(tests[half + 1 :], pieces[half + 1 :], form),
    )
