"""Read concentrations off a calibration curve, with intervals, and save the curve for later."""

import numpy as np

import fastknots as fk

standards = np.repeat(np.linspace(0, 50, 14), 3)
readings = 3 * standards / (20 + standards) + np.random.default_rng(0).normal(0, 0.01, len(standards))

fit = fk.fit(standards, readings, shape="increasing")  # So that each reading has one answer.
unknowns = [0.5, 1.5, 9.0]  # The last lies beyond the standards, and gives NaN.
for reading, estimate, lower, upper in zip(unknowns, *fit.inverse(unknowns, level=0.95)):
    print(f"{reading}: {estimate:.2f} ({lower:.2f} to {upper:.2f})")

fit.save("calibration.json")
print(fk.load("calibration.json").inverse(1.0))
