"""Exports, in the programs that users run them in. FASTKNOTS_POSTGRES may hold a connection string for `psql`."""

import csv
import ctypes
import os
import shutil
import sqlite3
import subprocess

import duckdb
import numpy as np
import pandas as pd
import pytest
from openpyxl import Workbook
from openpyxl.workbook.defined_name import DefinedName

import fastknots as fk

OPTIONS = [
    {},
    {"degree": 0},
    {"loss": "binomial"},
    {"loss": "poisson"},
    {"loss": "poisson", "degree": 0},
    {"loss": "gamma", "extrapolate": "constant"},
    {"period": 6.3},
    {"bounds": (0.1, 0.9)},
    {"extrapolate": "nan"},
    {"extrapolate": "nan", "loss": "binomial"},
]
NAME = "a \"b\"; 'c' --"


@pytest.fixture
def dose(wave):
    return pd.Series(wave[0] - 5, name=NAME), 0.5 + wave[1] / 3


def places(fit):
    far = [] if fit.period else [-1e30, -1e5, 1e5, 1e30]
    return np.concatenate([fit.knots, fit.domain, np.linspace(-9, 9, 37), far])


def same(fit, x):
    return pytest.approx(fit(np.array(x, float)), abs=1e-12, rel=1e-9, nan_ok=True)


def statements(formula, values, kind, name):
    column = '"' + name.replace('"', '""') + '"'
    rows = ",".join(f"({i},{'NULL' if value is None else repr(str(value))})" for i, value in enumerate(values))
    create = f"CREATE TEMP TABLE t (i INTEGER, {column} {kind})"
    return create, f"INSERT INTO t VALUES {rows}", f"SELECT {formula} FROM t ORDER BY i"


def embedded(connect):
    def run(*query):
        database = connect(":memory:")
        results = [database.execute(statement).fetchall() for statement in statements(*query)]
        database.close()
        return np.array(results[-1], float)[:, 0]

    return run


def psql(statements):
    if "FASTKNOTS_POSTGRES" not in os.environ:
        pytest.skip("needs FASTKNOTS_POSTGRES")
    command = ["psql", "-qAt", "-v", "ON_ERROR_STOP=1", "-P", "null=nan", os.environ["FASTKNOTS_POSTGRES"]]
    done = subprocess.run(command, input=";\n".join(statements), capture_output=True, text=True, check=True)
    return np.array(done.stdout.split(), float)


def in_postgres(*query):
    return psql(statements(*query))


databases = pytest.mark.parametrize(
    "run", [embedded(sqlite3.connect), embedded(duckdb.connect), in_postgres], ids=["sqlite", "duckdb", "postgres"]
)


@databases
@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_sql_gives_the_curve_for_a_column_of_any_type(run, options, dose):
    fit = fk.fit(*dose, n_knots=6, **options)
    x, formula, whole = places(fit).tolist(), fit.export("sql"), [-7, -1, 0, 2, 11]
    assert run(formula, [*x, None, "NaN"], "DOUBLE PRECISION", NAME) == same(fit, [*x, None, None])
    assert run(formula, [*whole, None], "INTEGER", NAME) == same(fit, [*whole, None])
    assert run(formula, [-4.25, 0.1, 3.5], "DECIMAL(4, 2)", NAME) == same(fit, [-4.25, 0.1, 3.5])
    assert run(formula, [*whole, "1e-1", "", "NA", "."], "TEXT", NAME) == same(fit, [*whole, 0.1, None, None, None])


@databases
@pytest.mark.parametrize("name", ["dose", "2", NAME])
def test_a_column_that_is_not_there_is_an_error_in_the_database(run, name, wave):
    fit = fk.fit(*wave)
    assert run(fit.export("sql", name), [2], "INTEGER", name) == same(fit, [2])
    with pytest.raises((sqlite3.OperationalError, duckdb.BinderException, subprocess.CalledProcessError)):
        run(fit.export("sql", name), [2], "INTEGER", "other")


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_c_gives_the_curve(options, dose, tmp_path):
    fit = fk.fit(*dose, n_knots=6, **options)
    (tmp_path / "curve.c").write_text(fit.export("c", name="dose"))
    command = ["cc", "-shared", "-fPIC", "-Wall", "-Werror", "curve.c", "-o", "curve.so", "-lm"]
    subprocess.run(command, cwd=tmp_path, check=True)
    curve = ctypes.CDLL(str(tmp_path / "curve.so")).fastknots_curve
    curve.argtypes, curve.restype = [ctypes.c_double], ctypes.c_double
    x = [*places(fit), np.nan]
    assert [curve(value) for value in x] == same(fit, x)


def in_libreoffice(rows, folder):
    """rows: a cell's value and a formula. The first cell has the names größe and my.name, on the sheet My Sheet."""

    book = Workbook()
    book.active.title = "My Sheet"
    for row in rows:
        book.active.append(row)
    for name in ("größe", "my.name"):
        book.defined_names[name] = DefinedName(name, attr_text="'My Sheet'!$A$1")
    book.save(folder / "book.xlsx")
    text = "csv:Text - txt - csv (StarCalc):44,34,76,1,,0,false,true,false"
    command = ["soffice", f"-env:UserInstallation={(folder / 'user').as_uri()}", "--headless", "--convert-to", text]
    subprocess.run([*command, "book.xlsx"], cwd=folder, check=True, capture_output=True)
    with open(folder / "book.csv", newline="") as file:
        return [float(row[1].replace("#N/A", "nan")) for row in csv.reader(file)]


@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
def test_a_spreadsheet_gives_the_curve(dose, tmp_path):
    first = fk.fit(*dose)
    names = ["$A$1", "'My Sheet'!A1", "größe", "my.name"]
    rows, wanted = [(1.5, first.export("excel", name)) for name in names], [first(1.5)] * len(names)
    for options in OPTIONS:
        fit = fk.fit(*dose, n_knots=6, **options)
        x = places(fit).tolist()
        for cell in [*x, "-2.5", "3", None, " "]:
            rows.append((cell, fit.export("excel", f"A{len(rows) + 1}")))
        wanted += list(fit([*x, -2.5, 3, None, None]))
    got, overflows = np.array(in_libreoffice(rows, tmp_path)), np.isinf(wanted)
    assert got[~overflows] == pytest.approx(np.array(wanted)[~overflows], abs=1e-12, rel=1e-9, nan_ok=True)
    assert (got[overflows] > 1e308).all()


@pytest.mark.parametrize("name", ["Sheet1!A1", "[@dose]", "Doses[@[dose (mg)]]", "größe", "my.name", "C1", "rate"])
def test_a_spreadsheets_names_are_taken(name, wave):
    assert f"VALUE({name})" in fk.fit(*wave).export("excel", name)


def test_what_cannot_be_exported_is_named(wave):
    refused = {"c": ["x); evil(", "double"], "excel": ["A1+1", "R1C1", "rc", "TRUE", "[@a]+1", "'a'!A1)"], "sql": [""]}
    for language, names in refused.items():
        for name in names:
            with pytest.raises(ValueError, match="name must be"):
                fk.fit(*wave).export(language, name=name)
    with pytest.raises(ValueError, match="limit for excel is 8,192"):
        fk.fit(*wave, n_knots=58).export("excel")
    with pytest.raises(ValueError, match="in days from the origin 2020-01-01"):
        fk.fit(np.datetime64("2020-01-01") + np.arange(120), wave[1]).export("c")
