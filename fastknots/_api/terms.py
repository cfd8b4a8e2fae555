"""A fitted additive model, put together for its user."""

from typing import Any, NamedTuple

import numpy as np

from .._base.arrays import Floats
from .._data.axis import Axis
from .._data.summary import Summary
from .._engine.additive import Sum, Term
from .._inference.grounds import Kept, NoiseFigures
from .._inference.uncertainty import Uncertainty
from .._model.losses.robust import Robust
from .._model.model import Model
from .._result.additive import Additive
from .._result.fit import Fit
from .._result.record import Record
from .._spline.curve import Basis, Curve
from .._spline.links import IDENTITY
from .._spline.space import Space
from .options import Options


class Predictor(NamedTuple):
    """A feature as numbers. A factor's are the codes of its `levels`."""

    x: Floats
    axis: Axis
    options: Options
    levels: list[Any] | None = None


def assembled(
    total: Sum,
    columns: dict[Any, Predictor],
    varying: list[Any],
    linear: list[Any],
    summary: Summary,
    options: Options,
    y_label: str,
) -> Additive:
    """varying: the features that `total` has, in its order. The others are constant."""
    held, loss, n = summary.source.held, total.loss, summary.n
    assert held is not None
    used, (_, y, w) = held.usable(), held.clean()
    mean = (loss.link if loss else IDENTITY).mean(total.eta)
    rss = float(w @ (loss.deviance(total.eta, y, summary.rows.w, mean) if loss else (y - mean) ** 2))
    edf = 1 + sum(term.edf for term in total.terms if term)
    figures = {
        "features": list(columns),
        "linear": linear,
        "loss": loss.name if loss else options.loss,
        "quantile": None if options.quantile is None else float(options.quantile),
        "intercept": float(total.intercept),
        "n": n,
        "n_dropped": summary.survey.dropped,
        "rss": rss,
        "edf": edf,
        "sigma": float(np.sqrt(rss / max(n - edf, 1.0))),
    }
    found, terms, factors = dict(zip(varying, total.terms)), {}, {}
    for name, column in columns.items():
        term, x = found.get(name), column.x[used]
        if column.levels is None:
            labels = str(name), f"effect on {y_label}"
            terms[name] = _as_fit(term or _zero(x, column.axis), column, labels, figures, total.variance)
        else:
            seen = np.unique(x).astype(int)
            factors[name] = {column.levels[code]: float(term.curve.c[code]) if term else 0.0 for code in seen}

    fitted, outliers = np.full(len(used), np.nan), np.zeros(len(used), bool)
    fitted[used] = mean
    rows = {"fitted": fitted, "residuals": held.y - fitted}
    if isinstance(loss, Robust):
        outliers[used] = loss.outliers(total.eta, y, summary.rows.w, mean)
        rows["outliers"] = outliers
    return Additive(terms, factors, figures, rows)


def _zero(x: Floats, axis: Axis) -> Term:
    """The term of a feature that is left out. A constant one needs a range too."""
    low, high = (0.0, axis.period) if axis.period else (float(x.min()), float(x.max()))
    basis = Basis.on(np.empty(0), (low, high if high > low else low + max(abs(low), 1.0)), 0)
    return Term(Curve(basis, np.zeros(1)), Curve(basis, np.zeros((1, 2))), Model(Space(0)), 0.0)


def _as_fit(term: Term, column: Predictor, labels: tuple[str, str], figures: dict[str, Any], variance: float) -> Fit:
    model = term.model or Model(Space(0))
    record = Record(
        curve=term.curve,
        axis=column.axis,
        labels=labels,
        method="term",
        natural=model.space.natural,
        penalty=model.penalty.name if model.penalty else None,
        lam=model.penalty.lam if model.penalty else None,
        extrapolate=column.options.extrapolate,
        n=figures["n"],
        n_dropped=figures["n_dropped"],
        rss=figures["rss"],
        edf=term.edf,
        added=(),
        criterion=None,
        criteria={},
        shapes=column.options.shape,
    )
    ends, freedom = np.array(term.curve.basis.ends), max(figures["n"] - figures["edf"], 1.0)
    known = Uncertainty(
        term.curve, [term.draws], ends, np.ones(2), variance, freedom, by_percentile=False, chosen=False
    )
    return Fit(record, Kept(NoiseFigures(figures["sigma"], np.nan, 0.0), {"search": known}))
