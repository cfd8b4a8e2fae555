"""The path that every public function takes: columns to a summary, options to an estimate, and that to a `Fit`."""

from contextlib import suppress
from math import inf
from typing import Any

import numpy as np

from .._base.threads import ThreadPool
from .._data.binned import MAX_WHOLE, BinnedRows
from .._data.source import Source
from .._engine.curves import Estimate, Task
from .._engine.ensemble import averaged
from .._engine.estimate import estimate
from .._inference.grounds import Grounds
from .._result.fit import Fit
from .._result.record import Record
from .._search.room import has_room
from .._select.selector import Selector
from .._select.tolerance import Unreachable
from .options import CUBIC, MIN_POINTS, RELAXED_POINTS, Options

# Given knots need cells only to be solved on, so this many of them count as one that is searched.
GIVEN_PER_SEARCHED = 4
# For given knots, sorting up to this many rows in memory is quicker than two passes.
SORTED_FOR_GIVEN = 1 << 17


def binned_rows(
    x: Any, y: Any, weights: Any, options: Options, pool: ThreadPool, whole: str | None = None
) -> BinnedRows:
    """whole: the keyword that needs every row sorted, if any does."""
    whole = "max_error" if options.max_error is not None else whole
    expected = options.fewest_knots if options.knots is None else np.size(options.knots) // GIVEN_PER_SEARCHED
    source = Source(x, y, weights, options.time_unit, pool, options.period)
    if whole and source.survey.n > MAX_WHOLE:
        raise ValueError(f"{whole} takes at most {MAX_WHOLE:,} rows. Fit the data in parts, or without it.")
    unsearched = options.knots is not None and source.held is not None and source.survey.n <= SORTED_FOR_GIVEN
    return BinnedRows(source, CUBIC if options.degree is None else options.degree, expected, bool(whole) or unsearched)


def estimated(
    binned: BinnedRows, options: Options, pool: ThreadPool, engine: Any = estimate
) -> tuple[Estimate, Selector]:
    """The default `min_points` gives way to a count or a tolerance. One that the user gave does not."""
    term, loss = options.term(binned.rows.x, binned.n, binned.source.axis), options.chosen_loss
    loss.check(binned.survey.lows[1], binned.survey.highs[1])

    def attempt(min_points: int) -> tuple[Estimate, Selector]:
        selector = options.selector(binned, term, min_points)
        return engine(
            Task(binned, term, loss, options.correlation, pool, np.random.default_rng(options.seed)), selector
        ), selector

    if options.min_points is not None:
        return attempt(options.min_points)
    if has_room(binned.rows, term.degree, MIN_POINTS, options.fewest_knots):
        with suppress(Unreachable):
            return attempt(MIN_POINTS)
    return attempt(RELAXED_POINTS)


def fitted(binned: BinnedRows, options: Options, pool: ThreadPool, method: str | None = None) -> Fit:
    result, selector = estimated(binned, options, pool, averaged if method == "smooth" else estimate)
    return wrapped(
        binned, options, result, selector, method or ("given" if options.knots is not None else options.method)
    )


def wrapped(binned: BinnedRows, options: Options, result: Estimate, selector: Selector, method: str) -> Fit:
    source, scale, n, criterion = binned.source, binned.mean_weight, binned.n, options.count_criterion
    selection, term, curve = result.selection, result.selection.term, result.curve
    penalty = None if method == "smooth" else term.reported_penalty
    criteria = criterion.rescaled(selection.criteria or {}, n, scale)
    record = Record(
        curve=curve,
        axis=source.axis,
        labels=source.labels,
        method=method,
        loss="quantile" if options.quantile is not None else options.loss,
        quantile=None if options.quantile is None else float(options.quantile),
        power=result.loss.loss.power,
        shapes=options.shape,
        bounds=options.bounds,
        turns=term.constraints.turns(curve) if options.bounds != (-inf, inf) else ((), ()),
        natural=term.space.natural and not result.is_average,
        penalty=penalty.name if penalty else None,
        lam=penalty.lam if penalty else None,
        extrapolate=options.extrapolate,
        n=n,
        n_dropped=binned.survey.dropped,
        rss=result.rss * scale,
        edf=result.edf,
        added=tuple(selection.added.tolist()),
        fixed=term.space.fixed,
        criterion=criterion.name if criteria else None,
        criteria=criteria,
        candidates=selection.scores,
    )
    threads, progress = source.pool.threads, source.pool.progress
    return Fit(
        record,
        Grounds(
            selector.search.min_points if selector.search else None,
            selector.free_count,
            result._replace(selection=selection.slim(), working=result.working.closed()),
            binned.raw_rows(),
            options.correlation,
            options.seed,
            threads,
            progress,
        ),
    )
