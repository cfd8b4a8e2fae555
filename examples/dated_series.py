"""Did the Nile's flow change, and when?

A hydrologist has the river's yearly volume at Aswan from 1871 to 1970, and wants to know whether its level ever
stepped. The data is Cobb's (1978), in the public domain, as statsmodels ships it.
"""

import pandas as pd
from statsmodels.datasets import nile

import fastknots as fk

flow = nile.load_pandas().data
year = pd.to_datetime(flow.year.astype(int).astype(str))

fit = fk.fit(year, flow.volume, degree=0)
steps = pd.DataFrame(fit.segments())
print(steps[["level", "level_lower", "level_upper"]].round())
print("the step came in {:%Y} ({:%Y} to {:%Y})".format(*steps.loc[1, ["left", "left_lower", "left_upper"]]))
print(f"p-value against no step: {fit.break_test().pvalue:.2g}")

fit.plot(band=True).figure.savefig("dated_series.png", dpi=80)
