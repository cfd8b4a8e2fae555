"""Checks an installed wheel. With no arguments, it runs the main job.

`lowest WHEEL [EXTRA ...]` prints pins for the lower bounds of what the wheel, or those extras, require.
`docs CHECKOUT` runs the programs of the README, the docs and the examples.
"""

import re
import runpy
import sys
import zipfile
from email import message_from_bytes
from pathlib import Path


def lowest(wheel, *extras):
    with zipfile.ZipFile(wheel) as files:
        metadata = message_from_bytes(files.read(next(n for n in files.namelist() if n.endswith("/METADATA"))))
    markers = [f' extra == "{extra}"' for extra in extras] or [""]
    for line in metadata.get_all("Requires-Dist"):
        requirement, _, marker = line.partition(";")
        if marker in markers:  # The lower bounds have no wheels for newer Pythons.
            print(requirement.replace(">=", "==") + ".*" if sys.version_info < (3, 13) else requirement)


def docs(checkout):
    for page in [Path(checkout, "README.md"), *sorted(Path(checkout, "docs").glob("*.md"))]:
        program = "\n".join(re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL))
        exec(compile(program, page.name, "exec"), {})
    for script in sorted(Path(checkout, "examples").glob("*.py")):
        runpy.run_path(str(script))


def main_job():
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
    assert not list(Path(fk.__file__).parent.rglob("*.nb?")), "pip would leave these behind"
    print("The wheel works, with NumPy", np.__version__)


{"lowest": lowest, "docs": docs}[sys.argv[1]](*sys.argv[2:]) if sys.argv[1:] else main_job()
