"""The noise model: the variance function, the tails, the rounding and the correlation. It serves every loss."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from .._base.arrays import Floats, Ints, median
from .._base.cached import cached_property
from .._data.predictor import Predictor
from .._data.rows import LAST_DIGITS
from .._model.criteria import variance_inflation
from .._model.losses.families import Family
from .._model.losses.loss import MEstimator
from .._model.losses.robust import Robust
from .response import Response
from .tails import beyond_normal, is_isolated, is_summit, neighbour_sd, rise_toward_the_end, robust_sd, shared_level
from .variance import MIN_OBSERVATIONS, Order, local_sds, variance_function

# Rounding sets a floor under the variance if y spans this many of its steps. Fewer may be the signal itself.
MIN_LEVELS = 16
# That floor is this many times a uniform error's variance, which chance may exceed a little.
ROUNDING_MARGIN = 1.1
# Where over this share of neighbours are equal, as in 0/1 y, such runs hide noise and are no proof of quiet.
RUNS = 0.3
# An M-estimator's scale is at least this share of the rounding step, so that the next level is no outlier.
MIN_SCALE_STEPS = 0.65
# It is also at least this share of the curve's range, so that exact data has no outliers.
MIN_SCALE_RANGE = 1e-7
# A stretch whose neighbours differ by this many times the scale gets a scale of its own.
NOISY_STRETCH = 2.5
# A local variance rests on one in so many of the rows.
LOCAL_SHARE = 5
# Two standard errors of the squares' relative scatter under normal noise, times the root of their number.
CHANCE = 5.0
# The freedom of a variance that is known.
KNOWN_FREEDOM = 1e9
# A residual is no outlier within this many times the part that its neighbours share.
SHARED = 1.5
# Tails that hold no more than this many variances beyond those of normal noise are left as they are.
NEGLIGIBLE_TAILS = 1.0


@dataclass(frozen=True)
class NoiseModel:
    """That of the working residuals of `response`, which holds an M-estimator's scale.

    A row of weight 1 has `variance` times its `shape`. `dispersion` is the variance with nothing allowed for the
    curve's parameters, and `rounding` is the least that the residuals can be trusted to show.
    """

    response: Response
    variance: float
    dispersion: float
    shape: Floats
    rounding: float = 0.0
    correlation: float = 0.0

    @classmethod
    def estimate(
        cls,
        response: Response,
        eta: Floats,
        parameters: float,
        along: Sequence[Predictor],
        correlation: float = 0.0,
        n: int | None = None,
        is_even: bool = False,
    ) -> NoiseModel:
        """From the residuals about η. along: columns that the variance may follow. n: rows, if these are a sample."""
        orders: list[Order] = [column.order for column in along]
        orders += [np.argsort(eta)] if len(orders) != 1 else []
        is_seen = np.ones(len(eta), bool)
        if isinstance(response.loss, MEstimator):
            response, is_seen = _scaled(response, eta, orders, n or response.n, is_even)
        eta = response.within_reach(eta)
        shape, working = np.ones(len(eta)), response.working(eta)
        if response.is_binary:
            own = response.emphasis * response.mean_weight
            return cls(response, own, own, shape, correlation=correlation)
        squares, floor = working.squares(eta), _floor(response, orders[0])
        dispersion = _dispersion(response, eta, squares, is_seen)
        is_exact = dispersion <= (LAST_DIGITS * np.abs(working.z).max()) ** 2
        # Among runs of equal y the noise lies in a few places, and a draft would follow it there.
        is_even &= not floor.hidden
        if not (is_even or is_exact or isinstance(response.loss, MEstimator)):
            mean, residuals = response.loss.link.mean(eta) if response.y.min() >= 0 else None, response.residuals(eta)
            shape = variance_function(residuals, response.count, working.spread, orders, mean, floor.least, False)
            squares = squares + floor.hidden * response.count
            shape *= (squares / shape).sum() / squares.sum()
        free = _left(response.n, parameters, correlation)
        variance = max(dispersion * response.n / free, floor.least if isinstance(response.loss, Family) else 0.0)
        dispersion = max(dispersion + floor.hidden, floor.least, 1e-290)
        return cls(response, variance, dispersion, shape, floor.rounding, correlation)

    @cached_property
    def is_even(self) -> bool:
        return bool((self.shape == 1).all())

    @property
    def is_coarse(self) -> bool:
        """Whether y's steps are so large that many neighbours are equal."""
        return bool(self.response.step**2 > self.dispersion / 4 or self.response.reaches_a_limit)

    def take(self, rows: Ints) -> NoiseModel:
        """That of some rows. Their variance is their own, where it is uneven."""
        level = float(self.shape[rows].mean())
        variances, shape = (level * self.variance, level * self.dispersion), self.shape[rows] / level
        return NoiseModel(self.response.take(rows), *variances, shape, self.rounding, self.correlation)

    def standardised(self, eta: Floats) -> Floats:
        """The working residuals, with an even variance."""
        eta = self.response.within_reach(eta)
        return self.response.working(eta).residuals(eta) / np.sqrt(self.shape)

    def tamed(self, eta: Floats, along: Predictor | None, others: Floats | float = 0.0) -> Response:
        """The response as a choice of knots sees it, with its tails drawn in to those of normal noise.

        along: the column of the term whose knots they are. others: the other terms' part of η.
        """
        response = self.response.with_prior()
        if isinstance(response.loss, Robust):  # Or a curve could shed a whole feature, as so many more outliers.
            kept = response.loss.kept(response.y, eta, response.scale)
            return replace(response, loss=replace(response.loss, redescends=False), emphasis=response.emphasis * kept)
        if isinstance(response.loss, MEstimator):
            return response
        variances = self.dispersion * self.shape
        residuals = response.residuals(eta) / np.sqrt(variances)
        far, bounds = beyond_normal(residuals)
        own, variances = residuals[far], variances[far]
        if not _matters(own, bounds):
            return response
        z, w, spread = response.working(eta)
        if along is not None:  # Neighbours share a missed peak in their residuals, and a missed jump in y itself.
            place, signs, heights = along.places[far], np.copysign(SHARED, own), along.medians(z - others)
            is_inside = (place > 1) & (place < len(along.x) - 2)
            beside = (shared_level(z - others, along) + others - eta)[far] * is_inside  # An end is no jump.
            for end in set(place[~is_inside].tolist()):  # But it may go on with a rise, which makes no needle.
                beside[place == end] = rise_toward_the_end(along.x, heights, end)
            beside *= np.sqrt(w[far] / variances)
            bounds = np.maximum(bounds, np.maximum(shared_level(residuals, along)[far] * signs, beside * signs))
            if not _matters(own, bounds):
                return response
            bounds[is_isolated(along.x, place) | is_summit(heights, place, own)] = np.inf
        sizes, count, spread = np.abs(own), response.count[far], spread[far]
        if (is_merged := (count > 1) | (spread > 0)).any():
            # Replicates that agree are no outliers. One odd observation among them would show in their spread.
            odd = np.sqrt(spread / np.maximum(count - 1, 1e-9) / variances)
            bounds = np.maximum(bounds, (sizes - odd) * is_merged)
        y = response.y.copy()
        y[far] -= (y[far] - response.loss.link.mean(eta[far])) * np.maximum(1 - bounds / sizes, 0.0)
        return replace(response, y=y)

    def under(self, correlation: float, parameters: float) -> NoiseModel:
        """With another correlation, under which a curve's parameters take more of the noise."""
        before, after = (_left(self.response.n, parameters, rho) for rho in (self.correlation, correlation))
        variance = self.variance * (1.0 if self.response.is_binary else before / after)
        return replace(self, variance=variance, correlation=correlation)

    def times(self, factor: float) -> NoiseModel:
        return replace(self, variance=factor * self.variance)

    def freedom(self, eta: Floats, parameters: float) -> float:
        """Satterthwaite's, for a curve's variance. Heavy tails, a variance function and a correlation all lower it."""
        response, eta = self.response, self.response.within_reach(eta)
        squares, free = response.working(eta).squares(eta) / self.shape, self.overall_freedom(parameters)
        if not response.is_binary and (total := squares.sum()):
            # The variance of a row's square, over that under normal noise. Chance alone takes it a little past 1.
            scatter = np.sum((squares / total - response.count / response.n) ** 2) * response.n / 2
            free /= max(scatter - CHANCE / np.sqrt(len(eta)), 1.0)
        if not self.is_even or np.ptp(response.emphasis):
            free = min(free, max((response.n - parameters) / LOCAL_SHARE, MIN_OBSERVATIONS))
        return float(max(free, 1.0))

    def overall_freedom(self, parameters: float, persistence: float = 1.0) -> float:
        """The same for an effect that rests on all rows. persistence: its column's own correlation in time."""
        rho = self.correlation * persistence
        if self.response.is_binary and not rho:
            return KNOWN_FREEDOM
        return float(max((self.response.n - parameters) / (2 * variance_inflation(rho) - 1), 1.0))


