"""The result of `additive`."""

from __future__ import annotations

import os
from collections.abc import Callable, Hashable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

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
    """A fitted additive model, as `additive` returns it. Call it on a table for predictions.

    Attributes
    ----------
    features : list
        The names of the table's columns.
    intercept : float
        On the scale of `link`, as all terms are.
    left_out : list
        The features that don't matter. Such a term predicts zero, and has the band and the row in `effects` that it
        would have had.
    loss, link, quantile, power : str, float or None
        As for a `Fit`.
    n, n_dropped, rss, edf : int or float
        As for a `Fit`.
    sigma : float
        The root of `rss` over the residual degrees of freedom.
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
        """The prediction at each row, in the order given, with NaN for rows that were left out."""
        return self._of_rows("fitted")

    @property
    def residuals(self) -> Floats:
        """y less `fitted`."""
        return self._of_rows("residuals")

    @property
    def outliers(self) -> np.ndarray:
        """Under `loss="robust"`, which rows were set aside."""
        return self._of_rows("outliers")

    def effects(self, level: float = 0.95) -> dict[str, list[Hashable] | Floats]:
        """Tabulate each term's effect on the link's scale, with its interval and its p-value.

        A line has one row, for its slope. A factor has one for each level, against its first. A curve or a surface has
        one, with no estimate, and the curves of a pair have one for each level. Missing values that were kept have the
        level "(missing)". A p-value allows for the search of knots and of pairs.

        Parameters
        ----------
        level : float
            The confidence level.

        Returns
        -------
        dict
            The columns ``term``, ``level``, ``estimate``, ``lower``, ``upper``, ``edf`` and ``pvalue``, ready for
            ``pandas.DataFrame``.
        """
        if self._behind.effects is None:
            raise ValueError("This model was kept without its effects. Fit the data again.")
        return effects.table(self, self._behind.effects, level)

    def band(self, table: Any, level: float = 0.95, *, kind: str = "pointwise") -> tuple[Floats, Floats]:
        """Give a confidence or prediction band for each row of a table.

        Parameters
        ----------
        table : table_like
            New rows. Columns are matched by name.
        level : float
            The confidence level.
        kind : {"pointwise", "simultaneous", "prediction"}
            As for `Fit.band`. A simultaneous band holds over the table's rows. For an unseen level of a random
            intercept, a prediction band includes the variance between levels.

        Returns
        -------
        lower, upper : ndarray
            On y's scale.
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
        """Predict by each of 1,000 models that are drawn from the posterior.

        Parameters
        ----------
        table : table_like
            New rows. Columns are matched by name.

        Returns
        -------
        ndarray
            A row for each model, on y's scale.
        """
        joint, inputs = self._behind.draws(), self._read(table)
        order = shuffled(len(joint.intercept))
        eta = np.tile(self._eta(inputs), (len(order), 1))
        for rows, values in deviations(self._parts, joint, inputs):
            eta[:, rows] += values.T[order]
        return LINKS[self.link].mean(eta)

    def interval(self, function: Callable[[Any], Any], level: float = 0.95) -> Interval:
        """Give a confidence interval for any quantity of the model.

        Parameters
        ----------
        function : callable
            Works out a number or an array of one shape. It gets the model, and then each posterior draw, which is
            called like the model and has `intercept`, `terms` and `coefficients`.
        level : float
            The confidence level.

        Returns
        -------
        Interval
            The estimate and its limits.
        """
        joint = self._behind.draws()
        posterior.student(joint.freedom, level)
        return interval(function, self, self._models(), partial(posterior.limits, freedom=joint.freedom, level=level))

    def summary(self) -> str:
        """Describe the model, with each term's form and its effects.

        Returns
        -------
        str
            Lines to print.
        """
        return effects.summary(self, self._behind.effects)

    def plot(self, band: bool | float = True) -> NDArray[np.object_]:
        """Draw a panel for each term, on the link's scale.

        A curve has the rows as a rug, the curves of a factor's levels share one panel, and a surface is a heat map.

        Parameters
        ----------
        band : bool or float
            True for 95% pointwise bands, or another level.

        Returns
        -------
        ndarray of matplotlib.axes.Axes
            Those of the features, and then those of the pairs.
        """
        return model_plots.plot(self, self._behind, 0.95 if band is True else band or None)

    def export(self, language: str, names: Mapping[Any, str] | None = None) -> str:
        """Write the whole model in another language, with its factors, its pairs and its link.

        Parameters
        ----------
        language : {"sql", "excel", "c"}
            An expression for SQLite, DuckDB and PostgreSQL; a formula for Excel and LibreOffice; or the function
            ``fastknots_model``, with an argument for each feature.
        names : dict, optional
            By feature: its column, its cell or its argument. By default these are the features' names, or the cells A1,
            B1 and so on. In C, a name that is no identifier becomes x0, x1 and so on, by its position.

        Returns
        -------
        str
            The text.
        """
        return export_model(self, language, names or {})

    def save(self, path: str | os.PathLike[str], bands: bool = True) -> None:
        """Write the model as JSON, without its rows, for `load`.

        Parameters
        ----------
        path : str or path-like
            The file, which is replaced only once the new one is whole.
        bands : bool
            Also write the posterior draws, so that bands and intervals work after loading. Without them it is quicker
            and far smaller. The effects go with them.
        """
        storage.write(path, "additive", encoded_model(self._parts, self._figures, self._behind.kept(bands), bands))

    @classmethod
    def _decoded(cls, body: dict[str, Any]) -> Additive:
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
