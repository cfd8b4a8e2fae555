"""A building's daily demand, which follows the local clock through a change to summer time."""

import numpy as np
import pandas as pd

import fastknots as fk

times = pd.date_range("2024-03-01", "2024-05-01", freq="20min", tz="Europe/Berlin")
hour = times.hour + times.minute / 60
demand = 2 + np.exp(-((hour - 7.5) ** 2) / 2) + 2 * np.exp(-((hour - 19) ** 2) / 6)

fit = fk.fit(times, demand + np.random.default_rng(0).normal(0, 0.2, len(times)), period="day")
turns = fit.extrema()
print("highest at", turns.x[turns.y.argmax()].round("h").strftime("%H:%M"))
