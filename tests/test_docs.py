"""The programs of the README, the docs and the examples run in fresh processes, and so do the studies."""

import re
import subprocess
import sys

import pytest
from fresh import python

from bench import ROOT
from bench.__main__ import STUDIES
from docs import make_gallery

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def code_in(page):
    return "\n".join(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL))


@pytest.mark.parametrize("page", [page for page in PAGES if code_in(page)], ids=lambda page: page.name)
def test_a_pages_code_runs(page, tmp_path):
    assert float(python(code_in(page) + "\nprint(fit.rss)", tmp_path).split()[-1]) > 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_links_lead_somewhere(page):
    for target in re.findall(r"\]\(([^)#]+)", re.sub(r"(?s)```.*?```", "", page.read_text())):
        assert (page.parent / target).exists(), target


PRINTS = {
    "broken_line": "slope",
    "claim_costs": r"age by power(?s:.*)in SQL: +(.*)\nin Python: \1",
    "percentiles": "at centile 8",
    "two_groups": r"20\.0 +(9|1[0-2])\.",
    "calibration": r"9\.0: nan",
    "compress": r"^[12],\d+ numbers .* largest error 0\.0(1|200)",
    "daily_cycle": "highest at 19:00",
    "dated_series": "came in 1898",
    "interrupted_series": r"admissions by -1[6-9]%",
    "motorcycle": r"knots: \[",
    "outliers": "9 of 9 faulty",
    "trend_and_season": "peaks in May",
    "pipeline": r"KnotTransformer: R² = 0\.7",
}


@pytest.mark.parametrize("script", sorted((ROOT / "examples").glob("*.py")), ids=lambda script: script.name)
def test_an_example_runs(script, tmp_path):
    assert re.search(PRINTS[script.stem], python(f"import runpy; runpy.run_path({str(script)!r})", tmp_path))


def test_the_gallery_shows_each_example_as_it_is():
    gallery = (ROOT / "docs" / "gallery.md").read_text()
    assert all(part in gallery for name in PRINTS for part in make_gallery.text_of(name))


def test_every_study_runs_and_fills_the_tables_that_the_docs_hold(tmp_path):
    (tmp_path / "line.csv").write_text("x,y\n" + "".join(f"{i},{i % 3}\n" for i in range(30)))
    (reference := tmp_path / "reference.txt").write_text("data,routine,degree,n_knots,rss\nline,freelsgen,1,1,20\n")
    options = ["--quick", "--out", tmp_path / "out", "--data", tmp_path, "--reference", reference]
    result = subprocess.run(
        [sys.executable, "-m", "bench", *STUDIES, *options], cwd=ROOT, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    tables = set(re.findall(r"<!-- ([\w-]+) -->", (ROOT / "docs" / "benchmarks.md").read_text())) - {"end"}
    assert len(tables) > 10 and {path.stem for path in (tmp_path / "out").glob("*.csv")} > tables
    assert (tmp_path / "out" / "rows.png").stat().st_size > 1000
