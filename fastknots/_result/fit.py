"""The result of `fit` and `smooth`."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._base.arrays import Floats
from .._base.checks import one_of, whole
from .._data.columns import read_floats
from .._inference.breaks import BreakTest
from .._inference.grounds import Behind, Grounds, NoiseFigures
from .._inference.peaks import peak_limits
from .._inference.posterior import shuffled
from .._model.criteria import GCV
from .._search.settings import SEARCHES
from .._spline import calculus
from .._spline.curve import Curve
from .._spline.graph import Graph, Turns
from .._spline.table import EXTRAPOLATIONS
from . import plots, report, storage
from .encoding import encoded
from .export import export
from .function import Extrema, Function
from .intervals import Interval, interval
from .record import Record
from .report import KnotIntervals

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from scipy.interpolate import BSpline
    from scipy.sparse import csr_array


class ExtremaIntervals(NamedTuple):
    x: np.ndarray
    y: Floats
    is_maximum: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    supported: np.ndarray


class Fit(Function):
    """A fitted spline. Call it for values and derivatives.

    Attributes
    ----------
    degree, n, n_dropped
        The degree, the rows that were fitted, and the rows left out for a missing value.
    rss, edf, lam
        Σ w r², the effective degrees of freedom, and the penalty's multiplier.
    natural, penalty
        With `knots`, `degree` and `lam`, these give the same fit again.
    loss, quantile, link
        What was minimised, and the scale of `spline`, `pieces` and `basis`. Under a loss, `rss` is the deviance.
    criteria
        The criterion for each number of knots that was tried.
    candidates
        For the default, each kind of curve that was weighed and its score over the winner's, which comes first.
    time_unit
        For dates, the unit of slopes and of `spline`.
    """

    def __init__(self, record: Record, data: Behind) -> None:
        super().__init__(record.graph(), record.axis)
        self._record, self._behind = record, data
        self.degree, self.n, self.n_dropped = record.curve.basis.degree, record.n, record.n_dropped
        self.rss, self.edf, self.lam = record.rss, record.edf, record.lam
        self.period = record.axis.period
        self.loss, self.quantile, self.link = record.loss, record.quantile, self._graph.link.name
        self.natural, self.power = record.natural, record.power
        self.method, self.penalty, self.criterion = record.method, record.penalty, record.criterion
        self.candidates = dict(record.candidates)
        self.criteria, self.time_unit = dict(record.criteria), record.axis.unit

    @property
    def gcv(self) -> float:
        """(RSS/n)/(1 - edf/n)²."""
        return GCV.value(self.rss, self.n, self.edf)

    @property
    def knots(self) -> np.ndarray:
        """The sorted interior knots, in x's own units."""
        return self._axis.shown(self._curve.basis.knots.copy())

    @property
    def added_knots(self) -> np.ndarray:
        """Those of the knots that `method="extrema"` added."""
        return self._axis.shown(np.array(self._record.added))

    @property
    def origin(self) -> Any:
        """Where `spline` has its zero: for dates the first one, to the second, and for integers past 2⁵³ the least."""
        return self._axis.shown(np.zeros(1))[0]

    @property
    def spline(self) -> BSpline:
        """The curve for SciPy. For dates, its argument counts `time_unit` from `origin`. A cycle's repeats."""
        return self._curve.to_scipy(periodic=self._graph.periodic)

    @property
    def sigma(self) -> float:
        """The noise's standard deviation at a weight of 1, from the residuals."""
        return self._noise.sigma

    @property
    def sigma_model_free(self) -> float:
        """The same from each row's distance to the line through its neighbours, which needs no fit."""
        return self._noise.sigma_model_free

    @property
    def correlation(self) -> float:
        """The noise's lag-1 correlation along x."""
        return self._noise.correlation

    @property
    def r2(self) -> float:
        """The share of y's sum of squares that the curve explains, or under a loss that of the deviance."""
        return self._noise.r2

    @property
    def fitted(self) -> Floats:
        """The curve at each row, in the order given, with NaN for rows that were left out."""
        held = self._data("fitted values and residuals").binned.source.held
        if held is None:
            raise ValueError("A fit of Dask or memmap data keeps no rows. Call the fit on each chunk of x.")
        return self._graph(np.where(held.usable(), held.x, np.nan))

    @property
    def outliers(self) -> np.ndarray:
        """Under `loss="robust"`, which rows were set aside, in the order given."""
        if self.loss != "robust":
            raise ValueError("Only a fit with loss='robust' sets outliers aside.")
        fitted, grounds = self.fitted, self._data("outliers")
        held = grounds.binned.source.held
        assert held is not None
        used, found = held.usable(), np.zeros(len(fitted), bool)
        found[used] = grounds.estimate.loss.outliers(*held.clean(), fitted[used])
        return found

    @property
    def residuals(self) -> Floats:
        """y less `fitted`."""
        fitted, held = self.fitted, self._data("residuals").binned.source.held
        assert held is not None
        return held.y - fitted

    def __call__(self, x: ArrayLike, nu: int = 0, *, extrapolate: str | None = None) -> Any:
        """The curve, or its nu-th derivative, in the shape of x."""
        if extrapolate is None:
            return self._at(self._graph, x, nu)
        return self._at(self._record.graph(one_of(extrapolate, "extrapolate", EXTRAPOLATIONS)), x, nu)

    def extrema(self, level: float | None = None) -> Any:
        """The local minima and maxima inside the data's range, in order of x.

        With `level`, each also has an interval for its place, and whether the data support it.
        """
        found: Extrema = super().extrema()
        if level is None:
            return found
        x, is_maximum = self._pieces.extrema(self._graph.periodic)
        lower, upper, supported = peak_limits(self._behind.posterior("search"), self._graph, x, is_maximum, level)
        return ExtremaIntervals(*found, self._axis.shown(lower), self._axis.shown(upper), supported)

    def inverse(
        self,
        y: ArrayLike,
        *,
        between: tuple[Any, Any] = (None, None),
        level: float | None = None,
        kind: str = "prediction",
    ) -> Any:
        """The x at which the curve equals each y, or NaN where none within the data does.

        It is an error if several do: `between` then picks a stretch. With `level`, it returns x and
        the lower and upper ends of the stretch around it whose band of that `kind` holds y.
        """
        levels, limits = read_floats(y, "y"), tuple(map(float, self._limits(between)))
        results = [calculus.inverse(self._pieces, levels.ravel(), self._graph.link, limits, self._axis.values)]
        if level is not None:
            band = partial(self._behind.posterior("search").band, self._graph, level=level, nu=0, kind=kind)
            results += calculus.inverse_interval(self._curve.basis.ends, band, levels.ravel(), results[0])
        shaped = tuple(self._axis.shown(x.reshape(levels.shape)[()]) for x in results)
        return shaped[0] if level is None else shaped

    def pieces(self) -> dict[str, np.ndarray]:
        """Columns `left`, `right`, `c0`, `c1`, ...: between left and right the curve is Σ cₖ (x - left)ᵏ."""
        breaks = self._axis.shown(self._pieces.breaks.copy())
        terms = {f"c{k}": column for k, column in enumerate(self._pieces.coefficients.T)}
        return {"left": breaks[:-1], "right": breaks[1:], **terms}

    def basis(self, x: ArrayLike) -> csr_array:
        """The B-splines at x, one row for each value, so that `basis(x) @ spline.c` is the curve."""
        numbers = self._graph.folded(self._axis.numbers(x, "x").ravel())
        return calculus.design_matrix(self._curve.basis, numbers, self._record.extrapolate)

    def band(
        self,
        x: ArrayLike,
        level: float = 0.95,
        *,
        nu: int = 0,
        kind: str = "pointwise",
        method: str = "search",
    ) -> tuple[Any, Any]:
        """The lower and upper limits of a band for the curve or its nu-th derivative.

        kind: "pointwise"; "simultaneous", which holds over the data's whole range; or "prediction",
        for a new observation with the mean weight.
        method: "search" allows for the search of the knots. "held" takes them as given, which gives bands that are
        too narrow for searched knots.
        """
        numbers = self._axis.numbers(x, "x")
        known = self._behind.posterior(one_of(method, "method", ("search", "held")))
        lower, upper = known.band(self._graph, numbers.ravel(), level, whole(nu, "nu", 0, np.inf), kind)
        return lower.reshape(numbers.shape)[()], upper.reshape(numbers.shape)[()]

    def draws(self, x: ArrayLike, nu: int = 0) -> Floats:
        """A row of values at x, or of nu-th derivatives, for each of 1,000 curves that are drawn from the posterior."""
        known, graph, numbers = self._behind.posterior("search"), self._graph, self._axis.numbers(x, "x")
        nu = whole(nu, "nu", 0, np.inf)
        values = graph.bounded(known.values(graph.folded(numbers.ravel()), nu, graph.extrapolate, graph.link), nu)
        return values.T[order := shuffled(known.count)].reshape(len(order), *numbers.shape)

    def interval(self, function: Callable[[Any], Any], level: float = 0.95) -> Interval:
        """The `estimate`, `lower` and `upper` of any number or array that `function` works out from the curve.

        It gets the fit and then each draw. That is called like it, and has `integral`, `roots`, `inverse`
        and `extrema`.
        """
        known = self._behind.posterior("search")
        known.student(level)
        return interval(function, self, map(self._drawn, known.curves), partial(known.limits, level=level))

    def knot_intervals(self, level: float = 0.95) -> KnotIntervals:
        """How sure each searched knot's place is and, at degree 1, each segment's slope."""
        if self.method == "smooth":
            raise ValueError("The knots of smooth() only carry its curve. Use fit() for knots that can be read.")
        if self.method not in (*SEARCHES, "term"):
            raise ValueError(
                "These knots were given, shared or placed by rule, so they have no intervals. Let fit() search them."
            )
        known = self._behind.posterior("count")
        limits = known.knot_limits(level, self.period)
        if len(known.draws) == 1:  # The draws share their knots, so none is pinned.
            limits[:, ~np.isin(known.curve.basis.knots, self._record.fixed)] = np.array(self._curve.basis.ends)[:, None]
        slopes = known.slope_limits(level) if self.degree == 1 else (None, None, None)
        knots, lower, upper = map(self._axis.shown, (known.curve.basis.knots.copy(), *limits))
        return KnotIntervals(knots, lower, upper, *slopes)

    def segments(self, level: float = 0.95) -> dict[str, Any]:
        """Columns for `pd.DataFrame`: each segment's ends, and its level at degree 0 or its slope at degree 1.

        `jump` is the step at its left end. Each has a `_lower` and an `_upper` limit. Slopes and jumps are on the
        link's scale, and under a log link `percent_change` is the change for each unit of x.
        """
        if self.degree > 1 or self.method == "smooth":
            raise ValueError("Only steps and broken lines have segments. Use fit() with degree=0 or degree=1.")
        return report.segments(self._behind.posterior("count"), self._axis, self._graph.link, level)

    def break_test(self) -> BreakTest:
        """Is there any break, or do this degree and the fixed knots do? `pvalue` allows for the search."""
        return self._behind.break_test()

    def export(self, language: str, name: str | None = None) -> str:
        """The curve as an "sql" expression, an "excel" formula or a "c" function.

        `name` is the column, the cell or the argument that holds x. By default it is x's label, "A1" or "x".
        """
        return export(self._graph, self._axis, language, name, self._record.labels[0])

    def summary(self) -> str:
        return report.summary(self._record, self._noise)

    def plot(self, ax: Axes | None = None, *, band: bool | float = False) -> Axes:
        """Draw the data, the curve and the knots. `band` is True for a 95% band, or another level."""
        return plots.curve(self._record, self._behind, ax, band)

    def plot_residuals(self, ax: Axes | None = None) -> Axes:
        return plots.residuals(self._record, self._data("residuals"), ax)

    def plot_criterion(self, ax: Axes | None = None) -> Axes:
        """Draw the criterion against the number of knots."""
        return plots.criterion(self._record, ax)

    def save(self, path: str | os.PathLike[str], bands: bool = True) -> None:
        """Write the curve, its figures and what its bands need as JSON, without the rows. See `load`."""
        storage.write(path, "fit", encoded(self._record, self._behind.kept(bands)))

    def __repr__(self) -> str:
        size = len(self._curve.basis.knots)
        return f"<Fit: degree {self.degree}, {size} knot{'s' * (size != 1)}, n={self.n}, rss={self.rss:.6g}>"

    @property
    def _noise(self) -> NoiseFigures:
        return self._behind.figures

    def _drawn(self, curve: Curve) -> Function:
        own = self._graph
        return Function(Graph(curve, own.link, own.extrapolate, bounds=own.bounds, periodic=own.periodic), self._axis)

    def _data(self, need: str) -> Grounds:
        if not isinstance(self._behind, Grounds):
            if self.method == "term":
                raise ValueError(f"A term of an additive model can't give {need}. Ask the model itself.")
            raise ValueError(f"A loaded fit holds no data rows, so it can't give {need}. Fit the data again.")
        return self._behind

    def _as(self, curve: Curve, turns: tuple[Turns, Turns]) -> Fit:
        """With a curve that has been moved a little. Its bands and knot intervals keep their widths."""
        return Fit(replace(self._record, curve=curve, turns=turns), self._behind)

    def _without_data(self, bands: bool = False) -> Fit:
        return Fit(self._record, self._behind.kept(bands))
