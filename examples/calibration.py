"""What concentration gave this reading?

A laboratory measures standards of known concentration, and then reads unknown samples off the curve. Each needs an
interval, and the curve is saved for later runs. The data is simulated.
"""

import numpy as np

import fastknots as fk

standards = np.repeat(np.linspace(0, 50, 14), 3)
readings = 3 * standards / (20 + standards) + np.random.default_rng(0).normal(0, 0.03, len(standards))

fk.fit(standards, readings, shape=("increasing", "concave")).save("calibration.json")

fit = fk.load("calibration.json")
unknowns = np.array([0.5, 1.5, 9.0])  # The last lies beyond the standards, and gives NaN.
found, lower, upper = fit.inverse(unknowns, level=0.95)
for row in zip(unknowns, found, lower, upper):
    print("{}: {:.1f} ({:.1f} to {:.1f})".format(*row))

ax = fit.plot(band=True)
ax.plot(standards, readings, ".", color="0.45", label="standards")
ax.errorbar(found, unknowns, xerr=[found - lower, upper - found], fmt="o", color="C1", capsize=3, label="unknowns")
ax.set(xlabel="concentration", ylabel="reading")
ax.legend()
ax.figure.savefig("calibration.png", dpi=80)
