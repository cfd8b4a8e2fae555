"""Is this household's spending on food unusual for its income?

Quantile curves give the normal range at each income, as a growth chart does at each age. The data is Engel's (1857),
on 235 Belgian households, in the public domain, as statsmodels ships it.
"""

from statsmodels.datasets import engel

import fastknots as fk

households = engel.load_pandas().data
centiles = fk.quantiles(households.income, households.foodexp, [0.1, 0.5, 0.9], shape="increasing")
print("at an income of 1,000:", {level: round(fit(1000)) for level, fit in centiles.items()})
print(f"spending 750 there is at centile {100 * centiles.level(1000, 750):.0f}")

centiles.plot().figure.savefig("percentiles.png", dpi=80)
