"""scikit-learn estimators. They need scikit-learn, and keep no training rows."""

from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse
from scipy.interpolate import BSpline
from sklearn.base import BaseEstimator, RegressorMixin, TransformerMixin
from sklearn.utils.validation import (
    _check_feature_names_in,
    _check_sample_weight,
    check_is_fitted,
    validate_data,
)

from ._curve import Basis, Curve
from ._fit import fit
from ._kernels.options import Floats
from ._options import Seed, one_of
from ._placement.room import capacity
from ._result.calculus import design_matrix
from ._summary.rows import merge_ties

__all__ = ["KnotTransformer", "SplineRegressor"]

# SplineTransformer's names for what happens outside the data, and ours.
_EXTRAPOLATIONS = {"constant": "constant", "linear": "linear", "continue": "polynomial", "error": "nan"}


def _seed(random_state: Any) -> Seed:
    return int(random_state.randint(2**31)) if isinstance(random_state, np.random.RandomState) else random_state


class SplineRegressor(RegressorMixin, BaseEstimator):
    """`fastknots.fit` on one feature. The parameters are its own, with `random_state` for its `seed`.

    Attributes
    ----------
    fit_ : Fit
        The result, without its data.
    knots_ : ndarray
        The interior knots.
    """

    def __init__(
        self,
        n_knots: int | range | None = None,
        *,
        degree: int | None = None,
        knots: Any = None,
        max_rss: float | None = None,
        max_error: float | None = None,
        method: str = "genetic",
        penalty: str | None = "auto",
        lam: float | None = None,
        criterion: str = "auto",
        min_points: int = 2,
        correlation: float | None = None,
        extrapolate: str = "linear",
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_knots, self.degree, self.knots = n_knots, degree, knots
        self.max_rss, self.max_error = max_rss, max_error
        self.method, self.penalty, self.lam, self.criterion = method, penalty, lam, criterion
        self.min_points, self.correlation, self.extrapolate = min_points, correlation, extrapolate
        self.random_state, self.n_jobs = random_state, n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "SplineRegressor":
        X, y = validate_data(self, X, y, dtype=float, y_numeric=True, ensure_min_samples=2)
        weights = None if sample_weight is None else _check_sample_weight(sample_weight, X)
        if X.shape[1] != 1:
            raise ValueError(
                f"SplineRegressor takes one feature, but X has {X.shape[1]}. Use KnotTransformer for several."
            )
        options = self.get_params()
        seed = _seed(options.pop("random_state"))
        self.fit_ = fit(X, y, weights=weights, seed=seed, progress=False, **options)._without_data()
        self.knots_ = self.fit_.knots
        return self

    def predict(self, X: Any) -> Floats:
        check_is_fitted(self)
        return self.fit_(validate_data(self, X, dtype=float, reset=False)[:, 0])


class KnotTransformer(TransformerMixin, BaseEstimator):
    """Each feature's B-spline basis, on knots learnt from y. It takes the place of `SplineTransformer`.

    Each feature's knots are searched on what the other features' curves leave of y. A feature with few
    distinct values gets a lower degree and fewer knots.

    Parameters
    ----------
    n_knots
        Interior knots for each feature, which `SplineTransformer` would count as two more; a `range` to
        choose from; or None to choose freely.
    extrapolation, include_bias, sparse_output
        As for `SplineTransformer`, but without "periodic".

    Attributes
    ----------
    knots_ : list of ndarray
        Each feature's interior knots.
    bsplines_ : list of BSpline
        Each feature's basis.
    n_features_out_ : int
    """

    def __init__(
        self,
        n_knots: int | range | None = None,
        degree: int = 3,
        *,
        extrapolation: str = "constant",
        include_bias: bool = True,
        sparse_output: bool = False,
        min_points: int = 2,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_knots, self.degree, self.extrapolation = n_knots, degree, extrapolation
        self.include_bias, self.sparse_output, self.min_points = include_bias, sparse_output, min_points
        self.random_state, self.n_jobs = random_state, n_jobs

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> "KnotTransformer":
        one_of(self.extrapolation, "extrapolation", tuple(_EXTRAPOLATIONS))
        X, y = validate_data(self, X, y, dtype=float, ensure_min_samples=2)
        weights = _check_sample_weight(sample_weight, X, ensure_non_negative=True)
        if not weights.any():
            raise ValueError("sample_weight is zero for every row.")
        if y.dtype.kind not in "fiub" and isinstance(y[0], str):
            classes, y = np.unique(y, return_inverse=True)
            if len(classes) > 2:
                raise ValueError(f"y must hold numbers or two classes, but it has {len(classes)} classes.")
        X, residuals, weights = X[weights > 0], y[weights > 0].astype(float), weights[weights > 0]
        parts, seed = np.zeros(X.shape), _seed(self.random_state)
        self._bases = [Basis.on(np.empty(0), (x[0], x[0] + 1), 0) for x in X.T]
        for _ in range(1 if X.shape[1] == 1 else 2):
            for j, x in enumerate(X.T):
                if (distinct := len(np.unique(x))) == 1:
                    continue
                degree, counts = min(self.degree, distinct - 1), self.n_knots
                if isinstance(counts, Integral):
                    counts = min(counts, capacity(merge_ties(x, x, weights), degree, self.min_points))
                residuals += parts[:, j]
                # Rows that are neighbours in one feature are no series, so their noise is not correlated.
                result = fit(
                    x, residuals, weights=weights, degree=degree, n_knots=counts, min_points=self.min_points,
                    correlation=0, seed=seed, n_jobs=self.n_jobs, progress=False,
                )  # fmt: skip
                parts[:, j], self._bases[j] = result.fitted, result._curve.basis
                residuals -= parts[:, j]
        self.knots_ = [basis.knots for basis in self._bases]
        self.n_features_out_ = sum(self._sizes())
        return self

    @property
    def bsplines_(self) -> list[BSpline]:
        return [Curve(basis, np.eye(basis.size)).to_scipy() for basis in self._bases]

    def transform(self, X: Any) -> Any:
        check_is_fitted(self)
        X, mode = validate_data(self, X, dtype=float, reset=False), _EXTRAPOLATIONS[self.extrapolation]
        blocks = [design_matrix(basis, x, mode)[:, :size] for basis, x, size in zip(self._bases, X.T, self._sizes())]
        matrix = sparse.hstack(blocks, format="csr")
        if np.isnan(matrix.data).any():
            raise ValueError("X holds values outside the range that was fitted, and extrapolation='error'.")
        return matrix if self.sparse_output else matrix.toarray()

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        names = _check_feature_names_in(self, input_features)
        return np.array([f"{name}_sp_{i}" for name, size in zip(names, self._sizes()) for i in range(size)], object)

    def _sizes(self) -> list[int]:
        return [basis.size - (not self.include_bias) for basis in self._bases]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