def _matters(residuals: Floats, bounds: Floats) -> bool:
    """Whether drawing these in would take enough from the deviance to change a choice of knots."""
    return bool(np.maximum(residuals**2 - bounds**2, 0.0).sum() > NEGLIGIBLE_TAILS)


def _left(n: int, parameters: float, correlation: float) -> float:
    """The degrees of freedom that a curve leaves the noise."""
    return max(n - parameters * variance_inflation(correlation), (n - parameters) / 3, 1e-9)


class _Floor(NamedTuple):
    """The least variance of a row. It may be that of `rounding`, or one that equal neighbours have `hidden`."""

    least: float = 0.0
    rounding: float = 0.0
    hidden: float = 0.0


def _floor(response: Response, order: Order) -> _Floor:
    if isinstance(response.loss, MEstimator):
        return _Floor()
    if isinstance(response.loss, Family):  # A run of zeros is no proof of less than the family's own variance.
        return _Floor(response.step * response.emphasis)
    if not response.step:
        return _Floor()
    uniform, steps = response.step**2 / 12, np.diff(response.y[order])
    if np.ptp(response.y) >= MIN_LEVELS * response.step:
        return _Floor(ROUNDING_MARGIN * uniform, rounding=ROUNDING_MARGIN * uniform)
    hidden = min(uniform, float(np.mean(steps**2)) / 2) if np.mean(steps == 0) > RUNS else 0.0
    return _Floor(hidden, hidden=hidden)


