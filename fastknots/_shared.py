"""One set of knots for many columns on the same x. The search and the solve each factorise once for all."""

from dataclasses import replace
from typing import Any

import numpy as np

from ._criteria import criterion, long_run
from ._curve import Basis, Curve
from ._gaps import least_squares
from ._input.source import Source
from ._noise import Evidence, rss_of
from ._options import MIN_POINTS, RELAXED_POINTS, Options
from ._placement.bridges import bridged
from ._placement.count import Ladder
from ._placement.landscape import Landscape
from ._placement.moves import Found
from ._placement.place import Placed, searched
from ._placement.room import capacity, check_room
from ._result.fit import Fit
from ._result.record import wrap
from ._solve import Solution
from ._summary.passes import MAX_WHOLE, Summary
from ._summary.rows import Rows
from ._threads import Crew

# The search sees this many principal components of the columns, which is exact for as many columns.
COMPONENTS = 16
# Columns whose residuals give the noise's correlation.
SAMPLED = 9


def fit_shared(series: list[tuple[Any, ...]], options: Options, crew: Crew) -> list[Fit | Exception]:
    refused = {
        "knots": options.knots is not None,
        "max_rss and max_error": options.to_tolerance,
        f"method={options.method!r}": not options.searched,
        "a penalty": options.penalty,
        "criterion='cv'": options.criterion == "cv",
    }
    if names := [name for name, given in refused.items() if given]:
        raise ValueError(f"shared_knots searches for least-squares knots, so it can't be combined with {names[0]}.")
    results: list[Any] = []
    for x, y, weights in crew.each(series, "reading"):
        try:
            results.append(Summary(Source(x, y, weights, options.time_unit, crew), options.degree, whole=True))
        except (ValueError, TypeError) as error:
            results.append(error)
    summaries = [result for result in results if isinstance(result, Summary)]
    if not summaries:
        return results
    if any(summary.n > MAX_WHOLE for summary in summaries):
        raise ValueError(f"shared_knots takes at most {MAX_WHOLE:,} rows.")

    fullest = max(
        summaries,
        key=lambda summary: (np.ptp(summary.source.axis.values(summary.rows.x[[0, -1]])), summary.n),
    )
    axis, base = fullest.source.axis, fullest.rows
    options = options.for_data(fullest.n, len(base.x))
    if options.min_points is None:
        fewest = options.n_knots[0] if isinstance(options.n_knots, range) else options.n_knots or 0
        tight = fewest > capacity(base, options.degree, MIN_POINTS)
        options = replace(options, min_points=RELAXED_POINTS if tight else MIN_POINTS)

    def on_base(summary: Summary) -> np.ndarray:
        """A column's missing rows are filled in for the search only."""
        own = summary.source.axis
        return np.interp(
            base.x,
            summary.rows.x if own == axis else axis.numbers(own.values(summary.rows.x), "x"),
            summary.rows.y,
        )

    scatter = sum(float(summary.rows.spread.sum()) for summary in summaries)
    columns = np.column_stack([on_base(summary) for summary in summaries])
    alike = [np.array_equal(s.rows.x, base.x) and s.source.axis == axis for s in summaries]
    w = np.mean([summary.rows.w for summary, same in zip(summaries, alike) if same], axis=0)
    rows = base._replace(y=columns, w=w, spread=np.full(len(w), scatter / len(w)))
    placed = _place(rows, options, crew)
    together = least_squares(rows, Basis.on(placed.knots, rows.ends, options.degree))

    def own_fit(i: int, summary: Summary) -> Fit | Exception:
        if alike[i] and np.allclose(summary.rows.w, w, rtol=1e-12, atol=0):
            curve = Curve(together.curve.basis, together.curve.c[:, i].copy())
            solution = Solution(curve, rss_of(summary.rows, curve), together.edf)
        elif len(summary.rows.x) <= options.degree:
            return ValueError(f"degree={options.degree} needs more than its {len(summary.rows.x)} distinct x.")
        else:  # It keeps the shared range, so that its coefficients line up with the others'.
            own = summary.source.axis
            knots, (low, high) = (own.numbers(axis.values(np.array(x)), "x") for x in (placed.knots, rows.ends))
            ends = min(low, summary.rows.x[0]), max(high, summary.rows.x[-1])
            solution = least_squares(summary.rows, Basis.on(knots, ends, options.degree))
        return wrap(
            summary,
            replace(options, knots=solution.curve.basis.knots),
            solution,
            Placed(placed.knots),
            "shared",
        )

    fits = iter([own_fit(i, summary) for i, summary in enumerate(summaries)])
    return [next(fits) if isinstance(result, Summary) else result for result in results]


def _place(rows: Rows, options: Options, crew: Crew) -> Placed:
    p, rng, width = options.degree, np.random.default_rng(options.seed), rows.y.shape[1]
    few = rows
    if width > COMPONENTS:
        rest = rows.y - least_squares(rows, Basis.on(np.empty(0), rows.ends, p)).curve(rows.x)
        directions = np.linalg.svd(rest * np.sqrt(rows.w)[:, None], full_matrices=False)[2]
        few = rows._replace(y=rest @ directions[:COMPONENTS].T)
    counts = options.n_knots
    if counts is not None:
        check_room(rows, p, options.min_points, counts if isinstance(counts, int) else counts[0])
    if isinstance(counts, int):
        return Placed(searched(few, counts, options, crew, rng))

    land = Landscape(few, p, options.min_points)
    ladder, correlation = Ladder(land, counts, crew, rng), options.correlation or 0.0

    def solution(found: Found) -> Solution:
        return least_squares(rows, Basis.on(land.outward(found.knots), rows.ends, p))

    # What the components leave out is taken for noise, of which each coefficient absorbs its share.
    unseen = max(solution(ladder.sets[0]).rss - land.rss(ladder.sets[0].score), 0.0)

    def judge(found: Found) -> float:
        rss = land.rss(found.score) + unseen * (1 - found.size / max(len(rows.x) - p - 1, 1))
        charged = found.size * min(width, COMPONENTS + 1) ** -0.5  # The columns share the cost of the places.
        size = found.size + p + 1, charged, long_run(correlation), p + 1
        return criterion(options.criterion, max(rss, land.floor), rows.n, *size)

    found = ladder.climb(judge)
    if options.correlation is None:
        curve, share, estimates = solution(found).curve, (found.size + p + 1) / rows.n, []
        for i in np.linspace(0, width - 1, min(width, SAMPLED)).astype(int):
            column = (
                rows._replace(y=rows.y[:, i], spread=0 * rows.spread),
                Curve(curve.basis, curve.c[:, i]),
                share,
            )
            estimates.append(Evidence.of(*column).correlation(*column))
        correlation = float(np.median(estimates))
        found = ladder.climb(judge)
    knots = land.outward(found.knots)
    return Placed(knots if counts else bridged(rows, knots, p))
