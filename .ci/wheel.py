"""Runs the main job on an installed wheel. With `lowest WHEEL`, it prints pins for the lower bounds."""

import sys
import zipfile
from email import message_from_bytes
from pathlib import Path

if sys.argv[1:2] == ["lowest"]:
    with zipfile.ZipFile(sys.argv[2]) as wheel:
        metadata = message_from_bytes(wheel.read(next(n for n in wheel.namelist() if n.endswith("/METADATA"))))
    if sys.version_info < (3, 13):  # The lower bounds have no wheels for newer Pythons.
        print(*(line.replace(">=", "==") + ".*" for line in metadata.get_all("Requires-Dist") if ";" not in line))
else:
    import numpy as np

    import fastknots as fk

    assert Path(fk.__file__).with_name("py.typed").exists() and "site-packages" in fk.__file__
    rng = np.random.default_rng(0)
    for n in (200, 50_000):
        x = rng.random(n)
        y = np.abs(x - 0.3) + 0.01 * rng.standard_normal(n)
        fit = fk.fit(x, y, degree=1)
        assert np.abs(fit.knots - 0.3).min() < 0.01 and fit.band(0.5)[0] < fit.spline(0.5)
        assert abs(fk.smooth(x, y)(0.8) - 0.5) < 0.01
    assert abs(fk.fit(x, y, loss="robust", shape="convex")(0.8) - 0.5) < 0.01
    assert abs(fk.additive({"x": x[:500]}, y[:500])({"x": [0.8]})[0] - 0.5) < 0.02
    fit.save("fit.json")
    assert fk.load("fit.json")(0.5) == fit(0.5)
    print("The wheel works, with NumPy", np.__version__)
