"""The result of `additive`."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from .._base.arrays import Floats
from .._base.checks import one_of
from .._inference import posterior
from .._inference.joint import JointGrounds
from .._inference.joint_figures import JointDraws, KeptJoint
from .._inference.posterior import BAND_KINDS, Posterior, shuffled
from .._spline.links import LINKS
from . import effects, model_plots, storage
from .deviations import deviations
from .intervals import Interval, interval
from .model_encoding import decoded_model, encoded_model
from .model_export import export_model
from .prediction import Parts, Prediction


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

    def __init__(
        self,
        parts: Parts,
        figures: dict[str, Any],
        behind: JointGrounds | KeptJoint,
        rows: dict[str, np.ndarray] | None = None,
    ) -> None:
        super().__init__(parts, figures)
        self.loss, self.quantile, self.power = figures["loss"], figures["quantile"], figures["power"]
        self.n, self.n_dropped = figures["n"], figures["n_dropped"]
        self.rss, self.edf, self.sigma = figures["rss"], figures["edf"], figures["sigma"]
        self.left_out = [name for name in self.features if name in parts.curves and parts.curves[name].edf == 0]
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
        joint, inputs = self._behind.draws(), self._read(table)
        factor, eta = posterior.student(joint.freedom, level), self._eta(inputs)
        mean, sd, largest = np.empty(len(eta)), np.empty(len(eta)), np.zeros(len(joint.intercept))
        for rows, values in deviations(self._parts, joint, inputs):
            mean[rows], sd[rows] = values.mean(axis=1), values.std(axis=1)
            if kind == "simultaneous":
                largest = np.maximum(largest, posterior.largest_scores(values + 0 * eta[rows, None]))
        for name, between in (
            self._behind.effects.level_sds.items() if kind == "prediction" and self._behind.effects else ()
        ):
            sd = np.hypot(sd, between * (inputs[name] == len(self._parts.factors[name])))
        own = posterior.reaches(mean, factor * posterior.simultaneous_factor(largest, level) * sd)
        at = eta if joint.along is None else self._place_in_the_noise(joint, inputs[joint.along])
        if kind == "prediction" and joint.noise.family is None:
            own = joint.noise.reaches(at, own, factor)
        of_family = kind == "prediction" and joint.noise.family is not None
        return posterior.limits_on_y(eta, own, LINKS[self.link], joint.noise, at, level, factor if of_family else None)

    def draws(self, table: Any) -> Floats:
        """A row of predictions on y's scale for each of 1,000 models that are drawn from the posterior."""
        joint, inputs = self._behind.draws(), self._read(table)
        order = shuffled(len(joint.intercept))
        eta = np.tile(self._eta(inputs), (len(order), 1))
        for rows, values in deviations(self._parts, joint, inputs):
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
        return model_plots.plot(self, self._behind, 0.95 if band is True else band or None)

    def export(self, language: str, names: Mapping[Any, str] | None = None) -> str:
        """The whole model as an "sql" expression, an "excel" formula or a "c" function."""
        return export_model(self, language, names or {})

    def save(self, path: str | os.PathLike[str], bands: bool = True) -> None:
        """Write the terms, their effects and what their bands need as JSON, without the rows. See `load`."""
        storage.write(path, "additive", encoded_model(self._parts, self._figures, self._behind.kept(bands), bands))

    @classmethod
    def decoded(cls, body: dict[str, Any]) -> Additive:
        return cls(*decoded_model(body))

    def __repr__(self) -> str:
        count = len(self.features) - len(self.left_out) + len(self._figures["pairs"])
        return f"<Additive: {count} terms, n={self.n}, rss={self.rss:.6g}>"

    def _place_in_the_noise(self, joint: JointDraws, x: Floats) -> Floats:
        """A missing value, where none was seen, has the noise of the middle."""
        return np.where(np.isnan(x), np.median(joint.noise.places), self._parts.curves[joint.along]._graph.folded(x))

    def _models(self) -> Iterator[Prediction]:
        joint, own = self._behind.draws(), self._parts
        for i, intercept in enumerate(joint.intercept.tolist()):
            parts = Parts(intercept, dict(own.curves), dict(own.factors), dict(own.surfaces))
            for name, drawn in joint.terms.items():
                if isinstance(drawn, Posterior):
                    parts.curves[name] = own.curves[name]._drawn(drawn.curves[i])
                elif name in own.surfaces:
                    parts.surfaces[name] = own.surfaces[name]._drawn(drawn[:, i])
                else:
                    parts.factors[name] = dict(zip(own.factors[name], drawn[:, i].tolist()))
            yield Prediction(parts, self._figures)

    def _of_rows(self, name: str) -> np.ndarray:
        if name not in self._rows:
            raise ValueError(f"This model has no {name}: it was loaded without its rows, or its loss has none.")
        return self._rows[name].copy()

    def _without_data(self, bands: bool = False) -> Additive:
        curves = {name: curve._without_data(bands) for name, curve in self._parts.curves.items()}
        return Additive(self._parts._replace(curves=curves), self._figures, self._behind.kept(bands))
