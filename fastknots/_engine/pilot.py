"""The pilot: a P-spline for each term, near enough for a loss's first step and for the noise to be judged."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from .._base.arrays import Floats, median
from .._kernels.medians import running_median
from .._model.knots import Knots
from .._model.losses.families import Tweedie
from .._model.losses.loss import SQUARED_ERROR, MEstimator
from .._model.losses.quantile import Quantile
from .._model.losses.robust import OUTLYING, Robust
from .._model.term import Penalty, Term
from .._noise.model import NoiseModel
from .._noise.power import likeliest_power
from .._noise.response import Response
from .._noise.tails import WINDOW, local_scatter, outlying_runs, shared_level
from .._search.objective import FEWEST_ROWS, WIDE_GAP
from .._select.fixed import Given, ShrunkLevels
from .._select.selector import Selection
from .._spline.space import Space
from .design import Fitted, converged, roughness
from .model import Feature, Model

# A curve has at least this many rows for each of its knots.
ROWS_PER_KNOT = 6
# Its penalty first weighs as much as this many rows. Under a link it is a prior on its bends, of that sd.
FIRST_LAM, FIRST_BEND = 2.0, 0.3
# Its lam takes up to this many steps of at most that factor, each after a fit to within so many variances.
TURNS, MAX_LAM_STEP, TOLERANCE = 5, 20.0, 1.0
# An M-estimator's pilot follows a feature that neighbouring rows share from this many scales out.
FEATURE_SCALES = 2.5
# It is seen in a running median over this range of rows, by their number. Among many, outliers meet by chance.
FEATURE_WINDOWS = 5, 21
# Its rows scatter by at most this share of its height, beyond the noise. Outliers that meet don't agree.
FEATURE_SCATTER = 0.2
# Two rows make a steep end only where under this share of all are outliers. Otherwise they too may have met.
CLEAN_SHARE = 0.03
# A parabola is the pilot where it leaves this many times less than the P-spline.
POLYNOMIAL_GAIN = 10.0


def pilot(model: Model) -> tuple[list[Selection], Fitted]:
    response, loss = model.response.with_prior(), model.response.loss
    # A cycle would repeat a share of what happened only once, and the trend would have to undo that.
    has_cycle = model.is_joint and loss is SQUARED_ERROR and any(one.term.space.period for one in model.features)
    is_scaled = isinstance(loss, MEstimator) or has_cycle
    selections = [first_selection(model, feature) for feature in model.features]
    eta = np.full(len(response.y), median(response.y) if is_scaled else loss.link.of(response.mean))
    response = _under_hubers_loss(model) if is_scaled else response
    if loss is SQUARED_ERROR and not model.is_joint:
        return _with_least_squares(model, selections[0])
    design = None
    for _ in range(TURNS):
        if is_scaled:
            response = NoiseModel.estimate(response, eta, 0.0, model.along, is_even=True).response
        design = model.design(selections, response, eta, design)
        fitted = converged(design, response, eta, TOLERANCE)
        moved = response.working(fitted.eta).w @ (fitted.eta - eta) ** 2
        eta, selections = fitted.eta, _reml_step(selections, fitted, response, model.is_joint)
        if moved < TOLERANCE * response.mean_deviance(eta):
            break
    return selections, fitted._replace(eta=_near_enough(model, response, eta) if isinstance(loss, MEstimator) else eta)


def _with_least_squares(model: Model, p_spline: Selection) -> tuple[list[Selection], Fitted]:
    """Beside far rows the P-spline misses even a parabola, and that miss would pass for the noise's tails."""
    response, x = model.response, model.along[0].x

    def fitted(selection: Selection) -> Fitted:
        return converged(model.design([selection], response, response.y), response, response.y, TOLERANCE)

    stiff = fitted(p_spline)
    if np.diff(x).max() > WIDE_GAP * np.ptp(x) and len(x) > FEWEST_ROWS and not p_spline.term.space.period:
        plain = fitted(parabola := Selection(Knots(), Term(Space(2))))
        if POLYNOMIAL_GAIN * response.mean_deviance(plain.eta) < response.mean_deviance(stiff.eta):
            return [parabola], plain
    return [p_spline], stiff


