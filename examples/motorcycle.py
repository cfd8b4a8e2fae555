"""What is the curve through these points?

The head's acceleration was measured in a simulated motorcycle crash. `fit` gives a spline whose few knots can be
reported, and `smooth` the most accurate curve. The data is Silverman's (1985), by way of R's MASS.
"""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import fastknots as fk

times, accel = np.loadtxt(Path(__file__).with_name("mcycle.csv"), delimiter=",", skiprows=1, unpack=True)
fit = fk.fit(times, accel)
print("knots:", fit.knots.round(2))
print(fit.summary())

figure = Figure(figsize=(10, 3.8), layout="constrained")
for ax, result, title in zip(figure.subplots(1, 2), (fit, fk.smooth(times, accel)), ("fk.fit", "fk.smooth")):
    result.plot(ax, band=True).set(title=title, xlabel="time (ms)", ylabel="acceleration (g)")
figure.savefig("motorcycle.png", dpi=100)
print("saved motorcycle.png")
