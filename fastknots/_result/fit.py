"""The result of `fit` and `smooth`."""

from __future__ import annotations

import datetime as dt
import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, overload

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
    """The local minima and maxima of a curve, and how sure they are.

    Attributes
    ----------
    x, y, is_maximum : ndarray
        As in `Extrema`.
    lower, upper : ndarray
        The confidence limits of each place.
    supported : ndarray of bool
        True where it stands out from both of its neighbours.
    """

    x: np.ndarray
    y: Floats
    is_maximum: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    supported: np.ndarray


class Fit(Function):
    """A fitted spline, as `fit` and `smooth` return it. Call it for values and derivatives.

    Values, bands, integrals and roots are on y's scale. `spline`, `pieces` and `basis` are on the scale of `link`.
    It keeps a private copy of rows that were in memory, and pickles with them.

    Attributes
    ----------
    degree : int
        The spline's degree.
    n, n_dropped : int
        The rows that were fitted, and those left out for a missing value.
    rss : float
        The weighted residual sum of squares, or under a loss the deviance.
    edf : float
        The effective degrees of freedom.
    natural : bool
        Whether the second derivative is zero at both ends.
    penalty : str or None
        The penalty. With `knots`, `degree`, `natural` and `lam`, it gives the same fit again.
    lam : float or None
        The penalty's multiplier.
    loss, link : str
        What was minimised, and "identity", "log" or "logit".
    quantile, power : float or None
        The quantile's level, and Tweedie's estimated power.
    method : str
        How the knots were placed.
    criterion : str or None
        What chose their number.
    criteria : dict
        Its value for each number of knots that was tried.
    candidates : dict
        For the default, each kind of curve that was weighed and its score over the winner's, which comes first.
    period : float or None
        The length of a cycle.
    time_unit : str or None
        For dates, the unit of slopes, of `period` and of `spline`.

    Examples
    --------
    >>> import numpy as np
    >>> import fastknots as fk
    >>> rng = np.random.default_rng(0)
    >>> x = np.linspace(0, 2, 200)
    >>> fit = fk.fit(x, x**3 + rng.normal(0, 0.01, 200))
    >>> print(fit(1).round(1), fit(1, nu=1).round(1), fit.integral().round(1), fit.inverse(1).round(1))
    1.0 3.0 4.0 1.0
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
        """The generalised cross-validation score, ``(rss / n) / (1 - edf / n)**2``."""
        return GCV.value(self.rss, self.n, self.edf)

    @property
    def knots(self) -> np.ndarray:
        """The sorted interior knots in x's own units, fixed and searched. A jump stands ``degree + 1`` times."""
        return self._axis.shown(self._curve.basis.knots.copy())

    @property
    def added_knots(self) -> np.ndarray:
        """Those of the knots that `method="extrema"` added."""
        return self._axis.shown(np.array(self._record.added))

    @property
    def origin(self) -> np.number | np.datetime64 | np.timedelta64 | dt.datetime:
        """Where `spline` has its zero: for dates the first one, to the second, and for integers past 2⁵³ the least."""
        return self._axis.shown(np.zeros(1))[0]

    @property
    def spline(self) -> BSpline:
        """The curve as SciPy's ``BSpline``. Its argument counts from `origin`, for dates in `time_unit`."""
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
        """The share of y's sum of squares that the curve explains. Under a loss: of the deviance, or NaN for Dask."""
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

    def __call__(self, x: ArrayLike, nu: int = 0, *, extrapolate: str | None = None) -> Floats:
        """Evaluate the curve.

        Parameters
        ----------
        x : array_like
            Numbers or dates, of any shape. A missing one gives NaN.
        nu : int
            The order of the derivative.
        extrapolate : str, optional
            How the curve goes on outside the data, in place of what was given to `fit`.

        Returns
        -------
        ndarray
            The values, in the shape of x.
        """
        if extrapolate is None:
            return self._at(self._graph, x, nu)
        return self._at(self._record.graph(one_of(extrapolate, "extrapolate", EXTRAPOLATIONS)), x, nu)

    @overload
    def extrema(self, level: None = None) -> Extrema: ...

    @overload
    def extrema(self, level: float) -> ExtremaIntervals: ...

    def extrema(self, level: float | None = None) -> Extrema | ExtremaIntervals:
        """Find the local minima and maxima inside the data's range.

        Parameters
        ----------
        level : float, optional
            A confidence level, for an interval of each place and for whether the data support it.

        Returns
        -------
        Extrema or ExtremaIntervals
            The second where `level` is given.
        """
        found: Extrema = super().extrema()
        if level is None:
            return found
        x, is_maximum = self._pieces.extrema(self._graph.periodic)
        lower, upper, supported = peak_limits(self._behind.posterior("search"), self._graph, x, is_maximum, level)
        return ExtremaIntervals(*found, self._axis.shown(lower), self._axis.shown(upper), supported)

    @overload
    def inverse(
        self, y: ArrayLike, *, between: tuple[Any, Any] = ..., level: None = None, kind: str = ...
    ) -> np.ndarray: ...

    @overload
    def inverse(
        self, y: ArrayLike, *, between: tuple[Any, Any] = ..., level: float, kind: str = ...
    ) -> tuple[np.ndarray, ...]: ...

    def inverse(
        self,
        y: ArrayLike,
        *,
        between: tuple[Any, Any] = (None, None),
        level: float | None = None,
        kind: str = "prediction",
    ) -> np.ndarray | tuple[np.ndarray, ...]:
        """Find the x at which the curve has each given value, as in calibration.

        Parameters
        ----------
        y : array_like
            The values.
        between : (x or None, x or None)
            The stretch to look in, by default all of the data.
        level : float, optional
            A confidence level, for the stretch around each x whose band holds y. It ends at the data's ends.
        kind : {"prediction", "pointwise", "simultaneous"}
            That band: "prediction" for one new reading, and "pointwise" for an exact y.

        Returns
        -------
        ndarray, or three of them
            x in the shape of y, with NaN where there is none. With `level`, also its lower and its upper limit.

        Raises
        ------
        ValueError
            If several x give one y.
        """
        levels, limits = read_floats(y, "y"), tuple(map(float, self._limits(between)))
        results = [calculus.inverse(self._pieces, levels.ravel(), self._graph.link, limits, self._axis.values)]
        if level is not None:
            band = partial(self._behind.posterior("search").band, self._graph, level=level, nu=0, kind=kind)
            results += calculus.inverse_interval(self._curve.basis.ends, band, levels.ravel(), results[0])
        shaped = tuple(self._axis.shown(x.reshape(levels.shape)[()]) for x in results)
        return shaped[0] if level is None else shaped

    def pieces(self) -> dict[str, np.ndarray]:
        """Give the curve as polynomial pieces, on the link's scale.

        Returns
        -------
        dict of ndarray
            The columns ``left``, ``right``, ``c0``, ``c1`` and so on, ready for ``pandas.DataFrame``.
            On a piece, the curve is the sum of ``ck * (x - left)**k``.
        """
        breaks = self._axis.shown(self._pieces.breaks.copy())
        terms = {f"c{k}": column for k, column in enumerate(self._pieces.coefficients.T)}
        return {"left": breaks[:-1], "right": breaks[1:], **terms}

    def basis(self, x: ArrayLike) -> csr_array:
        """Evaluate the B-splines, to use the knots in a larger linear model.

        Parameters
        ----------
        x : array_like
            Numbers or dates.

        Returns
        -------
        scipy.sparse.csr_array
            A row for each x, so that ``basis(x) @ spline.c`` is the curve on the link's scale.
        """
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
    ) -> tuple[Floats, Floats]:
        """Give a confidence or prediction band.

        The first band of a fit draws from its posterior, and later ones use the same draws.

        Parameters
        ----------
        x : array_like
            Numbers or dates, of any shape.
        level : float
            The confidence level.
        nu : int
            The order of the derivative.
        kind : {"pointwise", "simultaneous", "prediction"}
            What it holds: the true curve at each x, on average over x; the whole true curve over the data's range; or a
            new observation with the mean weight, exposure or trials.
        method : {"search", "held"}
            "search" allows for the knots having been searched. "held" takes them as given, which is too narrow if they
            weren't.

        Returns
        -------
        lower, upper : ndarray
            In the shape of x. They need not be symmetric about the curve.
        """
        numbers = self._axis.numbers(x, "x")
        known = self._behind.posterior(one_of(method, "method", ("search", "held")))
        lower, upper = known.band(self._graph, numbers.ravel(), level, whole(nu, "nu", 0, np.inf), kind)
        return lower.reshape(numbers.shape)[()], upper.reshape(numbers.shape)[()]

    def draws(self, x: ArrayLike, nu: int = 0) -> Floats:
        """Evaluate 1,000 curves that are drawn from the posterior.

        Parameters
        ----------
        x : array_like
            Numbers or dates, of any shape.
        nu : int
            The order of the derivative.

        Returns
        -------
        ndarray
            A row for each curve, on y's scale.
        """
        known, graph, numbers = self._behind.posterior("search"), self._graph, self._axis.numbers(x, "x")
        nu = whole(nu, "nu", 0, np.inf)
        values = graph.bounded(known.values(graph.folded(numbers.ravel()), nu, graph.extrapolate, graph.link), nu)
        return values.T[order := shuffled(known.count)].reshape(len(order), *numbers.shape)

    def interval(self, function: Callable[[Any], Any], level: float = 0.95) -> Interval:
        """Give a confidence interval for any quantity of the curve.

        Parameters
        ----------
        function : callable
            Works out a number, a date or an array of one shape. It gets the fit, and then each posterior draw, which is
            called like the fit and has `integral`, `roots`, `inverse` and `extrema`. Draws for which it is NaN are left
            out.
        level : float
            The confidence level.

        Returns
        -------
        Interval
            The estimate and its limits.

        Examples
        --------
        >>> import numpy as np
        >>> import fastknots as fk
        >>> rng = np.random.default_rng(0)
        >>> x = np.linspace(0, 2, 200)
        >>> fit = fk.fit(x, x**3 + rng.normal(0, 0.1, 200))
        >>> area = fit.interval(lambda curve: curve.integral(0, 2))
        >>> print(area.lower < 4 < area.upper)
        True
        """
        known = self._behind.posterior("search")
        known.student(level)
        return interval(function, self, map(self._drawn, known.curves), partial(known.limits, level=level))

    def knot_intervals(self, level: float = 0.95) -> KnotIntervals:
        """Give confidence intervals for the searched knots, with their number taken as known.

        Parameters
        ----------
        level : float
            The confidence level.

        Returns
        -------
        KnotIntervals
            At degree 1 it also has the slopes. Knots that only carry a P-spline get the whole range.
        """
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

    def segments(self, level: float = 0.95) -> dict[str, np.ndarray]:
        """Tabulate the segments of steps or of a broken line, with their number taken as known.

        Parameters
        ----------
        level : float
            The confidence level.

        Returns
        -------
        dict of ndarray
            Columns for ``pandas.DataFrame``, each also with ``_lower`` and ``_upper``: the ends ``left`` and ``right``,
            ``level`` at degree 0 or ``slope`` at degree 1, and ``jump``, the step at the left end. Slopes and jumps are
            on the link's scale. Under a log link, ``percent_change`` is the change for each unit of x.
        """
        if self.degree > 1 or self.method == "smooth":
            raise ValueError("Only steps and broken lines have segments. Use fit() with degree=0 or degree=1.")
        return report.segments(self._behind.posterior("count"), self._axis, self._graph.link, level)

    def break_test(self) -> BreakTest:
        """Test for any break, allowing for the search of its place.

        The null hypothesis is one polynomial of the fit's degree, with any fixed knots. So fit with ``degree=1`` to
        test a trend. It needs the rows, and is not for cycles.

        Returns
        -------
        BreakTest
            The statistic and its p-value.
        """
        return self._behind.break_test()

    def export(self, language: str, name: str | None = None) -> str:
        """Write the curve in another language, with its extrapolation, link and period.

        Parameters
        ----------
        language : {"sql", "excel", "c"}
            An expression for SQLite, DuckDB and PostgreSQL; a formula for Excel and LibreOffice; or the function
            ``fastknots_curve``.
        name : str, optional
            The column, the cell or the argument that holds x. By default it is x's label, "A1" or "x".

        Returns
        -------
        str
            The text.
        """
        return export(self._graph, self._axis, language, name, self._record.labels[0])

    def summary(self) -> str:
        """Describe the fit: its rows, its kind and why that won, its knots and its noise.

        Returns
        -------
        str
            Lines to print.
        """
        return report.summary(self._record, self._noise)

    def plot(self, ax: Axes | None = None, *, band: bool | float = False) -> Axes:
        """Draw the data, the curve and the knots.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.
        band : bool or float
            True for a 95% pointwise band, or another level.

        Returns
        -------
        matplotlib.axes.Axes
            The axes.
        """
        return plots.curve(self._record, self._behind, ax, band)

    def plot_residuals(self, ax: Axes | None = None) -> Axes:
        """Draw the residuals against x.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.

        Returns
        -------
        matplotlib.axes.Axes
            The axes.
        """
        return plots.residuals(self._record, self._data("residuals"), ax)

    def plot_criterion(self, ax: Axes | None = None) -> Axes:
        """Draw the criterion against the number of knots.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.

        Returns
        -------
        matplotlib.axes.Axes
            The axes.
        """
        return plots.criterion(self._record, ax)

    def save(self, path: str | os.PathLike[str], bands: bool = True) -> None:
        """Write the fit as JSON, without its rows, for `load`.

        Parameters
        ----------
        path : str or path-like
            The file, which is replaced only once the new one is whole.
        bands : bool
            Also write the posterior draws, so that bands and intervals work after loading. Without them it is quicker
            and far smaller.
        """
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
