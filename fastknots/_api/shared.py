"""One set of knots for many columns on the same x. They go the usual way, as one summary whose y has columns."""

from typing import Any

import numpy as np

from .._base.arrays import Floats
from .._base.threads import Crew
from .._data.summary import Summary
from .._engine.estimate import Estimate
from .._result.fit import Fit
from .._select.fixed import Given
from .._select.selector import Selection
from .._solve.noise import rss_of
from .._solve.solver import solve
from .._spline.curve import Curve
from .options import Options
from .pipeline import estimated, summarised, wrapped


def fit_shared(series: list[tuple[Any, ...]], options: Options, crew: Crew) -> list[Fit | Exception]:
    refused = {
        "knots": options.knots is not None,
        "max_rss and max_error": options.to_tolerance,
        "shape, bounds, through and period": bool(options.limiting),
        "loss and quantile": options.loss != "squared_error" or options.quantile is not None,
    }
    if other := next((name for name, given in refused.items() if given), None):
        raise ValueError(f"shared_knots finds knots for the summed RSS, so it can't be combined with {other}.")
    results: list[Any] = []
    for x, y, weights in crew.each(series, "reading"):
        try:
            results.append(summarised(x, y, weights, options, crew, "shared_knots"))
        except (ValueError, TypeError) as error:
            results.append(error)
    summaries = [result for result in results if isinstance(result, Summary)]
    if not summaries:
        return results
    stack = _stacked(summaries)
    together, rows = estimated(stack, options, crew)[0], stack.rows
    model, basis = together.solution.model, together.solution.curve.basis

    def own_fit(i: int, summary: Summary) -> Fit | Exception:
        if _alike(summary, stack) and np.allclose(summary.rows.w, rows.w, rtol=1e-12, atol=0):
            curve = Curve(basis, together.solution.curve.c[:, i].copy())
            solution = together.solution._replace(curve=curve, rss=rss_of(summary.rows, curve))
        elif len(summary.rows.x) <= model.degree:
            return ValueError(f"degree={model.degree} needs more than its {len(summary.rows.x)} distinct x.")
        else:  # It keeps the shared range, so that its coefficients line up with the others'.
            knots, (low, high) = (_carried(np.array(x), stack, summary) for x in (basis.knots, basis.ends))
            solution = solve(summary.rows, model, knots, (min(low, summary.rows.x[0]), max(high, summary.rows.x[-1])))
        knots = solution.curve.basis.knots
        return wrapped(
            summary, options, Estimate(Selection(knots, model), solution, solution.edf, summary), Given(knots), "shared"
        )

    fits = iter([own_fit(i, summary) for i, summary in enumerate(summaries)])
    return [next(fits) if isinstance(result, Summary) else result for result in results]


def _stacked(summaries: list[Summary]) -> Summary:
    """All columns on the x of the fullest, with their mean weights. Missing rows are filled in for the search only."""
    fullest = max(summaries, key=lambda one: (np.ptp(one.source.axis.values(one.rows.x[[0, -1]])), one.n))
    base = fullest.rows
    y = np.column_stack([np.interp(base.x, _carried(one.rows.x, one, fullest), one.rows.y) for one in summaries])
    w = np.mean([one.rows.w for one in summaries if _alike(one, fullest)], axis=0)
    scatter = sum(float(one.rows.spread.sum()) for one in summaries)
    return fullest.of(base._replace(y=y, w=w, spread=np.full(len(w), scatter / len(w))))


def _alike(one: Summary, other: Summary) -> bool:
    return one.source.axis == other.source.axis and np.array_equal(one.rows.x, other.rows.x)


def _carried(x: Floats, source: Summary, target: Summary) -> Floats:
    """Columns whose first rows are missing count their dates from other origins."""
    given, wanted = source.source.axis, target.source.axis
    return x if given == wanted else wanted.numbers(given.values(x), "x")
