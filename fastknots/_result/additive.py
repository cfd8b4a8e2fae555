"""The result of `additive`."""

import os
from typing import Any

import numpy as np

from .._base.arrays import Floats
from .._base.checks import one_of, whole
from .._base.text import printable
from .._data.levels import codes_among, loaded, saved
from .._data.tables import read_features
from .._spline.links import LINKS
from . import plots, storage
from .encoding import decoded, encoded, finite_number, require
from .fit import Fit
from .record import LINK_OF

# The figures that are lists of features' names.
_NAME_LISTS = ("features", "linear", "shrunk")


class Additive:
    """An intercept plus a centred term for each feature, on the scale of `link`. Call it on a table.

    Attributes
    ----------
    terms
        A `Fit` for each feature of numbers or dates, with its knots, derivatives and band.
    coefficients
        The slope of each feature in `linear`, and for each factor a dict from level to effect.
    left_out
        The features that don't matter. Their terms are zero.
    n, n_dropped, rss, edf, sigma
        As for a `Fit`.
    """

    def __init__(
        self,
        terms: dict[Any, Fit],
        factors: dict[Any, dict[Any, float]],
        figures: dict[str, Any],
        rows: dict[str, np.ndarray] | None = None,
    ) -> None:
        self.terms, self._factors, self._figures = terms, factors, figures
        self.features, self.loss, self.quantile = figures["features"], figures["loss"], figures["quantile"]
        self.intercept, self.n, self.n_dropped = figures["intercept"], figures["n"], figures["n_dropped"]
        self.rss, self.edf, self.sigma, self.link = figures["rss"], figures["edf"], figures["sigma"], LINK_OF[self.loss]
        self.left_out = [name for name, term in terms.items() if term.edf == 0]
        slopes = {name: float(terms[name]._curve(np.zeros(1), 1)[0]) for name in figures["linear"]}
        self.coefficients: dict[Any, Any] = slopes | {name: dict(levels) for name, levels in factors.items()}
        self._rows = rows or {}

    def __call__(self, table: Any) -> Floats:
        """The prediction for each row, on y's scale. Columns are matched by name, and a missing value gives NaN."""
        return LINKS[self.link].mean(self._linked(table))

    def _linked(self, table: Any) -> Floats:
        columns = read_features(table, self.features)
        eta = self.intercept + sum(term._linked(columns[name]) for name, term in self.terms.items())
        for name, effects in self._factors.items():
            codes = codes_among(list(effects), columns[name], name, name in self._figures["shrunk"])
            eta = eta + np.array([*effects.values(), 0.0, np.nan])[codes]
        return eta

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

    def summary(self) -> str:
        def described(name: Any) -> str:
            if name in self._factors:
                return f"factor with {len(self._factors[name])} levels" + ", shrunk" * (name in self._figures["shrunk"])
            term = self.terms[name]
            if name in self.left_out:
                return "left out"
            if term.degree == 1 and not len(term.knots):
                return f"line with slope {term._curve(np.zeros(1), 1)[0]:.4g}"
            return f"degree {term.degree}, {len(term.knots)} knots, {term.edf:.3g} effective df"

        width = max(len(printable(name)) for name in [*self.features, "Effective df"]) + 2
        lines = {
            "Rows": f"{self.n:,} fitted, {self.n_dropped:,} dropped for missing values",
            "Loss": f"{self.loss}, {self.link} link",
            "Deviance": f"{self.rss:.6g}",
            "Effective df": f"{self.edf:.4g}",
            "Intercept": f"{self.intercept:.6g}",
        }
        terms = [printable(name).ljust(width) + described(name) for name in self.features]
        return "\n".join(["Additive model", *(name.ljust(width) + text for name, text in lines.items()), "", *terms])

    def plot(self, band: bool | float = True) -> Any:
        """A grid with each term and its band, on the link's scale. Returns the array of axes."""
        axes = plots.grid(len(self.features))
        for name, ax in zip(self.features, axes):
            if name in self.terms:
                self.terms[name].plot(ax, band=band).legend().remove()
            else:
                plots.levels(str(name), self._factors[name], ax)
        return axes

    def save(self, path: str | os.PathLike[str], bands: bool = True) -> None:
        """Write the terms and what their bands need as JSON, without the rows. See `load`."""
        body = self._figures | {name: [saved(one) for one in self._figures[name]] for name in _NAME_LISTS}
        body["terms"] = [[saved(name), encoded(term._record, term._kept(bands))] for name, term in self.terms.items()]
        body["factors"] = [
            [saved(name), [[saved(level), effect] for level, effect in levels.items()]]
            for name, levels in self._factors.items()
        ]
        storage.write(path, "additive", body)

    @classmethod
    def decoded(cls, body: dict[str, Any]) -> "Additive":
        terms = {loaded(name): Fit(*decoded(term)) for name, term in body["terms"]}
        factors = {
            loaded(name): {loaded(level): finite_number(effect, "effect") for level, effect in levels}
            for name, levels in body["factors"]
        }
        figures: dict[str, Any] = {name: [loaded(one) for one in body.get(name, ())] for name in _NAME_LISTS}
        figures |= {name: finite_number(body[name], name) for name in ("intercept", "rss", "edf", "sigma")}
        figures |= {name: whole(body[name], name, 0, np.inf) for name in ("n", "n_dropped")}
        figures |= {"loss": one_of(body["loss"], "loss", tuple(LINK_OF)), "quantile": body["quantile"]}
        features = figures["features"]
        matched = len(features) == len(terms) + len(factors) and set(features) == {*terms, *factors}
        require(features and matched and all(factors.values()), "its features and terms don't match")
        return cls(terms, factors, figures)

    def __repr__(self) -> str:
        return f"<Additive: {len(self.features) - len(self.left_out)} terms, n={self.n}, rss={self.rss:.6g}>"

    def _of_rows(self, name: str) -> np.ndarray:
        if name not in self._rows:
            raise ValueError(f"This model has no {name}: it was loaded without its rows, or its loss has none.")
        return self._rows[name].copy()

    def _without_data(self, bands: bool = False) -> "Additive":
        return Additive(
            {name: term._without_data(bands) for name, term in self.terms.items()}, self._factors, self._figures
        )
