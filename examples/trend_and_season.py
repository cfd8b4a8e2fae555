"""How fast is CO2 rising, beneath its seasons?

One column of dates serves twice: as a trend, and as a yearly cycle. The data is Keeling and Whorf's, from Mauna Loa,
in the public domain, as statsmodels ships it.
"""

import numpy as np
from statsmodels.datasets import co2

import fastknots as fk

weekly = co2.load_pandas().data.co2
model = fk.additive({"trend": weekly.index, "season": weekly.index}, weekly, period={"season": "year"})
print(model.summary())

peak = model.terms["season"].extrema()
print("the season peaks in", peak.x[peak.y.argmax()].astype("M8[D]").item().strftime("%B"))
ends = np.array(["1990-01-01", "2000-01-01"], "M8[D]")
rise = model.terms["trend"].interval(lambda curve: np.diff(curve(ends))[0] / 10)
print("in the 1990s it rose by {:.2f} ppm a year ({:.2f} to {:.2f})".format(*rise))

model.plot()[0].figure.savefig("trend_and_season.png", dpi=100)
