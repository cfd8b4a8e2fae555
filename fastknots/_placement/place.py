"""From options to knots: picks the way of placing them, and the count."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from .._criteria import criterion, long_run
from .._curve import Basis
from .._kernels.options import Floats
from .._noise import rss_of
from .._options import Options
from .._summary.passes import Summary
from .._summary.rows import Rows
from .._threads import Crew
from .._tuning import fit_on, folds
from . import exact, golden, rules, search, tolerance
from .bridges import bridged, in_parts
from .count import choose
from .landscape import Landscape
from .penalised import penalised_knots
from .room import capacity, check_room

# Where each count needs a search of its own and the count is free, at most this many are tried.
COUNTS_TRIED = 16


class Placed(NamedTuple):
    knots: Floats
    added: Floats = np.empty(0)  # Those of the knots that lie at extrema.
    criteria: dict[int, float] | None = None
    correlation: float | None = None  # Where it was settled along with the count.
    too_smooth: bool = False


def place(summary: Summary, options: Options, crew: Crew, start: Floats | None = None) -> Placed:
    """start: knots that coarser cells gave."""
    rows, rng = summary.rows, np.random.default_rng(options.seed)
    if options.knots is not None:
        return Placed(options.knots)
    if options.max_rss is not None:
        limit = options.max_rss / summary.mean_weight
        return Placed(tolerance.within_rss(rows, limit, summary.mean_weight, options, crew, rng))
    if options.max_error is not None:
        return Placed(tolerance.within_error(rows, summary.envelope(), options, crew, rng))
    if not options.searched:
        return _by_rule(summary, options, crew)
    if isinstance(options.n_knots, int):
        check_room(rows, options.degree, options.min_points, options.n_knots)
        return Placed(searched(rows, options.n_knots, options, crew, rng, start))

    if options.n_knots:
        check_room(rows, options.degree, options.min_points, options.n_knots[0])
    if options.method == "genetic" and not options.penalty and options.criterion != "cv":
        chosen = partial(choose, options=options, crew=crew, rng=rng)
        choice = (
            chosen(rows, summary.probe) if options.n_knots else in_parts(rows, summary.probe, options.degree, chosen)
        )
        knots = choice.knots if options.n_knots else bridged(rows, choice.knots, options.degree)
        return Placed(knots, np.empty(0), *choice[1:])
    guide = choose(rows, summary.probe, replace(options, criterion="auto"), crew, rng)
    options, most = (
        replace(options, correlation=guide.correlation),
        capacity(rows, options.degree, options.min_points),
    )
    count = len(guide.knots)
    around = np.linspace(count // 2 * (count > 8), count * 3 // 2 + 4, COUNTS_TRIED).tolist()
    counts = options.n_knots if isinstance(options.n_knots, range) else around
    placed = _best_count(
        rows,
        sorted({int(k) for k in counts if k <= most}),
        lambda part, k: Placed(searched(part, k, options, crew, rng)),
        options,
        crew,
    )
    knots = placed.knots if options.n_knots or options.penalty else bridged(rows, placed.knots, options.degree)
    return placed._replace(knots=knots, correlation=guide.correlation, too_smooth=guide.too_smooth)


def searched(
    rows: Rows,
    count: int,
    options: Options,
    crew: Crew,
    rng: np.random.Generator,
    start: Floats | None = None,
) -> Floats:
    if count == 0:
        return np.empty(0)
    method = golden.best_knots if options.method == "golden" else search.best_knots
    if options.penalty:
        return penalised_knots(method, rows, count, options, crew, rng)
    land, settings = Landscape(rows, options.degree, options.min_points), options.settings
    starts = [] if start is None else [land.inward(start)] * 2
    if starts and land.score(starts[0]) < np.inf:
        settings = replace(settings, restarts=2)
    return exact.finished(land, method(land, count, settings, crew, rng, starts), crew)


def _by_rule(summary: Summary, options: Options, crew: Crew) -> Placed:
    rows = summary.rows
    distinct = rows.x if options.method == "uniform" else summary.distinct()

    def placed(part: Rows, count: int) -> Placed:
        knots = rules.uniform(rows.ends, count) if options.method == "uniform" else rules.quantile(distinct, count)
        if options.method != "extrema":
            return Placed(knots)
        added = rules.extrema(fit_on(part, Basis.on(knots, rows.ends, options.degree), options).curve)
        return Placed(np.sort(np.append(knots, added)), added)

    if isinstance(options.n_knots, range):
        return _best_count(rows, options.n_knots, placed, options, crew)
    return placed(rows, rules.default_count(len(distinct)) if options.n_knots is None else options.n_knots)


def _best_count(
    rows: Rows, counts: Iterable[int], placed: Callable[[Rows, int], Placed], options: Options, crew: Crew
) -> Placed:
    """Place each count on its own, and keep the best. Under cross-validation each fold places its own knots."""
    p, results, criteria = options.degree, {}, {}
    name = options.count_criterion
    floor = rows.n * (1e-12 * np.var(rows.y) + (1e-14 * float(np.abs(rows.y).max())) ** 2)

    def fold_rss(count: int, train: Rows, test: Rows) -> float:
        if options.searched and count > capacity(train, p, options.min_points):
            return np.inf
        basis = Basis.on(placed(train, count).knots, rows.ends, p)
        return rss_of(test, fit_on(train, basis, replace(options, criterion="auto")).curve)

    for count in crew.each(list(counts), "counting"):
        if name == "cv":
            criteria[count] = max(sum(fold_rss(count, *fold) for fold in folds(rows, options.folds)), floor) / rows.n
            continue
        results[count] = placed(rows, count)
        fit = fit_on(rows, Basis.on(results[count].knots, rows.ends, p), options)
        size = fit.edf, len(results[count].knots), long_run(options.correlation or 0.0), p + 1
        criteria[count] = criterion(name, max(fit.rss, floor), rows.n, *size)
    best = min(criteria, key=criteria.__getitem__)
    return (results.get(best) or placed(rows, best))._replace(criteria=criteria)
