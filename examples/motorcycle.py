"""Fit the motorcycle data, print the knots, and save a picture of `fit` beside `smooth`."""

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
