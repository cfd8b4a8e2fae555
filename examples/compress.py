"""Keep a long signal to a tolerance, in as few numbers as can be found."""

import numpy as np

import fastknots as fk

t = np.linspace(0, 20, 20_000)
signal = np.exp(-300 * (t % 1 - 0.3) ** 2) + 0.2 * np.sin(t)

fit = fk.fit(t, signal, max_error=0.005)
kept = len(fit.knots) + len(fit.spline.c)
print(f"{kept} numbers in place of {len(t)}; largest error {np.abs(fit.residuals).max():.4f}")
