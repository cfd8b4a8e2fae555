"""A result as text."""

import textwrap
from typing import Any, NamedTuple

import numpy as np

from .._base.arrays import Floats
from .._base.text import printable
from .._data.axis import Axis
from .._inference.grounds import NoiseFigures
from .._inference.posterior import Posterior
from .._model.criteria import GCV
from .._spline.links import Link
from .record import LINK_OF, Record

# Knots that a summary lists.
LISTED = 40
_PLACED = {
    "genetic": "genetic search",
    "golden": "golden-section search",
    "extrema": "at quantiles, and added at extrema",
    "quantile": "at quantiles",
    "uniform": "at equal gaps",
    "given": "given",
    "shared": "shared with other series",
    "term": "of an additive model",
    "smooth": "they carry an average of many splines",
}


class KnotIntervals(NamedTuple):
    """Knots with their confidence intervals. It prints as a table.

    Attributes
    ----------
    knots, lower, upper : ndarray
        The knots and their limits.
    slopes, slope_lower, slope_upper : ndarray or None
        At degree 1, each segment's slope and its limits.
    """

    knots: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    slopes: Floats | None
    slope_lower: Floats | None
    slope_upper: Floats | None

    def __str__(self) -> str:
        text = table({"knot": self.knots, "lower": self.lower, "upper": self.upper})
        if self.slopes is not None:
            text += "\n\n" + table({"slope": self.slopes, "lower": self.slope_lower, "upper": self.slope_upper})
        return text


def texts(values: Any, span: float | None = None) -> list[str]:
    """Numbers or times, with enough digits to tell apart places within their span."""
    values = np.asarray(values)
    if not len(values) or values.dtype.kind == "O":  # Dates in their zone.
        return [f"{value:%Y-%m-%d %H:%M:%S%z}" for value in values]
    if values.dtype.kind in "iu":
        return [str(value) for value in values]
    if values.dtype.kind == "f":
        size, span = np.nanmax(np.abs(values), initial=0.0), span or np.nanmax(values) - np.nanmin(values)
        digits = 6 + (int(np.clip(np.log10(size / span), 0, 10)) if size > span > 0 else 0)
        return [f"{value:.{digits}g}" for value in values]
    seconds = span or np.ptp(values) / np.timedelta64(1, "s") or np.inf
    unit = next(
        u for u, least in (("D", 1e7), ("m", 1e5), ("s", 1e3), ("ms", 1), ("us", 1e-3), ("ns", 0)) if seconds > least
    )
    return [str(value) for value in values.astype(f"{values.dtype.kind}8[{unit}]")]


def table(columns: dict[str, Any]) -> str:
    cells = np.array(texts(np.concatenate([np.asarray(column) for column in columns.values()])), str).reshape(
        len(columns), -1
    )
    width = max(map(len, [*columns, *cells.ravel()])) + 2
    return "\n".join("".join(cell.rjust(width) for cell in row) for row in [list(columns), *cells.T])


def loss_text(loss: str, power: float | None) -> str:
    return (
        loss + (f" with power {power:g}" if power else "") + f", {LINK_OF[loss]} link" * (LINK_OF[loss] != "identity")
    )


def _loss(record: Record) -> str | None:
    if record.loss == "quantile":
        return f"quantile {record.quantile:g}"
    return None if record.loss == "squared_error" else loss_text(record.loss, record.power)


def summary(record: Record, noise: NoiseFigures) -> str:
    basis, axis = record.curve.basis, record.axis
    ends = axis.values(np.array(basis.ends))
    span = float(np.ptp(ends) if axis.kind == "numbers" else np.ptp(ends) / np.timedelta64(1, "s"))

    def listed(places: Any) -> str:
        more = f" and {len(places) - LISTED} more" if len(places) > LISTED else ""
        return ", ".join(texts(axis.values(np.asarray(places[:LISTED])), span)) + more

    kinds = list(record.candidates)
    placed = "searched to follow the P-spline" if kinds[:1] == ["P-spline"] else _PLACED[record.method]
    chosen = (
        f"; their number by criterion {record.criterion!r}" if record.criterion and kinds[:1] != ["P-spline"] else ""
    )
    others = ", ".join(f"{kind} +{score:.3g}" for kind, score in list(record.candidates.items())[1:])
    power = 1 if LINK_OF[record.loss] == "identity" else 2
    own, model_free = np.array(noise[:2]) ** power
    lines = {
        "Rows": f"{record.n:,} fitted, {record.n_dropped:,} dropped for missing values",
        "Range": " to ".join(texts(ends, span)) + " UTC" * axis.utc,
        "Time unit": axis.unit,
        "Kind": kinds and kinds[0] + f", by the lowest score (beside {others})" * bool(others),
        "Knots": "0" if kinds and not len(basis.knots) else f"{len(basis.knots)} ({placed}{chosen})",
        "  at": record.method != "smooth" and listed(basis.knots[~np.isin(basis.knots, record.added + record.fixed)]),
        "  added at": listed(record.added),
        "  fixed at": listed(record.fixed),
        "Loss": _loss(record),
        "Shape": ", ".join(record.shapes),
        "Bounds": record.bounds != (-np.inf, np.inf) and f"{record.bounds[0]:g} to {record.bounds[1]:g}",
        "Period": axis.period and f"{axis.period:g}",
        "Ends": record.natural and "straight (natural)",
        "Penalty": record.penalty and f"{record.penalty}, lam = {record.lam:.4g}",
        "RSS" if record.loss == "squared_error" else "Deviance": f"{record.rss:.6g}",
        "Effective df": f"{record.edf:.4g}",
        "GCV": f"{GCV.value(record.rss, record.n, record.edf):.6g}",
        "Dispersion" if power == 2 else "Noise sd": f"{own:.4g} from the residuals, {model_free:.4g} model-free",
        "Correlation": f"{noise.correlation:.2g} at lag 1",
    }
    title = f"Spline of degree {basis.degree} for {printable(record.labels[1])} against {printable(record.labels[0])}"
    body = [
        textwrap.fill(text, 100, initial_indent=name.ljust(14), subsequent_indent=" " * 14, break_on_hyphens=False)
        for name, text in lines.items()
        if text
    ]
    return "\n".join([title, *body])


def segments(known: Posterior, axis: Axis, link: Link, level: float) -> dict[str, Any]:
    """A segment of no width, inside a jump, is left out."""
    basis, columns = known.curve.basis, dict[str, Any]()
    low, high = basis.ends
    edges = [np.concatenate([[low], inner, [high]]) for inner in (basis.knots, *known.knot_limits(level, axis.period))]
    wide, suffixes = np.diff(edges[0]) > 0, ("", "_lower", "_upper")
    for name, part in (("left", slice(-1)), ("right", slice(1, None))):
        columns |= {name + suffix: axis.shown(places[part][wide]) for suffix, places in zip(suffixes, edges)}
    figures = [values[wide] for values in known.slope_limits(level)]
    jumps = {"jump" + suffix: values[wide] for suffix, values in zip(suffixes, known.jump_limits(level))}
    if basis.degree == 0:
        return columns | {"level" + suffix: link.mean(values) for suffix, values in zip(suffixes, figures)} | jumps
    columns |= {"slope" + suffix: values for suffix, values in zip(suffixes, figures)}
    if link.name == "log":
        columns |= {
            "percent_change" + suffix: 100 * link.mean(values) - 100 for suffix, values in zip(suffixes, figures)
        }
    return columns | jumps
