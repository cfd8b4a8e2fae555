"""One set of knots for many columns on the same x. They go the usual way, as one summary whose y has columns."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._base.arrays import Floats
from .._base.threads import ThreadPool
from .._data.binned import BinnedRows
from .._engine.curves import Estimate
from .._model.knots import Knots
from .._result.fit import Fit
from .._select.fixed import Given
from .._select.selector import Selection
from .._solve.solver import solve
from .._spline.curve import Curve
from .options import Options
from .pipeline import binned_rows, estimated, wrapped


def fit_shared(series: list[tuple[Any, ...]], options: Options, pool: ThreadPool) -> list[Fit | Exception]:
    refused = {
        "knots": options.knots is not None,
        "max_rss and max_error": options.to_tolerance,
        "shape, bounds, through and period": bool(options.limiting),
        "loss and quantile": options.loss != "squared_error" or options.quantile is not None,
    }
    if other := next((name for name, given in refused.items() if given), None):
        raise ValueError(f"shared_knots finds knots for the summed RSS, so it can't be combined with {other}.")
    results: list[Any] = []
    for x, y, weights in pool.each(series, "reading"):
        try:
            results.append(binned_rows(x, y, weights, options, pool, "shared_knots"))
        except (ValueError, TypeError) as error:
            results.append(error)
    summaries = [result for result in results if isinstance(result, BinnedRows)]
    if not summaries:
        return results
    stack = _stacked(summaries)
    rows, searched_as = stack.rows, options
    if options.correlation is None and options.chooses_count:  # The columns' mean has noise like theirs.
        mean = stack.of(rows._replace(y=rows.y.mean(axis=1), spread=rows.spread / rows.y.shape[1] ** 2))
        default = estimated(mean, Options(options.degree, seed=options.seed).checked(), pool)[0]
        searched_as = replace(options, correlation=default.selection.correlation)
    together = estimated(stack, searched_as, pool)[0]
    term, basis = together.selection.term, together.curve.basis

    def own_fit(i: int, binned: BinnedRows) -> Fit | Exception:
        if _alike(binned, stack) and np.allclose(binned.rows.w, rows.w, rtol=1e-12, atol=0):
            curve, edf = Curve(basis, together.curve.c[:, i].copy()), together.edf
            own, rss = term, binned.rows.rss(curve(binned.rows.x))
        elif len(binned.rows.x) <= term.degree:
            return ValueError(f"degree={term.degree} needs more than its {len(binned.rows.x)} distinct x.")
        else:  # It keeps the shared range, so that its coefficients line up with the others'.
            knots, (low, high) = (_carried(np.array(x), stack, binned) for x in (basis.knots, basis.ends))
            solution = solve(binned.rows, term, knots, (min(low, binned.rows.x[0]), max(high, binned.rows.x[-1])))
            curve, edf, own, rss = solution.curve, solution.edf, solution.term, solution.rss
        knots = curve.basis.knots
        result = Estimate(Selection(Knots(fixed=knots), own), curve, rss, edf, edf, binned, own.space)
        return wrapped(binned, options, result, Given(knots), "shared")

    fits = iter([own_fit(i, binned) for i, binned in enumerate(summaries)])
    return [next(fits) if isinstance(result, BinnedRows) else result for result in results]


def _stacked(summaries: list[BinnedRows]) -> BinnedRows:
    """All columns on the x of the fullest, with their mean weights. Missing rows are filled in for the search only."""
    fullest = max(summaries, key=lambda one: (np.ptp(one.source.axis.values(one.rows.x[[0, -1]])), one.n))
    base = fullest.rows
    y = np.column_stack([np.interp(base.x, _carried(one.rows.x, one, fullest), one.rows.y) for one in summaries])
    w = np.mean([one.rows.w for one in summaries if _alike(one, fullest)], axis=0)
    scatter = sum(one.rows.scatter for one in summaries)
    return fullest.of(base._replace(y=y, w=w, spread=np.full(len(w), scatter / len(w))))


def _alike(one: BinnedRows, other: BinnedRows) -> bool:
    return one.source.axis == other.source.axis and np.array_equal(one.rows.x, other.rows.x)


def _carried(x: Floats, source: BinnedRows, target: BinnedRows) -> Floats:
    """Columns whose first rows are missing count their dates from other origins."""
    given, wanted = source.source.axis, target.source.axis
    return x if given == wanted else wanted.numbers(given.values(x), "x")
