"""Weekly CO2 at Mauna Loa as a trend plus a season. The data is Keeling and Whorf's, as statsmodels ships it."""

from statsmodels.datasets import co2

import fastknots as fk

weekly = co2.load_pandas().data.co2
model = fk.additive({"trend": weekly.index, "season": weekly.index}, weekly, period={"season": "year"})
print(model.summary())

peak = model.terms["season"].extrema()
print("the season peaks in", peak.x[peak.y.argmax()].astype("M8[D]").item().strftime("%B"))
model.plot()[0].figure.savefig("co2.png", dpi=100)
