"""When is a building's demand highest?

Its meter logs every 20 minutes, through a change to summer time. People follow the local clock, and so does a cycle
on dates with a time zone. The data is simulated, with peaks at 7:30 and 19:00.
"""

import numpy as np
import pandas as pd

import fastknots as fk

times = pd.date_range("2024-03-01", "2024-05-01", freq="20min", tz="Europe/Berlin")
hour = times.hour + times.minute / 60
demand = 2 + np.exp(-((hour - 7.5) ** 2) / 2) + 2 * np.exp(-((hour - 19) ** 2) / 6)

fit = fk.fit(times, demand + np.random.default_rng(0).normal(0, 0.2, len(times)), period="day")
turns = fit.extrema()
print("highest at", turns.x[turns.y.argmax()].round("h").strftime("%H:%M"))

ax = fit.plot()
ax.set(ylabel="demand")
ax.figure.savefig("daily_cycle.png", dpi=80)
