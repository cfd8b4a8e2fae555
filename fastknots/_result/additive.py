"""The result of `additive`."""

import json
import os
from typing import Any

import numpy as np

from .._base.arrays import Floats
from .._data.tables import factorised, features_of
from .._spline.links import LINKS
from . import plots, storage
from .encoding import decoded, encoded
from .fit import Fit
from .record import LINK_OF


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
        columns = features_of(table, self.features)
        eta = self.intercept + sum(np.ravel(term(columns[name])) for name, term in self.terms.items())
        for name, effects in self._factors.items():
            levels, codes = factorised(columns[name], str(name))
            if unseen := [level for level in levels if level not in effects]:
                raise ValueError(f"{name} holds the level {unseen[0]!r}, which the model has not seen.")
            eta = eta + np.array([*(effects[level] for level in levels), np.nan])[codes]
        return LINKS[self.link].mean(eta)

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
                return f"factor with {len(self._factors[name])} levels"
            term = self.terms[name]
            if name in self.left_out:
                return "left out"
            if term.degree == 1 and not len(term.knots):
                return f"line with slope {term._curve(np.zeros(1), 1)[0]:.4g}"
            return f"degree {term.degree}, {len(term.knots)} knots, {term.edf:.3g} effective df"

        width = max(len(str(name)) for name in [*self.features, "Effective df"]) + 2
        lines = {
            "Rows": f"{self.n:,} fitted, {self.n_dropped:,} dropped for missing values",
            "Loss": f"{self.loss}, {self.link} link",
            "Deviance": f"{self.rss:.6g}",
            "Effective df": f"{self.edf:.4g}",
            "Intercept": f"{self.intercept:.6g}",
        }
        terms = [str(name).ljust(width) + described(name) for name in self.features]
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
        body = self._figures | {name: [_tagged(one) for one in self._figures[name]] for name in ("features", "linear")}
        body["terms"] = [[_tagged(name), encoded(term._record, term._kept(bands))] for name, term in self.terms.items()]
        body["factors"] = [
            [_tagged(name), [[_tagged(level), effect] for level, effect in levels.items()]]
            for name, levels in self._factors.items()
        ]
        storage.write(path, "additive", body)

    @classmethod
    def decoded(cls, body: dict[str, Any]) -> "Additive":
        terms = {_untagged(name): Fit(*decoded(term)) for name, term in body.pop("terms")}
        factors = {
            _untagged(name): {_untagged(level): effect for level, effect in levels}
            for name, levels in body.pop("factors")
        }
        return cls(
            terms, factors, body | {name: [_untagged(one) for one in body[name]] for name in ("features", "linear")}
        )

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


def _tagged(name: Any) -> str:
    """Names and levels as JSON text, so that an integer stays one."""
    try:
        return json.dumps(name.item() if isinstance(name, np.generic) else name)
    except TypeError:
        raise TypeError(f"Only text and numbers can be saved as names and levels, not {name!r}.") from None


def _untagged(text: str) -> Any:
    value = json.loads(text)
    return tuple(value) if isinstance(value, list) else value
