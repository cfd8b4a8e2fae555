"""Do learnt knots beat even ones in my pipeline?

`KnotTransformer` takes the place of scikit-learn's `SplineTransformer`. Here both get four interior knots on the
motorcycle data, and are scored by cross-validation.
"""

from pathlib import Path

import numpy as np
from matplotlib import pyplot
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import SplineTransformer

from fastknots.sklearn import KnotTransformer

data = np.loadtxt(Path(__file__).with_name("mcycle.csv"), delimiter=",", skiprows=1)
X, y = data[:, :1], data[:, 1]

figure, ax = pyplot.subplots(layout="constrained")
ax.plot(X, y, ".", color="0.45")
for features in KnotTransformer(n_knots=4), SplineTransformer(n_knots=6):  # The second counts the two ends.
    model, name = make_pipeline(features, LinearRegression()), type(features).__name__
    score = cross_val_score(model, X, y, cv=KFold(10, shuffle=True, random_state=0)).mean()
    print(f"{name}: R² = {score:.2f}")
    ax.plot(X, model.fit(X, y).predict(X), label=name)
ax.set(xlabel="time (ms)", ylabel="acceleration (g)")
ax.legend()
figure.savefig("pipeline.png", dpi=80)
