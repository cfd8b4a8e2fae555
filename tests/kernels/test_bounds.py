import os
import subprocess
import sys

from bench import ROOT

EVERY_KERNEL = """
import numpy as np, fastknots as fk
rng = np.random.default_rng(0)
for n in (2, 5, 12, 200, 40_000):
    x = rng.random(n)
    y = np.sin(40 * x) + 0.1 * rng.standard_normal(n)
    curve = fk.smooth(x, y)
    curve.band(x[:3]) if n > 2 else curve(x)
    for degree in (0, 1, 3, 5)[: 4 * (n > 5)]:
        for options in ({}, {"min_points": 0}, {"n_knots": 2, "method": "golden"}, {"n_knots": 2, "penalty": "jump"}):
            fk.fit(x, y, degree=degree, **options)(x, 1)
fk.fit(x, y, n_knots=150)
fk.fit(x[:90], y[:90], degree=1, jumps=True, fixed_knots=[0.3, 0.6, 0.6]).segments()
fk.fit(x[:400], y[:400], period=0.9, quantile=0.3)
fk.fit(x[:100], y[:100], n_knots=96, min_points=0)
fk.fit(x[:500], y[:500], max_error=0.3)
"""


def test_no_kernel_reads_or_writes_out_of_bounds():
    checked = os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(ROOT / ".cache" / "checked")}
    result = subprocess.run([sys.executable, "-c", EVERY_KERNEL], env=checked, cwd=ROOT, capture_output=True, text=True)
    # An error inside a C function is printed and not raised.
    assert (result.returncode, result.stderr) == (0, "")
