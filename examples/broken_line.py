"""One breakpoint, with intervals for its place and for the two slopes."""

import numpy as np

import fastknots as fk

dose = np.linspace(0, 10, 60)
response = 2 + 1.5 * np.minimum(dose, 4) + np.random.default_rng(0).normal(0, 0.3, 60)

fit = fk.fit(dose, response, degree=1, n_knots=1)
print(fit.knot_intervals())
print(fit.pieces())
