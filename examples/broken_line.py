"""Where does a response level off?

A trial raised the dose of a fertiliser step by step. We want the dose beyond which the yield gains nothing, and the
gain for each unit up to there, both with intervals. The data is simulated, with the break at 4.
"""

import numpy as np

import fastknots as fk

dose = np.linspace(0, 10, 60)
crop = 2 + 1.5 * np.minimum(dose, 4) + np.random.default_rng(0).normal(0, 0.3, 60)

fit = fk.fit(dose, crop, degree=1, n_knots=1, shape="flat_right")
print(fit.knot_intervals())

ax = fit.plot(band=True)
ax.set(xlabel="dose", ylabel="yield")
ax.figure.savefig("broken_line.png", dpi=80)
