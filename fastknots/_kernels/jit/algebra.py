"""The banded LDLᵀ of a spline fit, one interval at a time.

All that the rest of a fit needs to know of the rows on one side of a knot is a quadratic form in the
few B-spline coefficients that reach the knot: a *message*. Its basis is clamped at that knot, so it
doesn't depend on the knots beyond. `advance` carries a message over one more interval, from either
side. `join` closes the interval between a left and a right message and gives the whole set's score.

This is plain Python on `Lane` values; `lanes.Code` turns it into machine code.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import combinations_with_replacement, count
from math import inf, nan
from typing import Any, NamedTuple

import numpy as np

from ..._base.arrays import Floats
from .lanes import LANES, Code

# Slots of a message that kernels touch: rows to the left of its knot, the objective so far, its knot.
ROW, LOSS, KNOT = 0, 1, 2
# Rows of a tape also serve as scratch space, which needs this many slots.
MIN_SLOTS = 8
# Slots of a problem's constants.
TOTAL, LAM, SPREAD, PER_ROW = range(4)

# The penalties that a score can hold. Knots are searched without any other.
SCORED = ("jump", "curvature")

EPS = float(np.finfo(float).eps)
# A pivot this small beside the terms that it came from is singular.
MIN_PIVOT = 1e-12
# So is one under this. Its B-spline only grazes a row, and the huge coefficient that it needs has no digits.
GRAZING = 1e-24
# Added to differences of knots, so that coincident knots need no branch.
TINY = 1e-25
# The rounding that a score may carry up to degree 5, relative to Σwy². Less rejects more sets of close knots.
MAX_ROUNDING = 5e-10
# A covariate of which the spline leaves less than this share repeats it, and is passed over.
MIN_COVARIATE = 1e-8
_Y = 1000  # Variables from here up stand for the columns of y.


class Formula(NamedTuple):
    """What the machine code is specialised on. profiled: all columns but the last are covariates to be fitted."""

    degree: int
    penalty: str | None = None
    columns: int = 1
    profiled: bool = False

    @property
    def carried(self) -> range:
        """A message's coefficients. A jump involves one more, which is numbered -1."""
        return range(-1 if self.penalty == "jump" else 0, self.degree)

    @property
    def width(self) -> int:
        """Length of a table row: the centre, Σwuᵏ, and Σwyuᵏ for each column, padded."""
        return -(-(self.degree + 1) * (2 + self.columns) // LANES) * LANES

    @property
    def max_rounding(self) -> float:
        """The largest bound on a score's rounding error, relative to Σwy², that isn't rejected."""
        return MAX_ROUNDING * 10.0 ** max(0, self.degree - 5)


class Form:
    """A quadratic form in numbered coefficients and the columns of y, whose own squares are `loss`.

    crossed: the columns' squares and products are kept apart instead, as entries.
    """

    def __init__(self, crossed: bool = False) -> None:
        self.crossed = crossed
        self.entries: dict[tuple[int, int], Any] = defaultdict(float)
        self.loss: Any = 0.0

    def __getitem__(self, pair: tuple[int, int]) -> Any:
        return self.entries[min(pair), max(pair)]

    def __setitem__(self, pair: tuple[int, int], value: Any) -> None:
        self.entries[min(pair), max(pair)] = value

    def blend(self, k: int, keep: Any, spill: Any, variables: list[int]) -> None:
        """Substitute keep·cₖ + spill·cₖ₋₁ for cₖ."""
        cross = self[k - 1, k] + spill * self[k, k]
        self[k - 1, k - 1] += spill * (self[k - 1, k] + cross)
        self[k - 1, k], self[k, k] = keep * cross, keep * keep * self[k, k]
        for other in variables:
            if other not in (k - 1, k):
                self[k - 1, other] += spill * self[k, other]
                self[k, other] *= keep

    def substitute(self, v: int, ratios: dict[int, Any], optimal: bool) -> None:
        """Substitute -Σ ratios[k]·cₖ for cᵥ. Terms vanish if that is this form's own minimiser."""
        slope = {k: 0.0 if optimal else self[v, k] - ratios[k] * self[v, v] for k in ratios}
        for k, j in combinations_with_replacement(ratios, 2):
            if k < _Y or self.crossed:
                self[k, j] = self[k, j] - ratios[k] * self[v, j] - ratios[j] * slope[k]
            elif k == j:
                self.loss = self.loss - ratios[k] * (self[v, k] + slope[k])


class Message:
    """Three forms that undergo the same substitutions.

    `fit` is the penalised sum of squares, `penalty` its penalty alone, and `size` the magnitude of
    the terms that were added, which bounds the rounding error.
    """

    def __init__(self, formula: Formula) -> None:
        self.formula = formula
        self.fit, self.size, self.penalty = Form(formula.profiled), Form(), Form()
        self.forms = [self.fit, self.size] + ([self.penalty] if formula.penalty else [])
        self.ys = [_Y + column for column in range(formula.columns)]
        self.knots: list[Any] = [0.0] * max(formula.degree, 1)  # The nearest first.
        self.top: dict[int, Any] = defaultdict(float)  # The last piece's xᵖ term, for the next jump.
        self.scalars: dict[str, Any] = defaultdict(float)

    def _fields(self) -> Iterator[tuple[Any, Any]]:
        yield vars(self.fit), "loss"
        yield from ((self.knots, i) for i in range(len(self.knots)))
        yield from ((vars(form), "loss") for form in self.forms[1:])
        for pair in combinations_with_replacement([*self.formula.carried, *self.ys], 2):
            yield from ((form, pair) for form in self.forms if pair[0] < _Y or form.crossed)
        if self.formula.penalty:
            yield self.scalars, "edf"
        if self.formula.penalty == "jump":
            yield self.scalars, "interior"
            yield from ((self.top, k) for k in self.formula.carried)

    def values(self) -> list[Any]:
        return [holder[key] for holder, key in self._fields()]

    def read(self, code: Code, which: int) -> Message:
        for slot, (holder, key) in enumerate(self._fields(), LOSS):
            holder[key] = code.read(which, slot)
        return self

    def unclamp(self, beyond: list[Any]) -> None:
        """Change to the basis that has the knots `beyond`: de Boor's convex combinations, transposed."""
        p, near = self.formula.degree, self.knots
        for level in range(p - 1, 0, -1):
            for k in range(level, p):
                inverse = 1 / (beyond[k - level] - near[p - k] + TINY)
                keep, spill = (
                    (near[0] - near[p - k] + TINY) * inverse,
                    (beyond[k - level] - near[0]) * inverse,
                )
                for form in self.forms:
                    form.blend(k, keep, spill, [*self.formula.carried, *self.ys])
                self.top[k - 1], self.top[k] = self.top[k - 1] + spill * self.top[k], keep * self.top[k]

    def absorb(self, other: Message, number: dict[int, int]) -> None:
        """Add another message, whose coefficient k is number[k] here."""
        number = number | {y: y for y in self.ys}
        for mine, theirs in zip(self.forms, other.forms):
            mine.loss += theirs.loss
            for k, j in combinations_with_replacement(number, 2):
                mine[number[k], number[j]] += theirs[k, j]
        self.scalars["edf"] += other.scalars["edf"]

    def add_rows(self, code: Code, left: list[Any], right: list[Any]) -> list[list[Any]]:
        """Add an interval's Gram matrix P H Pᵀ, H being its moments, and return its pieces P."""
        p = self.formula.degree
        centre, *row = code.table_row(self.formula.width)
        pieces = _pieces(left, right, centre, p)
        for i, piece in enumerate(pieces):
            product = [_dot(piece, row[k:]) for k in range(p + 1)]
            for j in range(i, p + 1):
                self.fit[i, j] = _dot(product, pieces[j], self.fit[i, j])
            for y, start in zip(self.ys, count(2 * p + 1, p + 1)):
                self.fit[i, y] = _dot(piece, row[start:], self.fit[i, y])
            self.size[i, i] = _dot([c * c for c in piece], row[::2], self.size[i, i])
        if self.formula.penalty == "curvature":
            width = right[0] - left[0]
            length = width.if_above(0.0, width, 0.0) + (0.0 - width).if_above(0.0, 0.0 - width, 0.0)
            for node, weight in zip(*np.polynomial.legendre.leggauss(p - 1)):
                u = left[0] - centre + width * float((node + 1) / 2)
                bends = {i: _second_derivative(piece, u) for i, piece in enumerate(pieces)}
                self.penalise(bends, code.constant(LAM) * length * float(weight / 2))
        return pieces

    def add_jump(self, code: Code, side: Message, number: dict[int, int], pieces: list[list[Any]]) -> None:
        jump = defaultdict(float, {i: piece[-1] for i, piece in enumerate(pieces)})
        for k in number:
            jump[number[k]] -= side.top[k]
        self.penalise(jump, code.constant(LAM) * side.scalars["interior"])

    def penalise(self, row: dict[int, Any], weight: Any) -> None:
        for k, j in combinations_with_replacement(row, 2):
            term = weight * row[k] * row[j]
            for form in self.forms if k == j else (self.fit, self.penalty):
                form[k, j] += term

    def eliminate(self, v: int, rest: list[int]) -> None:
        """One step of LDLᵀ. Its share of the hat matrix's trace is the data's share of the pivot."""
        pivot = self.fit[v, v]
        inverse = pivot.if_above(MIN_PIVOT * self.size[v, v] + GRAZING, 1 / pivot, nan)
        self.scalars["edf"] += 1.0 - self.penalty[v, v] * inverse
        ratios = {k: self.fit[v, k] * inverse for k in rest + self.ys}
        for form in self.forms:
            form.substitute(v, ratios, optimal=form is self.fit)


def _dot(a: list[Any], b: list[Any], total: Any = 0.0) -> Any:
    for x, y in zip(a, b):
        total = total + x * y
    return total


def _second_derivative(piece: list[Any], u: Any) -> Any:
    value: Any = 0.0
    for k in range(len(piece) - 1, 1, -1):
        value = value * u + piece[k] * float(k * (k - 1))
    return value


def _pieces(left: list[Any], right: list[Any], centre: Any, p: int) -> list[list[Any]]:
    """Cox-de Boor on polynomials: the p + 1 B-splines of an interval, in powers of u = x - centre.

    `left` and `right` are the knots outward from the interval.
    """
    low, high = [t - centre for t in left], [t - centre for t in right]
    pieces: list[list[Any]] = [[1.0]]
    for k in range(1, p + 1):
        grown: list[list[Any]] = [[0.0] * (k + 1) for _ in range(k + 1)]
        for i, piece in enumerate(pieces):
            inverse = 1 / (right[i] - left[k - 1 - i] + TINY)
            for power, c in enumerate(piece):
                term = c * inverse
                grown[i][power] += high[i] * term
                grown[i][power + 1] -= term
                grown[i + 1][power] -= low[k - 1 - i] * term
                grown[i + 1][power + 1] += term
        pieces = grown
    return pieces


def _advance(formula: Formula, code: Code) -> None:
    p, old, knot = formula.degree, Message(formula).read(code, 0), code.knot()
    beyond = [knot] * len(old.knots)
    old.unclamp(beyond)
    pieces = old.add_rows(code, old.knots, beyond)
    if formula.penalty == "jump":
        old.add_jump(code, old, {k: k for k in formula.carried}, pieces)
    first = formula.carried.start
    old.eliminate(first, list(range(first + 1, p + 1)))
    new = Message(formula)
    new.absorb(old, {k + 1: k for k in formula.carried})
    new.knots = [knot, *old.knots[:-1]]
    new.top.update({i - 1: piece[-1] for i, piece in enumerate(pieces)})
    new.scalars["interior"] = 1.0
    for slot, value in enumerate(new.values(), LOSS):
        code.write(slot, value)


def _join(formula: Formula, code: Code) -> None:
    p, left, right = formula.degree, Message(formula).read(code, 0), Message(formula).read(code, 1)
    left.unclamp(right.knots)
    right.unclamp(left.knots)
    mirrored = {k: p - k for k in formula.carried}
    left.absorb(right, mirrored)
    pieces = left.add_rows(code, left.knots, right.knots)
    if formula.penalty == "jump":
        left.add_jump(code, left, {k: k for k in formula.carried}, pieces)
        left.add_jump(code, right, mirrored, pieces)
    variables = list(range(formula.carried.start, p + 1 - formula.carried.start))
    while variables:
        left.eliminate(variables.pop(0), variables)
    # The bound on rounding is added, so that rounding can't make a candidate win.
    rounding = EPS * left.size.loss
    score = code.constant(TOTAL) + left.fit.loss - left.penalty.loss + rounding
    if formula.profiled:
        score = score + _profiled(left.fit, left.ys)
    if formula.penalty:
        free = 1.0 - left.scalars["edf"] * code.constant(PER_ROW)
        inverse = free.if_above(0.0, 1 / free, nan)
        score = (score + code.constant(SPREAD)) * inverse * inverse - code.constant(SPREAD)
    code.write(
        0, (formula.max_rounding - rounding).if_above(0.0, score.if_above(-formula.max_rounding, score, inf), inf)
    )


def _profiled(fit: Form, columns: list[int]) -> Any:
    """Minus what the spline and the covariates explain of the last column. All were orthonormal at first."""
    while len(columns) > 1:
        first, *columns = columns
        pivot = fit[first, first] + 1.0
        inverse = pivot.if_above(MIN_COVARIATE, 1 / pivot, 0.0)
        fit.substitute(first, {k: fit[first, k] * inverse for k in columns}, optimal=True)
    return fit[columns[0], columns[0]]


def machine_code(formula: Formula) -> tuple[Code, Code]:
    """Builds the `advance` and `join` of a formula. Their addresses are good only while they live."""
    return Code(lambda code: _advance(formula, code)), Code(lambda code: _join(formula, code))


def end_messages(formula: Formula, m: int, ends: tuple[float, float], straighten: float) -> Floats:
    """The messages at the two ends of m rows, shape (2, slots·lanes).

    For a cubic, `straighten` is a weight on f″ there, as in a natural spline. Knots at δ and 2δ
    beyond an end make c₀ - 3c₁ + 2c₂ equal to δ²f″/3.
    """
    messages = _blank_messages(formula, straighten).copy()
    messages[1, ROW] = m
    messages[:, KNOT : KNOT + max(formula.degree, 1)] += np.array(ends)[:, None, None]
    return messages.reshape(2, -1)


@lru_cache(64)
def _blank_messages(formula: Formula, straighten: float) -> Floats:
    message = Message(formula)
    if straighten:
        message.penalise({0: 1.0, 1: -3.0, 2: 2.0}, straighten)
    if formula.penalty == "jump":  # No piece lies beyond the end, so a dummy stands for its coefficient.
        message.fit[-1, -1], message.scalars["edf"] = 1.0, -1.0
    values = [0.0, *message.values()]
    messages, near = np.array([values + [0.0] * (MIN_SLOTS - len(values))] * 2), max(formula.degree, 1)
    messages[:, KNOT : KNOT + near] = np.outer([-0.1, 0.1], np.arange(near)) * (straighten > 0)
    return np.repeat(messages[:, :, None], LANES, axis=2)