def _dispersion(response: Response, eta: Floats, squares: Floats, is_seen: np.ndarray) -> float:
    """From the working residuals' squares. A family's is Fletcher's, which one event at a tiny mean can't inflate."""
    loss, pearson = response.loss, float(squares.sum()) / response.n
    if isinstance(loss, Robust):
        return float(squares @ is_seen / (loss.kept(response.y, eta, response.scale) @ is_seen))
    if isinstance(loss, Family):
        mean = loss.link.mean(eta)
        return pearson / max(1 + float(response.count @ (loss.skew(mean) * (response.y - mean))) / response.n, 1.0)
    return pearson


def _scaled(response: Response, eta: Floats, orders: list[Order], n: int, is_even: bool) -> tuple[Response, np.ndarray]:
    """With an M-estimator's local scale, and its loss tuned to the residuals. Also the rows that show their noise."""
    loss = response.loss
    assert isinstance(loss, MEstimator)
    precision = loss.precision(response.w)
    residuals = (response.y - eta) * precision
    step, low, high = response.step, float(eta.min()), float(eta.max())
    least = max(MIN_SCALE_STEPS * step, MIN_SCALE_RANGE * (high - low + 1e-6 * max(-low, high)), 1e-50)
    positive = eta if response.y.min() >= 0 else None
    along = [] if is_even else orders
    sd = np.sqrt(variance_function(residuals, response.count, response.spread, along, positive, least**2, True))
    even = residuals / sd
    sd = np.maximum(sd * max(robust_sd(even), neighbour_sd(even[orders[0]])), least)
    if len(orders) == 1:  # A noisy stretch may hold too few rows to sway the others, whose noise rounding may hide.
        local = local_sds(residuals[orders[0]])
        sd[orders[0]] = np.where(local > NOISY_STRETCH * sd[orders[0]], local, sd[orders[0]])
    loss, emphasis = loss.tuned(residuals / sd, response.w, step and step / median(sd), n), 1 / (sd * sd)
    is_seen = sd > least
    response = replace(response, loss=loss, scale=sd / precision, emphasis=emphasis * (len(sd) / emphasis.sum()))
    return response, is_seen | (is_seen.sum() < MIN_OBSERVATIONS)
