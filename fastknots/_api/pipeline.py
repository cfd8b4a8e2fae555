"""The path that every public function takes: columns to a summary, options to an estimate, and that to a `Fit`."""

from contextlib import suppress
from math import inf
from typing import Any

import numpy as np

from .._base.threads import Crew
from .._data.source import Source
from .._data.summary import MAX_WHOLE, Summary
from .._engine.ensemble import averaged
from .._engine.estimate import Estimate, estimate
from .._inference.grounds import Grounds
from .._result.fit import Fit
from .._result.record import Record
from .._search.room import has_room
from .._select.selector import Job, Selector
from .._select.tolerance import Unreachable
from .options import CUBIC, MIN_POINTS, RELAXED_POINTS, Options

# Given knots need cells only to be solved on, so this many of them count as one that is searched.
GIVEN_PER_SEARCHED = 4
# For given knots, sorting up to this many rows in memory is quicker than two passes.
SORTED_FOR_GIVEN = 1 << 17


def summarised(x: Any, y: Any, weights: Any, options: Options, crew: Crew, whole: str | None = None) -> Summary:
    """whole: the keyword that needs every row sorted, if any does."""
    whole = "max_error" if options.max_error is not None else whole
    expected = options.fewest_knots if options.knots is None else np.size(options.knots) // GIVEN_PER_SEARCHED
    source = Source(x, y, weights, options.time_unit, crew, options.period)
    if whole and source.survey.n > MAX_WHOLE:
        raise ValueError(f"{whole} takes at most {MAX_WHOLE:,} rows. Fit the data in parts, or without it.")
    unsearched = options.knots is not None and source.held is not None and source.survey.n <= SORTED_FOR_GIVEN
    return Summary(source, CUBIC if options.degree is None else options.degree, expected, bool(whole) or unsearched)


def estimated(summary: Summary, options: Options, crew: Crew, engine: Any = estimate) -> tuple[Estimate, Selector]:
    """The default `min_points` gives way to a count or a tolerance. One that the user gave does not."""
    model = options.model(summary.rows, summary.source.axis)
    if model.loss:
        model.loss.check(summary.survey.lows[1], summary.survey.highs[1])

    def attempt(min_points: int) -> tuple[Estimate, Selector]:
        selector = options.selector(summary, model, min_points)
        return engine(Job(summary, model, crew, np.random.default_rng(options.seed)), selector), selector

    if options.min_points is not None:
        return attempt(options.min_points)
    if has_room(summary.rows, model.degree, MIN_POINTS, options.fewest_knots):
        with suppress(Unreachable):
            return attempt(MIN_POINTS)
    return attempt(RELAXED_POINTS)


def fitted(summary: Summary, options: Options, crew: Crew, method: str | None = None) -> Fit:
    result, selector = estimated(summary, options, crew, averaged if method == "smooth" else estimate)
    return wrapped(
        summary, options, result, selector, method or ("given" if options.knots is not None else options.method)
    )


def wrapped(summary: Summary, options: Options, result: Estimate, selector: Selector, method: str) -> Fit:
    source, scale, n, criterion = summary.source, summary.mean_weight, summary.n, options.count_criterion
    selection, solution = result.selection, result.solution
    criteria = {count: criterion.rescaled(value, n, scale) for count, value in (selection.criteria or {}).items()}
    record = Record(
        curve=solution.curve,
        axis=source.axis,
        labels=source.labels,
        method=method,
        loss="quantile" if options.quantile is not None else options.loss,
        quantile=None if options.quantile is None else float(options.quantile),
        shapes=options.shape,
        bounds=options.bounds,
        turns=solution.model.limits.turns(solution.curve, solution.model.link)
        if options.bounds != (-inf, inf)
        else ((), ()),
        natural=solution.model.space.natural,
        penalty=solution.model.penalty.name if solution.model.penalty and method != "smooth" else None,
        lam=None if method == "smooth" else solution.lam,
        extrapolate=options.extrapolate,
        n=n,
        n_dropped=summary.survey.dropped,
        rss=solution.rss * scale,
        edf=solution.edf,
        added=tuple(selection.added.tolist()),
        criterion=criterion.name if criteria else None,
        criteria=criteria,
    )
    threads, progress = source.crew.threads, source.crew.progress
    return Fit(
        record,
        Grounds(
            selector,
            result._replace(working=result.working.closed()),
            summary.raw_rows(),
            options.correlation,
            options.seed,
            threads,
            progress,
        ),
    )
