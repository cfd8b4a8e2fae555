"""Learnt knots in a scikit-learn pipeline, beside the same number of even ones."""

import numpy as np
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import SplineTransformer

from fastknots.sklearn import KnotTransformer

rng = np.random.default_rng(0)
X = rng.random((600, 2))
y = 2 * np.exp(-400 * (X[:, 0] - 0.3) ** 2) + np.sin(5 * X[:, 1]) + rng.normal(0, 0.1, 600)

for features in (KnotTransformer(n_knots=5), SplineTransformer(n_knots=7)):
    score = cross_val_score(make_pipeline(features, LinearRegression()), X, y).mean()
    print(f"{type(features).__name__}: R² = {score:.3f}")