def with_its_power(model: Model) -> Tweedie:
    """The model's loss, with its power estimated about a pilot. Its rows are observations, in no order."""
    response = model.response
    assert isinstance(response.loss, Tweedie)
    mean = np.exp(response.within_reach(pilot(model)[1].eta))
    return Tweedie(likeliest_power(response.y, response.w, mean, response.loss.power))


def first_selection(model: Model, feature: Feature) -> Selection:
    response, selector, period = model.response, feature.selector, feature.term.space.period
    present = feature.predictor.present
    lam, count = FIRST_LAM, min(feature.pilot_knots, round(response.count[present].sum()) // ROWS_PER_KNOT)
    if response.has_link:
        lam = response.mean_deviance(np.full(len(response.y), response.loss.link.of(response.mean))) / FIRST_BEND**2
    if isinstance(selector, Given) and model.is_joint:
        penalty = Penalty("steps", lam) if isinstance(selector, ShrunkLevels) else None
        return Selection(Knots(fixed=selector.knots), Term(feature.term.space, penalty))
    if period:
        count, seam = max(count, 4), feature.predictor.x[np.argmin(feature.predictor.means(response.y, response.w))]
        knots = np.sort((seam + period * (np.arange(count) + 0.5) / count) % period)
        return Selection(
            Knots(fixed=knots[knots > 0]), Term(Space(3, period=period), Penalty("curvature", lam / count**3))
        )
    term = Term(Space(3 if feature.pilot_knots else 1), Penalty("bends", lam))
    return Selection(Knots(fixed=feature.predictor.even_knots(count)), term)


def _reml_step(selections: list[Selection], fitted: Fitted, response: Response, is_joint: bool) -> list[Selection]:
    """Each lam after one step of Fellner and Schall's method, which allows for terms that resemble each other."""
    edfs, result, eta = fitted.design.edf, [], response.within_reach(fitted.eta)
    squares = min(response.working(eta).squares(eta).sum(), 4 * response.n * response.mean_deviance(eta))
    variance = squares / max(response.n - edfs.sum(), 1.0)
    for j, (one, edf) in enumerate(zip(selections, edfs)):
        term, curve = one.term, fitted.design.curve(j, fitted.c)
        if term.penalty and term.penalty.lam and term.degree and (rough := roughness(term, curve)):
            unpenalised = (not term.space.period) + (not is_joint)
            factor = variance * max(edf - unpenalised, 0.01) / rough
            term = term.stiffer(float(min(max(factor, 1 / MAX_LAM_STEP), MAX_LAM_STEP)))
        result.append(one._replace(term=term))
    return result


def _under_hubers_loss(model: Model) -> Response:
    """It is convex, so its fit needs no start. A stuck sensor's runs would still draw it, and are filled in."""
    response = model.response
    huber = replace(response, loss=Robust(redescends=False))
    if isinstance(response.loss, Quantile):
        return replace(huber, w=np.ones(len(response.y)))
    if model.is_joint or len(model.along[0].x) < len(response.y) / 2:
        return huber
    along = model.along[0]
    ranks, is_stuck = np.arange(len(response.y)), outlying_runs(along.spread_out(along.x), response.y)
    if not is_stuck.any():
        return huber
    beside = running_median(response.y, WINDOW)[~is_stuck]  # The rows beside a run may be outliers too.
    return replace(huber, y=np.where(is_stuck, np.interp(ranks, ranks[~is_stuck], beside), response.y))


def _near_enough(model: Model, huber: Response, eta: Floats) -> Floats:
    """An M-estimator is blind to what lies far off. So its pilot follows features, and lies at its own level."""
    scale, loss = NoiseModel.estimate(huber, eta, 0.0, model.along).response.scale, model.response.loss
    if not model.is_joint:
        window, sd = int(np.clip(np.sqrt(len(eta)) / 2, *FEATURE_WINDOWS)), median(scale)
        residuals, along = huber.y - eta, model.along[0]
        is_clean = np.mean(np.abs(residuals - shared_level(residuals, along, window)) > OUTLYING * scale) < CLEAN_SHARE
        level, scatter = shared_level(residuals, along, window, is_clean), local_scatter(residuals, along, window)
        is_smooth = scatter < FEATURE_SCALES * sd + FEATURE_SCATTER * np.abs(level)
        eta = eta + np.where((np.abs(level) > FEATURE_SCALES * sd) & is_smooth, level, 0.0)
    return eta + scale * loss.level((huber.y - eta) / scale, model.response.w) if isinstance(loss, Quantile) else eta
