"""What should each policy cost?

Most policies have no claim, some lack a field, and the tariff must run in a database. An actuary also wants to see
which factors act together. The data is simulated: a powerful car costs more only with a young driver.
"""

import sqlite3

import numpy as np
import pandas as pd

import fastknots as fk

rng, n = np.random.default_rng(0), 60_000
policies = pd.DataFrame({"age": rng.uniform(18, 80, n), "power": rng.uniform(40, 200, n)})
policies["region"], years = rng.choice(["city", "coast", "country"], n), rng.uniform(0.2, 1, n)
youth = np.exp((18 - policies.age) / 10)
rate = 0.1 * np.exp(youth * policies.power / 80 + 0.4 * (policies.region == "city"))
cost = rng.gamma(2 * rng.poisson(rate * years), 500)
policies.loc[rng.random(n) < 0.1, "power"] = np.nan

model = fk.additive(policies, cost / years, weights=years, loss="tweedie", missing="keep", interactions="auto")
print(model.summary())

with sqlite3.connect(":memory:") as database:
    policies[:3].to_sql("policies", database)
    print("\nin SQL:   ", np.ravel(database.execute(f"SELECT {model.export('sql')} FROM policies").fetchall()).round(2))
print("in Python:", model(policies[:3]).round(2))

model.plot()[0].figure.savefig("claim_costs.png", dpi=80)
