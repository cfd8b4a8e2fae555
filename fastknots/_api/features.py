"""From a table's columns and their keywords to the engine's features."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._data.predictor import Predictor
from .._engine.model import Feature
from .._model.parts import Missing
from .._model.term import Term
from .._select.fixed import Given, ShrunkLevels
from .._select.selector import Selector
from .._spline.space import Space
from .options import CUBIC, MIN_POINTS, Options
from .terms import Input

# A factor with more levels than this is shrunk.
MAX_UNSHRUNK_LEVELS = 8
# Distinct numbers may be time if nine in ten of their gaps are within this factor of the usual one.
EVEN_GAPS = 1.5
# Beside a trend, a cycle's pilot has this many knots. With more it would take a share of what happened only once.
CYCLE_PILOT_KNOTS = 8


def features_for(inputs: dict[Any, Input], studied: set[Any]) -> dict[Any, Feature]:
    """For each input that isn't constant, and for the missing values of each."""
    numbers = {name: one.axis.folded(one.x) for name, one in inputs.items() if not np.isnan(one.x).all()}
    predictors = {name: Predictor.of(x) for name, x in numbers.items()}
    features = {
        name: _feature(inputs[name], predictor, name in studied)
        for name, predictor in predictors.items()
        if len(predictor.x) > 1
    }
    for name in [name for name in features if inputs[name].axis.period]:
        cycle, unfolded = inputs[name], np.argsort(inputs[name].x, kind="stable")
        for other in features:  # A trend's pilot must be too stiff to take a cycle on the same time for its own.
            if not inputs[other].axis.period and not (np.diff(inputs[other].x[unfolded]) < 0).any():
                most = min(
                    features[other].pilot_knots,
                    int((np.nanmax(cycle.x) - np.nanmin(cycle.x)) / (cycle.axis.period or 1.0) / 2),
                )
                features[other] = features[other]._replace(pilot_knots=most)
                features[name] = features[name]._replace(pilot_knots=CYCLE_PILOT_KNOTS)
    lacking = {name: np.isnan(x).astype(float) for name, x in numbers.items() if np.isnan(x).any()}
    return features | {Missing(name): _factor(Predictor.of(x), False) for name, x in lacking.items()}


def within_a_level(one: Input, main: Feature, predictor: Predictor) -> Feature:
    """The main effect's kind of curve, with those of its given knots that lie among the level's rows."""
    low, high = main.term.space.ends(predictor.ends)
    given = main.selector.knots if isinstance(main.selector, Given) else np.empty(0)
    fixed, given = (knots[(knots > low) & (knots < high)] for knots in (np.array(main.term.space.fixed), given))
    options = replace(one.options, n_knots=None, knots=None, fixed_knots=None)
    if len(fixed) or isinstance(main.selector, Given):
        options = replace(options, degree=main.term.degree)
    own = _feature(one._replace(options=options), predictor, main.is_studied and (len(fixed) > 0 or options.jumps))
    if own.term.degree < main.term.degree and (len(fixed) or len(given)):
        return own
    if isinstance(main.selector, Given):
        return own._replace(selector=Given(given))
    if not len(fixed):
        return own
    term = own.term.on(fixed=tuple(fixed.tolist()))
    return own._replace(term=term, selector=_selector(one._replace(options=options), predictor, term, True))


def times_among(inputs: dict[Any, Input], features: dict[Any, Feature]) -> list[Predictor]:
    times = (_as_time(inputs[name], one.predictor) for name, one in features.items() if one.is_along)
    return [time for time in times if time is not None]


def _factor(predictor: Predictor, is_shrunk: bool) -> Feature:
    selector = (ShrunkLevels if is_shrunk else Given)(np.arange(0.5, len(predictor.x) - 1))
    return Feature(predictor, Term(Space(0)), selector, is_factor=True)


def _feature(one: Input, predictor: Predictor, is_studied: bool) -> Feature:
    options, distinct, n = one.options, len(predictor.x), len(predictor.own.places)
    if one.levels is not None:
        return _factor(predictor, distinct > MAX_UNSHRUNK_LEVELS and not one.is_linear)
    if one.is_linear or (distinct == 2 and not one.axis.period):
        line = Options(degree=1, shape=options.shape).checked().term(predictor.x, n, one.axis)
        return Feature(predictor, line, Given(np.empty(0)))
    is_studied |= options.knots is not None or options.fixed_knots is not None or options.jumps
    if options.degree is not None:  # A feature with few values gets a lower degree, and fewer knots.
        options = replace(options, degree=min(options.degree, distinct - 1))
    if isinstance(options.n_knots, int) and not is_studied:
        options = replace(options, n_knots=min(options.n_knots, max(distinct // 2 - CUBIC, 0)))
    term = options.term(predictor.x, n, one.axis)
    return Feature(
        predictor, term, _selector(one._replace(options=options), predictor, term, is_studied), is_studied=is_studied
    )


def _selector(one: Input, predictor: Predictor, term: Term, is_studied: bool) -> Selector:
    min_points = MIN_POINTS if one.options.min_points is None else one.options.min_points
    return one.options.placer(predictor.x, one.axis, term, min_points, by_path=is_studied and term.space.has_breaks)


def _as_time(one: Input, predictor: Predictor) -> Predictor | None:
    """Dates, or distinct and nearly even numbers."""
    time = Predictor.of(one.x) if one.axis.period else predictor
    gaps = np.diff(time.x)
    is_even = np.mean(np.abs(np.log(gaps / np.median(gaps))) < np.log(EVEN_GAPS)) >= 0.9
    return time if one.axis.kind == "dates" or (len(time.x) == len(one.x) and is_even) else None
