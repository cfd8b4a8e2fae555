"""When did a daily series change its trend? Its noise is correlated, as in most dated series."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import fastknots as fk

days = np.arange(1500)
noise = lfilter([1], [1, -0.6], np.random.default_rng(0).normal(0, 0.5, len(days)))
level = pd.Series(20 + 0.004 * days - 0.012 * np.maximum(days - 900, 0) + noise, name="level")
level.index = pd.date_range("2020-01-01", periods=len(days), name="date")

fit = fk.fit(level.index, level, degree=1, time_unit="year")
print(fit.summary())
print(fit.knot_intervals())
print("change per year on 1 June 2023:", fit(pd.Timestamp("2023-06-01"), nu=1))
