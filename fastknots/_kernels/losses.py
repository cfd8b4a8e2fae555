"""Each loss near a curve, as weighted least squares.

A row's loss is given by four numbers at a weight of 1: its deviance, its pull, which is minus half of the deviance's
slope in η, its information, which is half of the expected second derivative, and the curvature that Newton's method
takes for the same. The families' deviances are linear in y, apart from a constant. So they hold for means of rows,
and for the nodes of cells, whose y may lie a little outside the family's range.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .._base.arrays import Floats
from .compiler import greater, inline, kernel, lesser
from .piecewise import Lookup, look_up

HAMPEL, HUBER, QUANTILE, POISSON, BINOMIAL, GAMMA, TWEEDIE = range(7)
# In scales: a residual's robust pull grows up to the first, holds up to the second, and is gone at the third.
LINEAR, HELD, GONE = 1.5, 3.0, 6.0
# The weight that an outlier keeps, so that it still counts as a row.
LEAST_WEIGHT = 1e-8
# Newton's method gives a row outside a quantile's corner this share of the curvature that would bound its loss.
OUTER_CURVATURE = 0.2
# It gives a gamma or Tweedie row at least this share of its expected curvature, which bounds its step.
LEAST_CURVATURE = 0.02
# An event at a vanishing mean asks for no longer step than this. No halving would tame one of e⁴⁰.
LONGEST_STEP = 1e4
# The least mean, and the least share of failures.
TINY, EPS = 1e-300, float(np.finfo(float).eps)
# Steps that find a quantile's corner. Each is Newton's, or else halves the bracket.
CORNER_STEPS = 60


class Form(NamedTuple):
    """An M-estimator's pull is divided by `slope`, its mean derivative, so that the information is 1.

    A quantile's corner has a `share` of the rows below it. It lies at a scaled residual of `shift`, and is rounded
    over `reach` to each side. `power` is Tweedie's.
    """

    kind: int
    slope: float = 1.0
    share: float = 0.5
    reach: float = 1.0
    shift: float = 0.0
    power: float = 1.5


@inline
def _robust(u: float, redescends: bool) -> tuple[float, float, float, float]:
    """Hampel's loss, or Huber's. The curvature is that of a parabola which lies above it."""
    size = lesser(abs(u), GONE) if redescends else abs(u)
    faded = greater(size - HELD, 0.0) if redescends else 0.0
    kept = greater(1 - faded / (GONE - HELD), LEAST_WEIGHT)
    deviance = size * size - greater(size - LINEAR, 0.0) ** 2 - LINEAR * faded * faded / (GONE - HELD)
    return deviance, lesser(greater(u, -LINEAR), LINEAR) * kept, kept, kept * LINEAR / greater(abs(u), LINEAR)


@inline
def _check(u: float, share: float, reach: float) -> tuple[float, float, float, float]:
    """The check loss, with a rounded corner."""
    rounding = greater(reach - abs(u), 0.0) ** 2 / (4 * reach) - reach * share * (1 - share)
    pull = lesser(greater(u / (2 * reach), -0.5), 0.5) + (share - 0.5)
    curvature = 1 / (2 * reach) if abs(u) <= reach else OUTER_CURVATURE * abs(pull) / abs(u)
    return 2 * (u * (share - (u < 0)) + rounding), pull, 1.0, curvature


@inline
def _own_log(y: float) -> float:
    return y * np.log(abs(y)) if y != 0 and y != 1 else 0.0


@inline
def _family(kind: int, power: float, y: float, eta: float) -> tuple[float, float, float, float, float]:
    """The four numbers, and the variance function."""
    if kind == BINOMIAL:
        odds = np.exp(-abs(eta))
        mean = (odds if eta < 0 else 1.0) / (1 + odds)
        variance = greater(mean, TINY) * greater(1 - mean, EPS)
        deviance = _own_log(y) + _own_log(1 - y) + greater(eta, 0.0) + np.log1p(odds) - y * eta
        information = greater(variance, abs(y - mean) / LONGEST_STEP)
        return 2 * deviance, y - mean, information, information, variance
    mean = np.exp(eta)
    if kind == POISSON:
        variance = greater(mean, TINY)
        information = greater(variance, abs(y - mean) / LONGEST_STEP)
        return 2 * (_own_log(y) - y * eta - y + mean), y - mean, information, information, variance
    ratio = y / mean if y != 0 else 0.0
    if kind == TWEEDIE:
        rise, fall = 2 - power, power - 1
        information = greater(np.exp(rise * eta), TINY)
        own = np.exp(rise * np.log(abs(y))) if y != 0 else 0.0
        deviance = information * (ratio / fall + 1 / rise) - own / (rise * fall)
        curvature = information * greater(rise + fall * ratio, LEAST_CURVATURE)
        return 2 * deviance, information * (ratio - 1), information, curvature, greater(mean * mean / information, TINY)
    return 2 * (ratio - 1 - np.log(abs(y) + TINY) + eta), ratio - 1, 1.0, greater(ratio, LEAST_CURVATURE), mean * mean


@inline
def _scaled(form: Form, miss: float, scale: float) -> tuple[float, float, float, float]:
    """An M-estimator's four numbers, in y's own units."""
    u, gain = miss / scale - form.shift, 1 / form.slope
    if form.kind == QUANTILE:
        deviance, pull, information, curvature = _check(u, form.share, form.reach)
    else:
        deviance, pull, information, curvature = _robust(u, form.kind == HAMPEL)
    return deviance * scale * scale * gain, pull * scale * gain, information, curvature * gain


@kernel
def reweigh(
    form: Form, rows: tuple[Floats, Floats, Floats], curve: Lookup, scales: Lookup, units: tuple[float, float]
) -> tuple[Floats, float]:
    """`expand` for a pass over many rows under an M-estimator, with the curve and the scale looked up at each x.

    rows: x, y and w, which may be empty. units: the weight that the scales are for, and the emphasis at a scale of 1.
    Returns the working response and its weight, (2, rows), and the deviance. Unusable rows get no weight.
    """
    (x, y, w), (unit, emphasis) = rows, units
    out, total = np.empty((2, len(x))), 0.0
    for i in range(len(x)):
        weight, eta, scale = w[i] if len(w) else 1.0, look_up(curve, x[i]), look_up(scales, x[i])
        own = scale * np.sqrt(unit / weight) if len(w) and form.kind != QUANTILE else scale
        deviance, pull, information, _ = _scaled(form, y[i] - eta, own)
        if x[i] == x[i] and y[i] == y[i] and weight > 0:
            weight *= emphasis / (scale * scale)
            out[0, i], out[1, i], total = eta + pull / information, weight * information, total + weight * deviance
        else:
            out[0, i] = out[1, i] = 0.0
    return out, total / unit


@kernel
def expand(form: Form, y: Floats, w: Floats, spread: Floats, scale: Floats, eta: Floats, newton: bool) -> Floats:
    """Four rows: the working response, its weight, the working spread, and the deviance times w.

    `scale` is an M-estimator's, for each row or for all.
    """
    out = np.empty((4, len(y)))
    for i in range(len(y)):
        if form.kind >= POISSON:
            deviance, pull, information, curvature, variance = _family(form.kind, form.power, y[i], eta[i])
        else:
            deviance, pull, information, curvature = _scaled(form, y[i] - eta[i], scale[lesser(i, len(scale) - 1)])
            variance = 1.0
        weight = curvature if newton else information
        out[0, i], out[1, i] = eta[i] + pull / weight, w[i] * weight
        out[2, i], out[3, i] = spread[i] / variance if spread[i] else 0.0, w[i] * deviance
    return out


@kernel
def corner(u: Floats, w: Floats, share: float, reach: float, start: float) -> tuple[float, float]:
    """The place at which the sorted residuals' check loss is least, and the weight within reach of it."""
    low, high, at, inside = u[0] - reach, u[-1] + reach, start, 0.0
    for _ in range(CORNER_STEPS):
        total = inside = 0.0
        for i in range(len(u)):
            total += w[i] * _check(u[i] - at, share, reach)[1]
            inside += w[i] * (abs(u[i] - at) <= reach)
        step = total * 2 * reach / inside
        if not abs(step) > 1e-9 * reach:
            break
        low, high = (at, high) if total > 0 else (low, at)
        at = at + step if low < at + step < high else (low + high) / 2
    return at, inside
