"""scikit-learn estimators. They need scikit-learn, and keep no training rows."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse
from scipy.interpolate import BSpline
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, TransformerMixin
from sklearn.utils import get_tags
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import (
    _check_feature_names_in,
    _check_sample_weight,
    check_array,
    check_is_fitted,
    check_X_y,
    validate_data,
)

from ._api.additive import MAX_FEATURES, TERM_OPTIONS, additive
from ._api.fit import fit
from ._api.options import MIN_POINTS, Seed
from ._base.arrays import Floats
from ._base.checks import one_of
from ._data.axis import Axis
from ._data.columns import Column
from ._data.lazy import is_dask
from ._data.levels import codes_among, seen_levels
from ._data.rows import merge_ties
from ._data.tables import columns_of, named_columns, read_together
from ._result.fit import Fit
from ._search.room import capacity
from ._spline.calculus import design_matrix
from ._spline.curve import Basis, Curve

__all__ = ["KnotTransformer", "SplineClassifier", "SplineRegressor"]

# SplineTransformer's names for what happens outside the data, and ours.
_EXTRAPOLATIONS = {"constant": "constant", "linear": "linear", "continue": "polynomial", "error": "nan"}


def _seed(random_state: Any) -> Seed:
    return int(random_state.randint(2**31)) if isinstance(random_state, np.random.RandomState) else random_state


def _validated(estimator: Any, X: Any, *y: Any, reset: bool = True, **checks: Any) -> tuple[Any, ...]:
    """`validate_data`, with X as its columns by name. It would read dates and categories as bare numbers."""
    checks["ensure_all_finite"] = "allow-nan" if get_tags(estimator).input_tags.allow_nan else True
    named = None if sparse.issparse(X) else named_columns(X)
    if (columns := _read(X, named)) is None:
        checked = validate_data(estimator, X, *y, dtype=float, reset=reset, **checks)
        numbers, *targets = checked if y else [checked]
        columns = dict(enumerate(map(Column, numbers.T)))
    else:
        numbers = np.column_stack([_stand_in(column) for column in columns.values()])
        heading = X if hasattr(X, "shape") and hasattr(X, "columns") and not is_dask(X) else numbers
        validate_data(estimator, heading, *y, skip_check_array=True, reset=reset)
        _, *targets = check_X_y(numbers, *y, **checks) if y else [check_array(numbers, **checks)]
    if reset:
        estimator._features = list(columns)
    if named is None or set(named) != set(estimator._features):  # Then by position, as scikit-learn has it.
        columns = dict(zip(estimator._features, columns.values()))
    return {name: columns[name] for name in estimator._features}, *targets


def _read(X: Any, named: dict[Any, Any] | None) -> dict[Any, Column] | None:
    """None for an array of floats, and for input that scikit-learn has its own words to refuse."""
    if named is not None:
        return read_together(named)[0] or None
    if sparse.issparse(X) or (isinstance(X, np.ndarray) and X.dtype.kind in "fc"):
        return None
    try:
        return read_together(columns_of(X if isinstance(X, list | tuple) else np.asarray(X), "X"))[0] or None
    except (TypeError, ValueError):
        return None


def _stand_in(column: Column) -> Floats:
    """Floats that are missing or infinite where the column is."""
    return column.values if column.values.dtype.kind == "f" else np.where(column.missing, np.nan, 0.0)


class SplineRegressor(RegressorMixin, BaseEstimator):
    """A regressor that is `fastknots.fit` on one feature, and `fastknots.additive` on several.

    Parameters
    ----------
    n_knots, degree, knots, natural, min_points, min_width, method, penalty, lam, criterion : optional
        The spline, as for `fastknots.fit`.
    loss, quantile, correlation, extrapolate : optional
        As for `fastknots.fit`.
    shape, period : optional
        As for `fastknots.fit`, or for several features as dicts by feature.
    bounds, through, max_rss, max_error : optional
        As for `fastknots.fit`, and only for one feature.
    linear, interactions, missing : optional
        As for `fastknots.additive`. They name a frame's columns, or an array's by number. With ``missing="keep"``, X
        may hold NaN.
    bands : bool
        Keep the posterior draws, so that the bands of ``fit_`` work.
    random_state : int, RandomState or None
        The `seed`.
    n_jobs : int, optional
        Threads.

    Attributes
    ----------
    fit_ : Fit or Additive
        The result, without its rows.
    knots_ : ndarray, or a list of them for several features
        The interior knots.

    Examples
    --------
    >>> import numpy as np
    >>> from fastknots.sklearn import SplineRegressor
    >>> X = np.random.default_rng(0).uniform(-1, 1, (300, 2))
    >>> model = SplineRegressor().fit(X, X[:, 0] ** 2 + X[:, 1])
    >>> model.predict([[0.5, 0.25]]).round(2)
    array([0.5])
    """

    def __init__(
        self,
        n_knots: int | range | None = None,
        *,
        degree: int | None = None,
        loss: str = "squared_error",
        quantile: float | None = None,
        shape: Any = None,
        bounds: Any = None,
        through: Any = None,
        period: Any = None,
        min_width: Any = None,
        knots: Any = None,
        natural: bool | None = None,
        max_rss: float | None = None,
        max_error: float | None = None,
        method: str = "genetic",
        penalty: str | None = "auto",
        lam: float | None = None,
        criterion: str = "auto",
        min_points: int | None = None,
        correlation: float | None = None,
        extrapolate: str = "linear",
        linear: Any = (),
        interactions: Any = None,
        missing: str = "drop",
        bands: bool = False,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.linear, self.interactions, self.missing, self.bands = linear, interactions, missing, bands
        self.n_knots, self.degree, self.knots = n_knots, degree, knots
        self.loss, self.quantile, self.shape, self.bounds = loss, quantile, shape, bounds
        self.through, self.period, self.min_width = through, period, min_width
        self.natural, self.max_rss, self.max_error = natural, max_rss, max_error
        self.method, self.penalty, self.lam, self.criterion = method, penalty, lam, criterion
        self.min_points, self.correlation, self.extrapolate = min_points, correlation, extrapolate
        self.random_state, self.n_jobs = random_state, n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "SplineRegressor":
        """Fit the model.

        Parameters
        ----------
        X : table_like of shape (n_samples, n_features)
            An array, or any table that `fastknots.additive` takes.
        y : array_like of shape (n_samples,)
            The response.
        sample_weight : array_like of shape (n_samples,), optional
            Inverse variances, and not counts of rows.

        Returns
        -------
        self
            The fitted estimator.
        """
        columns, y = _validated(self, X, y, y_numeric=True, ensure_min_samples=2)
        _fit_columns(self, columns, y, sample_weight, self.get_params())
        return self

    def predict(self, X: Any) -> Floats:
        """Predict the response.

        Parameters
        ----------
        X : table_like of shape (n_samples, n_features)
            An array, or any table that `fastknots.additive` takes.

        Returns
        -------
        ndarray of shape (n_samples,)
            On y's scale.
        """
        return _predicted(self, X)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.missing == "keep"
        return tags


class SplineClassifier(ClassifierMixin, BaseEstimator):
    """`SplineRegressor` under the binomial loss, for two classes. Its curves are the second class's log odds.

    Parameters
    ----------
    n_knots, degree, shape, period : optional
        As for `SplineRegressor`.
    linear, interactions, missing : optional
        As for `fastknots.additive`. They name a frame's columns, or an array's by number. With ``missing="keep"``, X
        may hold NaN.
    bands : bool
        Keep the posterior draws, so that the bands of ``fit_`` work.
    random_state : int, RandomState or None
        The `seed`.
    n_jobs : int, optional
        Threads.

    Attributes
    ----------
    fit_ : Fit or Additive
        The result, without its rows.
    knots_ : ndarray, or a list of them for several features
        The interior knots.
    classes_ : ndarray
        The two classes, sorted.

    Examples
    --------
    >>> import numpy as np
    >>> from fastknots.sklearn import SplineClassifier
    >>> X = np.random.default_rng(0).uniform(-1, 1, (300, 2))
    >>> model = SplineClassifier().fit(X, (X**2).sum(axis=1) < 0.5)
    >>> model.predict([[0, 0], [0.9, 0.9]])
    array([ True, False])
    """

    def __init__(
        self,
        n_knots: int | range | None = None,
        *,
        degree: int | None = None,
        linear: Any = (),
        interactions: Any = None,
        missing: str = "drop",
        shape: Any = None,
        period: Any = None,
        bands: bool = False,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_knots, self.degree, self.linear, self.shape, self.period = n_knots, degree, linear, shape, period
        self.interactions, self.missing = interactions, missing
        self.bands, self.random_state, self.n_jobs = bands, random_state, n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "SplineClassifier":
        """Fit the model.

        Parameters
        ----------
        X : table_like of shape (n_samples, n_features)
            An array, or any table that `fastknots.additive` takes.
        y : array_like of shape (n_samples,)
            Two classes.
        sample_weight : array_like of shape (n_samples,), optional
            Inverse variances, and not counts of rows.

        Returns
        -------
        self
            The fitted estimator.
        """
        columns, y = _validated(self, X, y, ensure_min_samples=2)
        check_classification_targets(y)
        if (kind := type_of_target(y, input_name="y")) != "binary":
            raise ValueError(f"Only binary classification is supported. The type of the target is {kind}.")
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("y holds only one class, and two are needed.")
        _fit_columns(self, columns, codes, sample_weight, self.get_params() | {"loss": "binomial"})
        return self

    def decision_function(self, X: Any) -> Floats:
        """Give the log odds.

        Parameters
        ----------
        X : table_like of shape (n_samples, n_features)
            An array, or any table that `fastknots.additive` takes.

        Returns
        -------
        ndarray of shape (n_samples,)
            Those of the second class.
        """
        return _predicted(self, X, linked=True)

    def predict_proba(self, X: Any) -> Floats:
        """Give each class's probability.

        Parameters
        ----------
        X : table_like of shape (n_samples, n_features)
            An array, or any table that `fastknots.additive` takes.

        Returns
        -------
        ndarray of shape (n_samples, 2)
            In the order of ``classes_``.
        """
        chance = _predicted(self, X)
        return np.column_stack([1 - chance, chance])

    def predict(self, X: Any) -> np.ndarray:
        """Predict the class.

        Parameters
        ----------
        X : table_like of shape (n_samples, n_features)
            An array, or any table that `fastknots.additive` takes.

        Returns
        -------
        ndarray of shape (n_samples,)
            The likelier one.
        """
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class, tags.input_tags.allow_nan = False, self.missing == "keep"
        return tags


def _fit_columns(
    estimator: Any, columns: dict[Any, Column], y: Any, sample_weight: Any, options: dict[str, Any]
) -> None:
    weights = None if sample_weight is None else _check_sample_weight(sample_weight, y, ensure_non_negative=True)
    bands, defaults = options.pop("bands"), type(estimator)().get_params()
    common: dict[str, Any] = {"weights": weights, "seed": _seed(options.pop("random_state")), "progress": False}
    given = {
        name: value
        for name, value in options.items()
        if not (value is defaults.get(name) or (isinstance(value, str) and value == defaults.get(name)))
    }
    by_name = bool({"linear", "missing"} & set(given)) or given.get("interactions", "auto") != "auto"
    by_name |= any(isinstance(given.get(name), Mapping) for name in ("shape", "period"))
    first: Any = next(iter(columns.values()))
    if len(columns) == 1 and first.levels is None and not by_name:
        given.pop("interactions", None)
        estimator.fit_ = fit(first, y, **common, **given)._without_data(bands)
        estimator.knots_ = estimator.fit_.knots
        return
    if single := set(given) - {
        *TERM_OPTIONS,
        "loss",
        "quantile",
        "linear",
        "interactions",
        "missing",
        "correlation",
        "n_jobs",
    }:
        raise ValueError(f"{min(single)} is for one feature of numbers or dates, and X holds more than that.")
    estimator.fit_ = additive(columns, y, **common, **given)._without_data(bands)
    estimator.knots_ = [term.knots for term in estimator.fit_.terms.values() if isinstance(term, Fit)]


def _predicted(estimator: Any, X: Any, linked: bool = False) -> Floats:
    check_is_fitted(estimator)
    (columns,), result = _validated(estimator, X, reset=False), estimator.fit_
    rows = next(iter(columns.values())) if isinstance(result, Fit) else columns
    return result._linked(rows) if linked else result(rows)


class KnotTransformer(TransformerMixin, BaseEstimator):
    """Each feature's B-spline basis, on knots learnt from y. It takes the place of ``SplineTransformer``.

    A feature's knots are searched on what the other terms of an additive model leave of y, or past 200 features on y
    itself. A feature with few distinct values gets a lower degree and fewer knots. A factor gets a column for each
    level.

    Parameters
    ----------
    n_knots : int or range, optional
        Interior knots for each feature, which ``SplineTransformer`` would count as two more. By default they are
        chosen.
    degree : int
        The splines' degree.
    extrapolation : {"constant", "linear", "continue", "error"}
        As for ``SplineTransformer``.
    include_bias, sparse_output : bool
        As for ``SplineTransformer``.
    min_points, random_state, n_jobs : optional
        As for `SplineRegressor`.

    Attributes
    ----------
    knots_ : list of ndarray
        Each feature's interior knots.
    n_features_out_ : int
        The number of columns that it makes.

    Examples
    --------
    >>> import numpy as np
    >>> from fastknots.sklearn import KnotTransformer
    >>> X = np.random.default_rng(0).uniform(-1, 1, (300, 2))
    >>> features = KnotTransformer(n_knots=1, degree=1).fit(X, np.abs(X - [0.5, -0.2]).sum(axis=1))
    >>> np.round(features.knots_, 1).ravel(), features.transform(X).shape
    (array([ 0.5, -0.2]), (300, 6))
    """

    def __init__(
        self,
        n_knots: int | range | None = None,
        degree: int = 3,
        *,
        extrapolation: str = "constant",
        include_bias: bool = True,
        sparse_output: bool = False,
        min_points: int | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_knots, self.degree, self.extrapolation = n_knots, degree, extrapolation
        self.include_bias, self.sparse_output, self.min_points = include_bias, sparse_output, min_points
        self.random_state, self.n_jobs = random_state, n_jobs

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> "KnotTransformer":
        """Search the knots.

        Parameters
        ----------
        X : table_like of shape (n_samples, n_features)
            An array, or any table that `fastknots.additive` takes.
        y : array_like of shape (n_samples,)
            Numbers, or two classes.
        sample_weight : array_like of shape (n_samples,), optional
            Inverse variances, and not counts of rows.

        Returns
        -------
        self
            The fitted estimator.
        """
        one_of(self.extrapolation, "extrapolation", tuple(_EXTRAPOLATIONS))
        columns, y = _validated(self, X, y, ensure_min_samples=2)
        columns = {name: seen_levels(one, ~one.missing) if one.levels else one for name, one in columns.items()}
        self._levels = [column.levels for column in columns.values()]
        self._axes = [Axis() if column.levels else Axis.spanning(column, None) for column in columns.values()]
        X = np.column_stack(self._numbers(columns))
        weights = _check_sample_weight(sample_weight, X, ensure_non_negative=True)
        if not weights.any():
            raise ValueError("sample_weight is zero for every row.")
        if y.dtype.kind not in "fiub" and isinstance(y[0], str):
            classes, y = np.unique(y, return_inverse=True)
            if len(classes) > 2:
                raise ValueError(f"y must hold numbers or two classes, but it has {len(classes)} classes.")
        X, y, weights = X[weights > 0], y[weights > 0].astype(float), weights[weights > 0]
        common = {"weights": weights, "correlation": 0, "seed": _seed(self.random_state), "n_jobs": self.n_jobs}
        targets = self._partial_residuals(X, y, common)
        self._bases = [self._basis(*each, common) for each in zip(X.T, targets, self._levels)]
        self.knots_ = [axis.shown(basis.knots) for axis, basis in zip(self._axes, self._bases)]
        self.n_features_out_ = sum(self._sizes())
        return self

    def _partial_residuals(self, X: Floats, y: Floats, common: dict[str, Any]) -> list[Floats]:
        """For each feature, y less the others' terms in an additive model. Past that model's limit, it is y itself."""
        if not 1 < X.shape[1] <= MAX_FEATURES:
            return [y] * X.shape[1]
        table = {j: x.astype(int).astype(str) if levels else x for j, (x, levels) in enumerate(zip(X.T, self._levels))}
        model = additive(table, y, progress=False, **common)
        return [
            model.residuals + (term(x) if isinstance(term := model.terms.get(j), Fit) else 0.0)
            for j, x in enumerate(X.T)
        ]

    def _basis(self, x: Floats, y: Floats, levels: Any, common: dict[str, Any]) -> Basis:
        if levels:
            return Basis.on(np.arange(0.5, len(levels) - 1), (-0.5, len(levels) - 0.5), 0)
        if (distinct := len(np.unique(x))) == 1:
            return Basis.on(np.empty(0), (x[0], x[0] + 1), 0)
        degree, counts = min(self.degree, distinct - 1), self.n_knots
        if isinstance(counts, Integral):
            fewest = MIN_POINTS if self.min_points is None else self.min_points
            counts = min(counts, capacity(merge_ties(x, x, common["weights"]), degree, fewest))
        options: dict[str, Any] = {
            "degree": degree,
            "n_knots": counts,
            "min_points": self.min_points,
            "natural": False,
            "penalty": None,
        }
        return fit(x, y, progress=False, **options, **common)._curve.basis

    @property
    def bsplines_(self) -> list[BSpline]:
        """Each feature's basis, as SciPy's ``BSpline``."""
        return [Curve(basis, np.eye(basis.size)).to_scipy() for basis in self._bases]

    def transform(self, X: Any) -> Floats | sparse.csr_array:
        """Evaluate the bases.

        Parameters
        ----------
        X : table_like of shape (n_samples, n_features)
            An array, or any table that `fastknots.additive` takes.

        Returns
        -------
        ndarray or sparse array of shape (n_samples, n_features_out_)
            Each feature's columns in turn.
        """
        check_is_fitted(self)
        (columns,), mode = _validated(self, X, reset=False), _EXTRAPOLATIONS[self.extrapolation]
        numbers = self._numbers(columns)
        blocks = [
            design_matrix(basis, x, mode)[:, :size] for basis, x, size in zip(self._bases, numbers, self._sizes())
        ]
        matrix = sparse.hstack(blocks, format="csr")
        if np.isnan(matrix.data).any():
            raise ValueError("X holds values outside the range that was fitted, and extrapolation='error'.")
        return matrix if self.sparse_output else matrix.toarray()

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Name the columns that `transform` makes.

        Parameters
        ----------
        input_features : array_like of str, optional
            The features' names, by default those seen in `fit`.

        Returns
        -------
        ndarray of str
            Such as ``age_sp_0``.
        """
        check_is_fitted(self)
        names = _check_feature_names_in(self, input_features)
        return np.array([f"{name}_sp_{i}" for name, size in zip(names, self._sizes()) for i in range(size)], object)

    def _numbers(self, columns: dict[Any, Column]) -> list[Floats]:
        return [
            codes_among(levels, column, name, False).astype(float) if levels else axis.numbers(column, "X")
            for (name, column), levels, axis in zip(columns.items(), self._levels, self._axes)
        ]

    def _sizes(self) -> list[int]:
        return [basis.size - (not self.include_bias) for basis in self._bases]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
