"""The motorcycle data with a faulty sensor's readings mixed in, and the percentiles of the clean data."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import fastknots as fk

times, accel = np.loadtxt(Path(__file__).with_name("mcycle.csv"), delimiter=",", skiprows=1, unpack=True)
logged = np.where(np.arange(len(times)) % 15 == 7, -9999, accel)

left, right = (figure := Figure(figsize=(10, 3.8), layout="constrained")).subplots(1, 2)
fit = fk.fit(times, logged, loss="robust")
fit.plot(left)
print(f"{fit.outliers[logged == -9999].sum()} of {(logged == -9999).sum()} faulty readings were set aside")

right.plot(times, accel, ".", color="0.5")
for level, curve in fk.quantiles(times, accel, [0.1, 0.5, 0.9]).items():
    right.plot(times, curve(times), label=f"{level:.0%}")
right.legend()
figure.savefig("outliers.png", dpi=100)
