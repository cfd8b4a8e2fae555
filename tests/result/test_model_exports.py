"""Whole models, in the programs that users run them in."""

import ctypes
import shutil
import sqlite3
import subprocess

import duckdb
import numpy as np
import pandas as pd
import pytest
from test_exports import in_libreoffice, psql

import fastknots as fk

LEVELS = ["it's", 'a "b" \\ ??/ */', "größe", "arm"]
PAIRS = [("dose (mg)", "arm"), ("dose (mg)", "hour"), ("arm", "ward")]
OPTIONS = [{}, {"loss": "poisson", "missing": "keep"}, {"loss": "binomial", "missing": "keep"}]


def model_and_rows(options, rng, pairs=PAIRS):
    """The new rows lie beyond the data too, and hold missing values and an unseen subject."""

    def table_of(n, widest):
        table = pd.DataFrame({"dose (mg)": rng.uniform(-widest, widest, n), "hour": rng.uniform(-24, 48, n)})
        table["arm"], table["id"] = rng.choice(LEVELS, n), rng.integers(10 * widest, size=n).astype(str)
        table["ward"] = pd.Categorical(rng.choice([1, 20], n))
        return table.mask(rng.random(table.shape) < 0.1)

    table, new = table_of(900, 1), table_of(40, 2)
    dose, wave = table["dose (mg)"].fillna(0), np.sin(table.hour.fillna(0) / 24 * 2 * np.pi)
    y = (np.tanh(dose * wave + dose**2 * (table.arm == "größe")) + 1.5 + rng.uniform(-0.3, 0.3, 900)) / 3
    return fk.additive(table, y, interactions=pairs, period={"hour": 24}, **options), new


def records(table):
    return table.astype(object).where(table.notna(), None).to_numpy().tolist()


@pytest.mark.parametrize("options", OPTIONS, ids=str)
@pytest.mark.parametrize("connect", [sqlite3.connect, duckdb.connect], ids=["sqlite", "duckdb"])
def test_a_database_gives_the_model(connect, options, rng):
    (model, new), database = model_and_rows(options, rng), connect(":memory:")
    database.execute('CREATE TABLE t ("dose (mg)" DOUBLE, hour DOUBLE, arm TEXT, subject TEXT, ward INTEGER)')
    database.executemany("INSERT INTO t VALUES (?, ?, ?, ?, ?)", [*records(new), [0, 0, "unseen", "1", 1]])
    found = np.array(database.execute(f"SELECT {model.export('sql', {'id': 'subject'})} FROM t").fetchall(), float)
    assert found[:, 0] == pytest.approx([*model(new), np.nan], nan_ok=True, rel=1e-9)
    with pytest.raises((sqlite3.Error, duckdb.Error)):
        database.execute(f"SELECT {model.export('sql')} FROM t").fetchall()
    database.close()


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_postgres_gives_the_model(options, rng):
    def literal(value):
        return "NULL" if value is None else "'" + str(value).replace("'", "''") + "'"

    model, new = model_and_rows(options, rng)
    rows = ",".join(f"({','.join(map(literal, row))})" for row in records(new))
    create = 'CREATE TEMP TABLE t ("dose (mg)" FLOAT8, hour FLOAT8, arm TEXT, id TEXT, ward INTEGER)'
    found = psql([create, f"INSERT INTO t VALUES {rows}", f"SELECT {model.export('sql')} FROM t"])
    assert found == pytest.approx(model(new), nan_ok=True, rel=1e-9)


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_c_gives_the_model(options, rng, tmp_path):
    model, new = model_and_rows(options, rng)
    (tmp_path / "model.c").write_text(model.export("c"))
    command = ["cc", "-std=c99", "-shared", "-fPIC", "-Wall", "-Werror", "model.c", "-o", "model.so", "-lm"]
    subprocess.run(command, cwd=tmp_path, check=True)
    function, (number, text) = (
        ctypes.CDLL(str(tmp_path / "model.so")).fastknots_model,
        (ctypes.c_double, ctypes.c_char_p),
    )
    function.argtypes, function.restype = [number, number, text, text, number], number
    found = [
        function(*np.array([dose, hour], float), arm and arm.encode(), who and who.encode(), ward or np.nan)
        for dose, hour, arm, who, ward in records(new)
    ]
    assert found == pytest.approx(model(new), nan_ok=True, rel=1e-9)


@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
def test_a_spreadsheet_gives_the_model(rng, tmp_path):
    rows, wanted = [], []
    for options in OPTIONS:
        model, new = model_and_rows(options | {"linear": ["dose (mg)"]}, rng, PAIRS[::2])
        for values in records(new):
            cells = {name: f"{column}{len(rows) + 1}" for name, column in zip(new, "ACDEF")}
            rows.append((values[0], model.export("excel", cells), *values[1:]))
        wanted += list(model(new))
    assert in_libreoffice(rows, tmp_path) == pytest.approx(wanted, nan_ok=True, rel=1e-9)
    assert 'TRIM(E1)=""' in model.export("excel")


def test_what_cannot_be_exported_is_named(rng):
    table = {"x": rng.random(50), "z": rng.random(50)}
    model = fk.additive(table, rng.random(50))
    refused = {"not a feature": {"w": "a"}, "same name in C": {"x": "z"}, "name must be": {"x": "x); evil("}}
    for message, names in refused.items():
        with pytest.raises(ValueError, match=message):
            model.export("c", names)
    with pytest.raises(ValueError, match="counts day in days"):
        fk.additive(table | {"day": pd.date_range("2020", periods=50)}, rng.random(50)).export("sql")
