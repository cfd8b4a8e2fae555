"""Did a smoking ban cut hospital admissions?

The ban's date is known, but the monthly counts also have a season, and a trend that changed at some other time. The
data is simulated, with a cut of 18%.
"""

import numpy as np
import pandas as pd

import fastknots as fk

month = pd.date_range("2008-01-01", periods=144, freq="MS")
years, ban = np.arange(144) / 12, pd.Timestamp("2015-12-15")
truth = 0.05 * np.minimum(years, 4) - 0.2 * (month > ban) + 0.1 * np.cos(2 * np.pi * years)
admissions = np.random.default_rng(0).poisson(900 * np.exp(truth))

model = fk.additive(
    {"trend": month, "season": month},
    pd.Series(admissions, name="admissions"),
    loss="poisson",
    degree={"trend": 1},
    fixed_knots={"trend": [ban, ban]},  # Twice, at degree 1, is a jump.
    period={"season": "year"},
    time_unit="year",
)
segments = pd.DataFrame(model.terms["trend"].segments())
print(segments[["left", "slope", "jump"]])

change = 100 * np.expm1(segments.iloc[-1][["jump", "jump_lower", "jump_upper"]].astype(float))
print("the ban changed admissions by {:.0f}% ({:.0f}% to {:.0f}%)".format(*change))
model.plot()[0].figure.savefig("interrupted_series.png", dpi=100)
