"""What is the curve behind a faulty sensor?

A logger wrote -9999 whenever it lost a reading. The robust loss sets those rows aside, and says which they were.
This is the motorcycle data, with every fifteenth reading replaced.
"""

from pathlib import Path

import numpy as np

import fastknots as fk

times, accel = np.loadtxt(Path(__file__).with_name("mcycle.csv"), delimiter=",", skiprows=1, unpack=True)
is_faulty = np.arange(len(times)) % 15 == 7

fit = fk.fit(times, np.where(is_faulty, -9999, accel), loss="robust")
print(f"{fit.outliers[is_faulty].sum()} of {is_faulty.sum()} faulty readings were set aside")
print(f"and {fit.outliers[~is_faulty].sum()} of the {(~is_faulty).sum()} others")

ax = fit.plot()
ax.set(xlabel="time (ms)", ylabel="acceleration (g)")
ax.figure.savefig("outliers.png", dpi=80)
