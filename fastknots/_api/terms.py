"""A fitted additive model, put together for its user."""

from typing import Any, NamedTuple

import numpy as np

from .._base.arrays import Floats
from .._data.axis import Axis
from .._data.source import Source
from .._engine.additive import FittedTerm, Sum
from .._inference.grounds import NoiseFigures
from .._inference.joint import JointGrounds, TermGrounds
from .._model.knots import Knots
from .._model.losses.robust import Robust
from .._model.term import Term
from .._result.additive import Additive
from .._result.fit import Fit
from .._result.record import Record
from .._select.selector import Selection
from .._spline.curve import Basis, Curve
from .._spline.space import Space
from .options import Options


class Input(NamedTuple):
    """A feature as numbers. A cycle's are not yet folded, and a factor's are the codes of its `levels`."""

    x: Floats
    axis: Axis
    options: Options
    levels: list[Any] | None = None

    def on(self, rows: np.ndarray) -> "Input":
        if self.levels is None:
            return self._replace(x=self.x[rows])
        seen, codes = np.unique(self.x[rows], return_inverse=True)
        return self._replace(x=codes.astype(float), levels=[self.levels[int(code)] for code in seen])


def assembled(
    total: Sum,
    inputs: dict[Any, Input],
    varying: list[Any],
    linear: list[Any],
    source: Source,
    options: Options,
    y_label: str,
) -> Additive:
    """varying: the features that `total` has, in its order. The others are constant."""
    held, loss, n = source.held, total.loss, source.survey.n
    assert held is not None
    used, (_, y, w) = held.usable(), held.clean()
    found = {name: term for name, term in zip(varying, total.terms) if term}
    parts = (term.curve(inputs[name].axis.folded(inputs[name].x)) for name, term in found.items())
    eta = sum(parts, np.full(n, total.intercept))
    rss, edf = float(w @ loss.reported(y, eta, total.scale)), 1 + sum(term.edf for term in found.values())
    figures: dict[str, Any] = {
        "features": list(inputs),
        "linear": [name for name in linear if inputs[name].levels is None],
        "shrunk": [name for name, term in found.items() if inputs[name].levels and term.selection.term.penalty],
        "loss": loss.name,
        "quantile": None if options.quantile is None else float(options.quantile),
        "intercept": total.intercept,
        "n": n,
        "n_dropped": source.survey.dropped,
        "rss": max(rss, 0.0),
        "edf": edf,
        "sigma": float(np.sqrt(max(rss, 0.0) / max(n - edf, 1.0))),
    }
    curves = {name: found.get(name) or _zero(one) for name, one in inputs.items() if one.levels is None}
    estimates, pool = (
        {name: term._replace(selection=term.selection.slim()) for name, term in curves.items()},
        source.pool,
    )
    grounds = JointGrounds(total.whole, varying, estimates, options.seed, pool.threads, pool.progress)
    terms, factors, noise = {}, {}, NoiseFigures(figures["sigma"], np.nan, total.whole.noise.correlation)
    for name, one in inputs.items():
        if one.levels is None:
            record = _record(curves[name], one, (str(name), f"effect on {y_label}"), figures)
            terms[name] = Fit(record, TermGrounds(noise, grounds, name))
        else:
            factors[name] = dict(zip(one.levels, found[name].curve.c.tolist() if name in found else [0.0]))
    fitted, outliers = np.full(len(used), np.nan), np.zeros(len(used), bool)
    fitted[used] = loss.link.mean(eta)
    rows = {"fitted": fitted, "residuals": held.y - fitted}
    if isinstance(loss, Robust):
        outliers[used] = loss.outliers(y, eta, total.scale)
        rows["outliers"] = outliers
    return Additive(terms, factors, figures, grounds, rows)


def _zero(one: Input) -> FittedTerm:
    """The term of a feature that is left out. A constant one needs a range too."""
    low, high = (0.0, one.axis.period) if one.axis.period else (float(one.x.min()), float(one.x.max()))
    basis = Basis.on(np.empty(0), (low, high if high > low else low + max(abs(low), 1.0)), 0)
    return FittedTerm(Curve(basis, np.zeros(1)), Selection(Knots(), Term(Space(0))), 0.0)


def _record(fitted: FittedTerm, column: Input, labels: tuple[str, str], figures: dict[str, Any]) -> Record:
    term = fitted.selection.term
    return Record(
        curve=fitted.curve,
        axis=column.axis,
        labels=labels,
        method="term",
        natural=term.space.natural,
        penalty=term.penalty.name if term.penalty else None,
        lam=term.penalty.lam if term.penalty else None,
        extrapolate=column.options.extrapolate,
        n=figures["n"],
        n_dropped=figures["n_dropped"],
        rss=figures["rss"],
        edf=fitted.edf,
        added=(),
        fixed=term.space.fixed,
        criterion=None,
        criteria={},
        candidates=fitted.selection.scores,
        shapes=column.options.shape,
    )
