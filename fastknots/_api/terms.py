"""A fitted additive model, put together for its user."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .._base.arrays import Floats
from .._data.axis import Axis
from .._data.levels import renumbered
from .._data.source import Source
from .._engine.additive import FittedTerm, Sum
from .._inference.grounds import NoiseFigures
from .._inference.joint import JointGrounds, TermGrounds
from .._model.knots import Knots
from .._model.losses.robust import Robust
from .._model.parts import Missing, Within, features_of
from .._model.term import Term
from .._result.additive import Additive
from .._result.fit import Fit
from .._result.prediction import Parts
from .._result.record import Record
from .._result.surface import Surface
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
    is_linear: bool = False

    def on(self, rows: np.ndarray) -> "Input":
        """A factor's missing values become its last level, None."""
        if self.levels is None:
            return self._replace(x=self.x[rows])
        levels = [*self.levels, None]
        seen, codes = renumbered(np.nan_to_num(self.x[rows], nan=len(self.levels)).astype(np.int64))
        return self._replace(x=codes.astype(float), levels=[levels[code] for code in seen.tolist()])


def assembled(total: Sum, inputs: dict[Any, Input], source: Source, seed: int, asked: dict[str, Any]) -> Additive:
    """asked: the figures that only repeat the call, and the `label` of y."""
    held, loss, n = source.held, total.loss, source.survey.n
    label = "effect on " + f"{loss.link.name} ".removeprefix("identity ") + asked.pop("label")
    assert held is not None
    used, (_, y, w), found = held.usable(), held.clean(), total.terms
    rss = max(float(w @ loss.reported(y, total.eta, total.scale)), 0.0)
    edf = 1 + sum(term.edf for terms in (found, total.surfaces) for term in terms.values())
    figures: dict[str, Any] = asked | {
        "features": list(inputs),
        "pairs": total.pairs,
        "shrunk": [
            name for name, one in inputs.items() if one.levels and name in found and found[name].selection.term.penalty
        ],
        "loss": loss.name,
        "power": loss.power,
        "n": n,
        "n_dropped": source.survey.dropped,
        "rss": rss,
        "edf": edf,
        "sigma": float(np.sqrt(rss / max(n - edf, 1.0))),
    }
    columns = _curves_inputs(inputs, total.pairs)
    estimates = {name: found.get(name) or _zero(one) for name, one in columns.items()}
    slim = {name: term._replace(selection=term.selection.slim()) for name, term in estimates.items()}
    grounds = JointGrounds(total.whole, slim, seed, source.pool.threads, source.pool.progress)
    noise = NoiseFigures(figures["sigma"], np.nan, total.whole.noise.correlation)
    records = {
        name: _record(term, columns[name], (str(features_of(name)[0]), label), figures)
        for name, term in estimates.items()
    }
    curves = {name: Fit(record, TermGrounds(noise, grounds, name)) for name, record in records.items()}
    fitted, outliers = np.full(len(used), np.nan), np.zeros(len(used), bool)
    fitted[used] = loss.link.mean(total.eta)
    rows = {"fitted": fitted, "residuals": held.y - fitted}
    if isinstance(loss, Robust):
        outliers[used] = loss.outliers(y, total.eta, total.scale)
        rows["outliers"] = outliers
    return Additive(_parts(total, inputs, curves), figures, grounds, rows)


def _curves_inputs(inputs: dict[Any, Input], pairs: list[tuple[Any, Any]]) -> dict[Any, Input]:
    """Of each feature of numbers, and of each level's curve. Beyond its own rows, that keeps its distance."""
    columns = {name: one for name, one in inputs.items() if one.levels is None}
    for name, factor in (pair[::step] for pair in pairs for step in (1, -1)):
        if name in columns and (levels := inputs[factor].levels):
            main = inputs[name]
            options = main.options if main.is_linear else replace(main.options, extrapolate="constant")
            for place in range(len(levels)):
                own = main.x[inputs[factor].x == place]
                columns[Within(name, factor, place)] = main._replace(x=own, options=options)
    return columns


def _parts(total: Sum, inputs: dict[Any, Input], curves: dict[Any, Fit]) -> Parts:
    intercept, factors = total.intercept, {}
    for name, one in inputs.items():
        if one.levels is not None:
            factors[name] = dict(zip(one.levels, total.terms[name].curve.c.tolist() if name in total.terms else [0.0]))
        elif term := total.terms.get(Missing(name)):
            there, missing = term.curve.c.tolist()
            intercept, factors[Missing(name)] = intercept + there, {False: 0.0, True: missing - there}
    sides = {name: one.levels or one.axis for name, one in inputs.items()}
    surfaces = {
        pair: Surface(tensor, c, (sides[pair.first], sides[pair.second]), edf)
        for pair, (tensor, c, edf) in total.surfaces.items()
    }
    return Parts(intercept, curves, factors, surfaces)


def _zero(one: Input) -> FittedTerm:
    """The term of a feature that is left out. A constant one needs a range too."""
    x = np.zeros(1) if np.isnan(one.x).all() else one.x
    low, high = (0.0, one.axis.period) if one.axis.period else (float(np.nanmin(x)), float(np.nanmax(x)))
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
