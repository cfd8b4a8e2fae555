"""How few numbers hold this recording?

A cell's membrane potential was sampled 12,000 times. We want to store it so that no sample is off by more than
0.02. The recording is among Matplotlib's sample data.
"""

import numpy as np
from matplotlib.cbook import get_sample_data

import fastknots as fk

potential = np.fromfile(get_sample_data("membrane.dat", asfileobj=False), "<f4")
sample = np.arange(len(potential))

fit = fk.fit(sample, potential, max_error=0.02)
kept = len(fit.knots) + len(fit.spline.c)
print(f"{kept:,} numbers in place of {len(sample):,}; largest error {np.abs(fit.residuals).max():.4f}")

ax = fit.plot()
ax.set(xlim=(900, 2200), xlabel="sample", ylabel="potential")
ax.figure.savefig("compress.png", dpi=80)
