"""A curve as text for a database, a spreadsheet or a C compiler."""

import re
from collections.abc import Callable

import numpy as np

from .._base.arrays import Floats
from .._base.checks import one_of
from .._data.axis import Axis
from .._kernels.piecewise import EDGE, ORIGIN, PER_X, TERMS
from .._spline.graph import Graph

# Excel's longest formula, and SQLite's longest statement by default.
LONGEST = {"excel": 8192, "sql": 1_000_000}
# Excel reads only so many digits of a number.
EXCEL_DIGITS = 15
# A piece's rate goes into its terms, which is shorter, while its powers stay within this many decades.
LARGEST_POWER = 150
_CELL = r"\$?[A-Za-z]{1,3}\$?[1-9][0-9]{0,6}|(?!(?i:true|false|r|c)$)[A-Za-z_][A-Za-z_0-9]{0,254}"
_C_WORDS = """
    auto break case char const continue default do double else enum extern float for goto if inline int long
    register restrict return short signed sizeof static struct switch typedef union unsigned void volatile while
    asm typeof typeof_unqual bool true false nullptr alignas alignof constexpr static_assert thread_local
    exp floor linux unix math_errhandling NAN INFINITY MAXFLOAT
"""
_C_NAME = rf"(?!(?:{'|'.join(_C_WORDS.split())})$|M_|FP_|HUGE_|MATH_)[A-Za-z][A-Za-z_0-9]{{0,62}}"


def export(graph: Graph, axis: Axis, language: str, name: str | None) -> str:
    one_of(language, "language", ("sql", "excel", "c"))
    if axis.kind != "numbers" or axis.origin:
        unit = f"in {axis.unit}s " if axis.unit else ""
        raise ValueError(
            f"This fit counts x {unit}from the origin {axis.values(np.zeros(1))[0]}, which an export can't hold. "
            "Fit those numbers, and export that."
        )
    x = _named(language, {"excel": "A1"}.get(language, "x") if name is None else name)
    low, high = graph.curve.basis.ends
    rows, number = graph.table(0).rows, _excel_number if language == "excel" else _number
    if graph.periodic:
        rows, period = rows[1:-1], number(high - low)
        x = f"({x}-{period}*{'INT' if language == 'excel' else 'floor'}({x}/{period}))"
    nothing = {"sql": "NULL", "excel": "NA()", "c": "NAN"}[language]
    pieces = [nothing if np.isnan(row[TERMS]) else _polynomial(row, x, number) for row in rows]
    # A spreadsheet may read an edge and the cell with different last digits, so a tie goes to the piece that owns it.
    edges = rows[1:, EDGE]
    if language == "excel":
        edges = edges + np.where(edges > high, 4, -4) * np.abs(np.spacing(edges)) * (np.abs(edges) > 1e-290)
    tests = [f"{x}<={number(high)}" if edge == np.nextafter(high, np.inf) else f"{x}<{number(edge)}" for edge in edges]
    if language == "sql":
        cases = "".join(f"\n  WHEN {test} THEN {piece}" for test, piece in zip(tests, pieces))
        text = f"CASE WHEN {x} IS NULL THEN NULL{cases}\n  ELSE {pieces[-1]} END"
    else:
        text = _branches(tests, pieces, "IF({},{},{})" if language == "excel" else "({} ?\n    {} :\n    {})")
    exp = "EXP" if language == "excel" else "exp"
    text = {"identity": "({})", "log": exp + "({})", "logit": "(1.0/(1.0+" + exp + "(-({}))))"}[graph.link.name].format(
        text
    )
    if len(text) >= LONGEST.get(language, np.inf):
        raise ValueError(
            f"The curve takes {len(text):,} characters, and the limit for {language} is {LONGEST[language]:,}. "
            "Use fewer knots."
        )
    if language == "c":
        argument = name or "x"
        head = f"#include <math.h>\n\ndouble fastknots_curve(double {argument})"
        return f"{head}\n{{\n  return {argument} != {argument} ? NAN : {text};\n}}\n"
    return f"={text}" if language == "excel" else text


def _named(language: str, name: str) -> str:
    if not isinstance(name, str):
        raise TypeError(f"name must be text, not {name!r}.")
    if language == "sql" and name and "\0" not in name:
        return '"' + name.replace('"', '""') + '"'
    if language != "sql" and re.fullmatch(_CELL if language == "excel" else _C_NAME, name):
        return name
    wanted = {
        "sql": "a column's name",
        "excel": "a cell such as A1, or a defined name",
        "c": "a C identifier that isn't reserved",
    }
    raise ValueError(f"name must be {wanted[language]}, not {name!r}.")


def _number(value: float, exact: bool = True) -> str:
    return f"({float(value)!r})" if np.signbit(value) else repr(float(value))


def _excel_number(value: float, exact: bool = True) -> str:
    """A place is written as a sum where its last digits would be lost."""
    head = float(f"{value:.{EXCEL_DIGITS}g}")
    return f"({head!r}{value - head:+.3g})".upper() if exact and head != value else _number(head).upper()


def _polynomial(row: Floats, x: str, number: Callable[..., str]) -> str:
    """In powers of x less an origin of few digits, which every target reads exactly alike."""
    origin = float(f"{row[ORIGIN]:.{EXCEL_DIGITS}g}")
    shift = np.polynomial.Polynomial([(origin - row[ORIGIN]) * row[PER_X], 1.0])
    terms = np.trim_zeros(np.polynomial.Polynomial(row[TERMS:])(shift).coef, "b")
    u = f"({x}-{number(origin)})"
    if abs(np.log10(row[PER_X])) * len(terms) < LARGEST_POWER:
        terms = terms * row[PER_X] ** np.arange(len(terms))
    else:
        u += f"*{number(row[PER_X], False)}"
    text = number(terms[-1] if len(terms) else 0.0, False)
    for term in terms[-2::-1]:
        text = f"({text}*{u}+{number(term, False)})"
    return text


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
