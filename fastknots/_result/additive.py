"""The result of `additive`."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from .._base.arrays import Floats
from .._base.checks import one_of
from .._data.columns import Column
from .._data.tables import read_features
from .._inference import posterior
from .._inference.joint import JointGrounds
from .._inference.joint_figures import KeptJoint
from .._inference.posterior import BAND_KINDS, BLOCK, Posterior, shuffled
from .._spline.links import LINKS
from . import effects, plots, storage
from .fit import Fit
from .intervals import Interval, interval
from .model_encoding import decoded_model, encoded_model
from .prediction import Prediction


class Additive(Prediction):
    """An intercept plus a centred term for each feature, on the scale of `link`. Call it on a table.

    Attributes
    ----------
    terms
        A `Fit` for each feature of numbers or dates, with its knots, derivatives and band.
    left_out
        The features that don't matter. Their terms are zero.
    n, n_dropped, rss, edf, sigma
        As for a `Fit`.
    """

    terms: dict[Any, Fit]

    def __init__(
        self,
        terms: dict[Any, Fit],
        factors: dict[Any, dict[Any, float]],
        figures: dict[str, Any],
        behind: JointGrounds | KeptJoint,
        rows: dict[str, np.ndarray] | None = None,
    ) -> None:
        super().__init__(figures["intercept"], terms, factors, figures)
        self.loss, self.quantile, self.n = figures["loss"], figures["quantile"], figures["n"]
        self.n_dropped, self.rss, self.edf, self.sigma = (
            figures[name] for name in ("n_dropped", "rss", "edf", "sigma")
        )
        self.left_out = [name for name, term in terms.items() if term.edf == 0]
        self._behind, self._rows = behind, rows or {}

    @property
    def fitted(self) -> Floats:
        """At each row, in the order given, with NaN for rows that were left out."""
        return self._of_rows("fitted")

    @property
    def residuals(self) -> Floats:
        return self._of_rows("residuals")

    @property
    def outliers(self) -> np.ndarray:
        """Under `loss="robust"`, which rows were set aside."""
        return self._of_rows("outliers")

    def effects(self, level: float = 0.95) -> dict[str, Any]:
        """Columns for `pd.DataFrame`: `term`, `level`, `estimate`, `lower`, `upper`, `edf` and `pvalue`.

        They are on the link's scale. A line has one row, for its slope. A factor has one for each level, against its
        first. A curve has one, with no estimate. A p-value allows for the search, and a term that was left out has
        the row that it would have had.
        """
        if self._behind.effects is None:
            raise ValueError("This model was kept without its effects. Fit the data again.")
        return effects.table(self, self._behind.effects, level)

    def band(self, table: Any, level: float = 0.95, *, kind: str = "pointwise") -> tuple[Floats, Floats]:
        """The lower and upper limits for each row, on y's scale.

        kind: "pointwise"; "simultaneous", which holds over all the table's rows; or "prediction", for a new
        observation with the mean weight.
        """
        one_of(kind, "kind", BAND_KINDS)
        joint, columns = self._behind.draws(), read_features(table, self.features)
        factor, eta = posterior.student(joint.freedom, level), self._added_up(columns)
        mean, sd, largest = np.empty(len(eta)), np.empty(len(eta)), np.zeros(len(joint.intercept))
        for rows, values in self._deviations(columns, len(eta)):
            mean[rows], sd[rows] = values.mean(axis=1), values.std(axis=1)
            if kind == "simultaneous":
                largest = np.maximum(largest, posterior.largest_scores(values))
        own = posterior.reaches(mean, factor * posterior.simultaneous_factor(largest, level) * sd)
        at = eta if joint.along is None else self._numbers(joint.along, columns[joint.along])
        if kind == "prediction" and joint.noise.family is None:
            own = joint.noise.reaches(at, own, factor)
        of_family = kind == "prediction" and joint.noise.family is not None
        return posterior.limits_on_y(eta, own, LINKS[self.link], joint.noise, at, level, factor if of_family else None)

    def draws(self, table: Any) -> Floats:
        """A row of predictions on y's scale for each of 1,000 models that are drawn from the posterior."""
        columns, order = read_features(table, self.features), shuffled(len(self._behind.draws().intercept))
        eta = np.tile(self._added_up(columns), (len(order), 1))
        for rows, values in self._deviations(columns, eta.shape[1]):
            eta[:, rows] += values.T[order]
        return LINKS[self.link].mean(eta)

    def interval(self, function: Callable[[Any], Any], level: float = 0.95) -> Interval:
        """The `estimate`, `lower` and `upper` of any number or array that `function` works out from the model.

        It gets the model and then each draw, which is called like it and has `intercept`, `terms` and `coefficients`.
        """
        joint = self._behind.draws()
        posterior.student(joint.freedom, level)
        return interval(function, self, self._models(), partial(posterior.limits, freedom=joint.freedom, level=level))

    def summary(self) -> str:
        return effects.summary(self, self._behind.effects)

    def plot(self, band: bool | float = True) -> Any:
        """A grid with each term and its band, on the link's scale, and the rows as a rug. Returns the array of axes."""
        axes, level = plots.grid(len(self.features)), 0.95 if band is True else band
        for name, ax in zip(self.features, axes):
            if name in self.terms:
                self.terms[name].plot(ax, band=band).legend().remove()
                plots.as_a_term(self.terms[name]._record, ax, self._behind.rug(name))
            else:
                plots.levels(str(name), self._factors[name], ax, self._level_limits(name, level) if band else None)
        return axes

    def save(self, path: str | os.PathLike[str], bands: bool = True) -> None:
        """Write the terms, their effects and what their bands need as JSON, without the rows. See `load`."""
        storage.write(
            path, "additive", encoded_model(self.terms, self._factors, self._figures, self._behind.kept(bands), bands)
        )

    @classmethod
    def decoded(cls, body: dict[str, Any]) -> Additive:
        return cls(*decoded_model(body))

    def __repr__(self) -> str:
        return f"<Additive: {len(self.features) - len(self.left_out)} terms, n={self.n}, rss={self.rss:.6g}>"

    def _numbers(self, name: Any, column: Column) -> Floats:
        term = self.terms[name]
        return term._graph.folded(term._axis.numbers(column, "x"))

    def _deviations(self, columns: dict[Any, Column], n: int) -> Iterator[tuple[slice, Floats]]:
        """Blocks of rows, with each draw's η less the model's."""
        from scipy import sparse

        joint = self._behind.draws()
        parts = [(np.ones((n, 1)), joint.intercept[None] - self.intercept)]
        for name, drawn in joint.terms.items():
            if isinstance(drawn, Posterior):
                parts.append(drawn.tabulated(self._numbers(name, columns[name]), self.terms[name]._record.extrapolate))
            else:
                own = drawn - np.array(list(self._factors[name].values()))[:, None]
                levels = np.vstack([own, np.zeros(own.shape[1]), np.full(own.shape[1], np.nan)])
                parts.append((sparse.eye_array(len(levels), format="csr")[self._codes(name, columns[name])], levels))
        weights, values = (
            sparse.hstack([sparse.csr_array(one) for one, _ in parts], "csr"),
            np.vstack([one for _, one in parts]),
        )
        for start in range(0, n, step := BLOCK // 8 // values.shape[1]):
            yield slice(start, start + step), weights[start : start + step] @ values

    def _models(self) -> Iterator[Prediction]:
        joint = self._behind.draws()
        for i, intercept in enumerate(joint.intercept.tolist()):
            terms, factors = dict[Any, Any](self.terms), dict(self._factors)
            for name, drawn in joint.terms.items():
                if isinstance(drawn, Posterior):
                    terms[name] = self.terms[name]._drawn(drawn.curves[i])
                else:
                    factors[name] = dict(zip(factors[name], drawn[:, i].tolist()))
            yield Prediction(intercept, terms, factors, self._figures)

    def _level_limits(self, name: Any, level: float) -> Floats | None:
        """Of a factor's centred effects."""
        if self._behind.effects is None or not isinstance(
            drawn := (joint := self._behind.draws()).terms.get(name), np.ndarray
        ):
            return None
        own = np.array(list(self._factors[name].values()))
        below, above = posterior.reaches(
            drawn.mean(axis=1) - own, posterior.student(joint.freedom, level) * drawn.std(axis=1)
        )
        return np.array([own - below, own + above])

    def _of_rows(self, name: str) -> np.ndarray:
        if name not in self._rows:
            raise ValueError(f"This model has no {name}: it was loaded without its rows, or its loss has none.")
        return self._rows[name].copy()

    def _without_data(self, bands: bool = False) -> Additive:
        terms = {name: term._without_data(bands) for name, term in self.terms.items()}
        return Additive(terms, self._factors, self._figures, self._behind.kept(bands))
