"""From when does the treatment help, and by how much?

A trial scored 80 patients at several visits each. Each arm gets a curve of its own, and the patients are a random
intercept, so that repeated visits don't count as independent. The data is simulated: the arms part in week 8.
"""

import numpy as np
import pandas as pd
from matplotlib import pyplot

import fastknots as fk

rng = np.random.default_rng(1)
patient = np.repeat(np.arange(80), 8)
visits = pd.DataFrame({"week": rng.uniform(0, 24, 640), "arm": np.where(patient % 2, "treated", "control")})
visits["patient"] = patient.astype(str)  # Text is a factor. With so many levels, it is a random intercept.
gain = (visits.arm == "treated") * 12 * (1 - np.exp(-np.maximum(visits.week - 8, 0) / 5))
score = 50 + 3 * np.sqrt(visits.week) + gain + rng.normal(0, 4, 80)[patient] + rng.normal(0, 2, 640)

model = fk.additive(visits, score, interactions=[("week", "arm")])

weeks = pd.DataFrame({"week": np.linspace(0, 24, 97), "patient": "new"})  # An unseen patient is the average one.
control, treated = weeks.assign(arm="control"), weeks.assign(arm="treated")
gap = model.interval(lambda m: m(treated) - m(control))
print(pd.DataFrame(gap._asdict(), weeks.week).iloc[16::16].round(1))

figure, (left, right) = pyplot.subplots(1, 2, figsize=(10, 3.8), layout="constrained")
for rows in control, treated:
    is_own = visits.arm == rows.arm[0]
    left.scatter(visits.week[is_own], score[is_own], s=5, alpha=0.4)
    left.plot(weeks.week, model(rows), label=rows.arm[0])
    left.fill_between(weeks.week, *model.band(rows), alpha=0.25, color=left.lines[-1].get_color())
left.set(xlabel="week", ylabel="score")
left.legend()
right.plot(weeks.week, gap.estimate, color="C2")
right.fill_between(weeks.week, gap.lower, gap.upper, color="C2", alpha=0.25)
right.axhline(0, color="0.45", lw=0.6)
right.set(xlabel="week", ylabel="treated less control")
figure.savefig("two_groups.png", dpi=100)
