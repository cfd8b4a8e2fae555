"""The library as a guest in the user's process."""

import _thread
import multiprocessing
import os
import shutil
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from fresh import python

import fastknots as fk
from bench import ROOT
from fastknots._base import threads

X = np.linspace(0, 1, 300)
Y = np.sin(9 * X) + 0.1 * np.random.default_rng(0).standard_normal(300)
OTHER_PROCESS = "from test_process import bits; print(bits().hex())"


def bits(n_jobs=None):
    fits = (
        fk.fit(X, Y, n_jobs=n_jobs),
        fk.fit(X, Y, n_knots=15, n_jobs=n_jobs),
        fk.smooth(X, Y, n_jobs=n_jobs),
    )
    return b"".join(np.append(fit.spline.c, fit.band(0.5) if fit is fits[0] else []).tobytes() for fit in fits)


def test_any_number_of_threads_gives_the_same_bits(rng):
    assert bits(1) == bits(2) == bits(5)
    x = rng.random(700_000)
    y = np.sin(9 * x) + rng.standard_normal(len(x))
    assert fk.fit(x, y, n_jobs=1).spline.c.tobytes() == fk.fit(x, y, n_jobs=3).spline.c.tobytes()


def test_users_threads_and_other_processes_give_the_same_bits():
    with ThreadPoolExecutor(3) as pool:
        assert set(pool.map(bits, [2, 2, 2])) == {bits()}
    assert (
        python(OTHER_PROCESS, Path(__file__).parent, PYTHONPATH=f"{ROOT}{os.pathsep}{ROOT / 'tests'}") == bits().hex()
    )


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_a_fork_gives_the_same_bits():
    expected = bits()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(bits).get(120) == expected


def test_seeds_and_numpys_global_state():
    before = np.random.get_state()[1].copy()
    first, second = (fk.smooth(X, Y, seed=np.random.default_rng(1)).rss for _ in range(2))
    assert first == second != fk.smooth(X, Y, seed=None).rss
    assert np.array_equal(np.random.get_state()[1], before)


def test_import_compiles_nothing_and_imports_no_optional_package():
    code = """
import sys, fastknots
from numba.core.dispatcher import Dispatcher
modules = [module for name, module in sys.modules.items() if name.startswith("fastknots")]
kernels = [value for module in modules for value in vars(module).values() if isinstance(value, Dispatcher)]
optional = {"matplotlib", "pandas", "polars", "sklearn", "dask", "scipy.interpolate"} & set(sys.modules)
print(len(kernels) > 20, sum(len(kernel.signatures) for kernel in kernels), optional)
"""
    assert python(code) == "True 0 set()"


def test_it_works_where_no_folder_is_writable():
    code = """
import tempfile
def refuse(*arguments, **options): raise PermissionError
tempfile.TemporaryFile = refuse  # This is how Numba tries a folder, and permissions don't bind root.
import fastknots as fk
from fastknots._kernels import banded
print(type(banded.basis._cache).__name__, round(fk.fit(range(9), range(9), knots=[4.0])(2.5), 9))
"""
    assert python(code) == "NullCache 2.5"


def test_ctrl_c_ends_the_call_and_its_threads(rng):
    fk.fit(X, Y, n_knots=60)  # An interrupt can get lost inside the compiler.
    before, timer = set(threading.enumerate()), threading.Timer(0.3, _thread.interrupt_main)
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        fk.fit_many(np.arange(3000), rng.standard_normal((3000, 2000)), n_knots=1000, n_jobs=2)
    for thread in set(threading.enumerate()) - before:
        thread.join(60)
        assert not thread.is_alive()


