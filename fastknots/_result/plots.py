"""Pictures of a result. Matplotlib is imported only here, when one is asked for."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._base.arrays import Floats
from .._base.text import printable
from .._data.zones import tzinfo_of
from .._inference.grounds import Behind, Grounds
from .places import is_pandas_axis, placer
from .record import Record

# More rows than this are drawn as shading, of this many bins along x and y.
MAX_POINTS, BINS = 20_000, (500, 250)
# Up to this many knots get a line each. More get a tick on the axis.
KNOT_LINES = 30
# Places at which the curve is drawn.
POINTS = 1000
CURVE, KNOTS, DATA, OUTLIERS = "C0", "C3", "0.45", "C1"


def curve(record: Record, data: Behind, ax: Any, band: bool | float) -> Any:
    basis, grid = record.curve.basis, _grid(record)
    level = 0.95 if band is True else band
    limits, graph = None, record.graph()
    if band:
        limits = data.posterior("search").band(graph, grid, level, 0, "pointwise")
    ax, values = labelled_axes(record, ax, record.labels[1]), graph(grid)
    place = placer(record.axis, basis.ends, ax)
    if isinstance(data, Grounds):
        _draw_data(record, ax, data, residual=False)
    if limits is not None:
        ax.fill_between(
            place(grid),
            *limits,
            color=CURVE,
            alpha=0.25,
            lw=0,
            label=f"{100 * level:g}% band",
        )
    ax.plot(
        place(grid),
        values,
        color=CURVE,
        lw=2 if len(basis.knots) < 200 or record.method == "smooth" else 1,
        label="fit",
    )
    _draw_knots(record, ax)
    ax.legend(loc="best" if len(grid) < 5000 and record.n < 5000 else "upper right", fontsize="small")
    return ax


def quantiles(records: list[Record], data: Behind, ax: Any) -> Any:
    """The further a level lies from the median, the thinner its curve."""
    first = records[0]
    ax = labelled_axes(first, ax, first.labels[1])
    if isinstance(data, Grounds):
        _draw_data(first, ax, data, residual=False)
    for record in records[::-1]:
        grid, level = _grid(record), record.quantile or 0.5
        place, width = placer(record.axis, record.curve.basis.ends, ax), 2.2 - 2.4 * abs(level - 0.5)
        ax.plot(place(grid), record.graph()(grid), lw=width, label=f"{100 * level:g}%")
    ax.legend(loc="best" if first.n < 5000 else "upper left", fontsize="small")
    return ax


def _grid(record: Record) -> Floats:
    basis = record.curve.basis
    shares = np.linspace(0, 1, max(POINTS // len(basis.breaks), 4), endpoint=False)
    inner = basis.breaks[:-1, None] + np.diff(basis.breaks)[:, None] * shares
    grid = np.union1d(inner, np.linspace(*basis.ends, POINTS))
    return np.union1d(grid, np.nextafter(basis.knots, -np.inf))  # So that jumps are drawn upright.


def residuals(record: Record, data: Grounds, ax: Any) -> Any:
    ax = labelled_axes(record, ax, f"residual of {record.labels[1]}")
    _draw_data(record, ax, data, residual=True)
    ax.axhline(0, color=CURVE)
    _draw_knots(record, ax)
    return ax


def criterion(record: Record, ax: Any) -> Any:
    if not record.criteria:
        raise ValueError("No number of knots was chosen. Leave n_knots out, or give a range.")
    best = min(record.criteria, key=lambda count: (record.criteria[count], count != len(record.curve.basis.knots)))
    # A free search also passes through counts far above the best, which would flatten the picture.
    crowd = len(record.criteria) > 24
    shown = {k: v for k, v in record.criteria.items() if np.isfinite(v) and not (crowd and k > 3 * best + 8)}
    ax = ax or _new_axes()
    ax.plot(list(shown), list(shown.values()), "o-", color=CURVE, ms=4)
    ax.plot(
        [best],
        [record.criteria[best]],
        "o",
        color=KNOTS,
        ms=8,
        label=": ".join(["chosen", *list(record.candidates)[:1]]),
    )
    if shown and 0 < 5 * min(shown.values()) < max(shown.values()):
        ax.set_yscale("log")
    ax.set(xlabel="number of knots", ylabel=f"criterion ({record.criterion})")
    ax.xaxis.get_major_locator().set_params(integer=True)
    ax.legend(fontsize="small")
    return ax


def _new_axes() -> Any:
    return pyplot().subplots(layout="constrained")[1]


def pyplot() -> Any:
    try:
        import matplotlib.pyplot
    except ImportError as error:
        raise ImportError("Plots need Matplotlib: pip install matplotlib") from error
    return matplotlib.pyplot


def labelled_axes(record: Record, ax: Any, y_label: str) -> Any:
    ax, axis = ax or _new_axes(), record.axis
    suffix = f" ({axis.unit}s)" if axis.kind == "durations" else f" ({axis.zone or 'UTC'})" * axis.utc
    if is_pandas_axis(ax):
        suffix = ""
    ax.set_xlabel(printable(record.labels[0]) + suffix, parse_math=False, usetex=False)
    ax.set_ylabel(printable(y_label), parse_math=False, usetex=False)
    if axis.kind == "dates" and not is_pandas_axis(ax):
        from matplotlib import dates

        zone = tzinfo_of(axis.zone or "UTC")
        ax.xaxis_date()
        ax.xaxis.set_major_locator(dates.AutoDateLocator(zone, minticks=3, maxticks=8))
        ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(ax.xaxis.get_major_locator(), zone))
    return ax


def _draw_knots(record: Record, ax: Any) -> None:
    knots = record.curve.basis.knots
    if record.method != "smooth" and len(knots):
        top, style = (1.0, ":") if len(knots) <= KNOT_LINES else (0.025, "-")
        where = ax.get_xaxis_transform()
        ax.vlines(
            placer(record.axis, record.curve.basis.ends, ax)(knots),
            0,
            top,
            transform=where,
            colors=KNOTS,
            linestyles=style,
            lw=0.9,
            label="knots",
        )


def _draw_data(record: Record, ax: Any, data: Grounds, residual: bool) -> None:
    place, ends = placer(record.axis, data.binned.rows.ends, ax), data.binned.rows.ends
    held = data.binned.source.held
    if held is None:  # Only the cells are left, so draw their means and scatter.
        rows = data.observed
        y = rows.y - record.graph()(rows.x) * residual
        group = np.minimum(((rows.x - ends[0]) / (ends[1] - ends[0]) * BINS[0]).astype(int), BINS[0] - 1)
        group = np.unique(group, return_inverse=True)[1]
        x, mean = (np.bincount(group, rows.w * v) / np.bincount(group, rows.w) for v in (rows.x, y))
        sd = np.sqrt(np.bincount(group, rows.w * (y - mean[group]) ** 2 + rows.spread) / np.bincount(group, rows.w))
        ax.vlines(place(x), mean - 2 * sd, mean + 2 * sd, colors=DATA, alpha=0.3, lw=1, label="data, ± 2 sd")
        ax.plot(place(x), mean, ".", color=DATA, ms=2)
        return
    keep = held.usable()
    x, y = (held.x, held.y) if keep.all() else (held.x[keep], held.y[keep])
    marked = np.zeros(len(x), bool)
    if record.loss == "robust":
        marked = data.estimate.loss.outliers(x, y, held.clean().w, record.graph()(x))
    if residual:
        y = y - record.graph()(x)
    if marked.any():
        _mark_outliers(ax, place(x[marked]), y[marked], y[~marked])
        x, y = x[~marked], y[~marked]
    if len(x) <= MAX_POINTS:
        few = len(x) < 1000
        ax.plot(
            place(x),
            y,
            "o",
            color=DATA,
            ms=3.5 if few else 1.8,
            mew=0,
            alpha=0.8 if few else 0.5,
            label="data",
        )
        return
    limits = float(y.min()), float(y.max()) + (y.max() == y.min())
    cell = _bin(x, ends, BINS[0]) * BINS[1] + _bin(y, limits, BINS[1])
    shade = np.log1p(np.bincount(cell, minlength=BINS[0] * BINS[1])).reshape(BINS).T
    edges = place(np.linspace(*ends, BINS[0] + 1)), np.linspace(*limits, BINS[1] + 1)
    top = shade.max()
    ax.pcolormesh(*edges, np.ma.masked_equal(shade, 0), cmap="Greys", vmin=-0.3 * top, vmax=1.6 * top, rasterized=True)
    ax.use_sticky_edges = False


def _mark_outliers(ax: Any, x: Any, y: Floats, others: Floats) -> None:
    """Those far beyond the other rows are drawn at the edge, so that a sentinel doesn't flatten the picture."""
    low, high, every = others.min() - np.ptp(others), others.max() + np.ptp(others), len(y) // MAX_POINTS + 1
    label = "outliers" if low <= y.min() and y.max() <= high else "outliers, far ones at the edge"
    ax.plot(x[::every], np.clip(y, low, high)[::every], "x", color=OUTLIERS, ms=4, label=label)


def _bin(values: Floats, limits: tuple[float, float], count: int) -> np.ndarray:
    return np.minimum(((values - limits[0]) * (count / (limits[1] - limits[0]))).astype(np.int32), count - 1)