@pytest.mark.parametrize(
    ("terminal", "progress", "shown"),
    [(False, None, False), (True, None, True), (False, True, True), (True, False, False)],
)
def test_the_bar_shows_only_where_someone_watches(terminal, progress, shown, capsys, monkeypatch):
    monkeypatch.setattr(threads, "QUIET", 0.0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    fk.fit_many(X, np.column_stack([Y, Y]), progress=progress)
    assert ("fitting" in capsys.readouterr().err) == shown


def test_a_disabled_bar_does_no_harm():
    code = "import fastknots as fk; print(len(fk.fit_many([(range(9), range(9))] * 3, knots=[4.0], progress=True)))"
    assert python(code, TQDM_DISABLE="1") == "3"


def test_negative_n_jobs_count_back_from_all_cores():
    assert [threads.ThreadPool(n_jobs).threads for n_jobs in (-1, -1000)] == [threads.cores(), 1]


THREADED = """
import numpy as np, fastknots as fk
from concurrent.futures import ThreadPoolExecutor
x = np.linspace(0, 1, 200)
Y = np.sin(9 * x)[:, None] + 0.1 * np.random.default_rng(0).standard_normal((200, 8))
each = lambda work: list(ThreadPoolExecutor(8).map(work, Y.T))
def banded(y):
    fit = fk.fit(x, y)
    fit.band(0.5)
    return fit
print(sum(abs(fit(0.5) - np.sin(4.5)) < 0.1 for fit in {}))
"""
FIRST_CALLS = [
    "fk.fit_many(x, Y, n_jobs=8)",
    "fk.fit_many(x, Y, n_jobs=8, n_knots=4, penalty='jump')",
    "each(lambda y: fk.fit(x, y))",
    "each(lambda y: fk.smooth(x, y))",
    "each(banded)",
]


@pytest.mark.parametrize("call", FIRST_CALLS)
def test_a_processes_first_call_may_be_threaded(call):
    assert python(THREADED.format(call)) == "8"


def test_threads_may_find_the_cache_cold(tmp_path):
    assert python(THREADED.format(FIRST_CALLS[0]), NUMBA_CACHE_DIR=str(tmp_path)) == "8"


COMPILING = """
import gc, io, sys, numba, fastknots as fk
sys.stderr = io.StringIO()
sys.stderr.isatty = lambda: True
settings = lambda: (numba.config.OPT, numba.config.LOOP_VECTORIZE, gc.isenabled())
before = settings()
fk.fit(range(9), range(9), knots=[4.0], progress=False)
print(sys.stderr.getvalue().count("compiling"), before == settings())
"""


def test_a_terminal_is_told_once_that_kernels_compile_and_numbas_settings_are_put_back(tmp_path):
    assert [python(COMPILING, NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(2)] == ["1 True", "0 True"]


CACHED = """
import fastknots as fk
from fastknots._kernels import banded
fk.fit(range(9), range(9), knots=[4.0])
print(any(kernel.stats.cache_hits for kernel in vars(banded).values() if hasattr(kernel, "stats")))
"""


def test_the_cache_lies_outside_the_install_and_an_upgrade_replaces_it(tmp_path):
    shutil.copytree(ROOT / "fastknots", tmp_path / "fastknots", ignore=shutil.ignore_patterns("__pycache__"))
    home = {"XDG_CACHE_HOME": str(tmp_path / "home"), "HOME": str(tmp_path / "home"), "NUMBA_CACHE_DIR": ""}
    assert [python(CACHED, tmp_path, **home) for _ in range(2)] == ["False", "True"]
    assert not list((tmp_path / "fastknots").rglob("*.nb?"))
    before = set((tmp_path / "home").rglob("*.nbi"))
    with open(next((tmp_path / "fastknots").rglob("locate.py")), "a") as file:
        file.write("# An upgrade.\n")
    assert python(CACHED, tmp_path, **home) == "False"
    after = set((tmp_path / "home").rglob("*.nbi"))
    assert len(after) == len(before) > 0 and not before & after


def test_numbas_own_cache_setting_is_left_as_it_was():
    assert python("import fastknots, numba; print(repr(numba.config.CACHE_DIR))", NUMBA_CACHE_DIR="") == "''"
