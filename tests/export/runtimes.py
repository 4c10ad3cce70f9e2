"""Runs each export in its own runtime. A result is a matrix of probabilities, or of values."""

import ctypes
import os
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import duckdb
import lightgbm
import numpy as np
import onnxruntime
import pandas as pd
import treelite

#: `scripts/try-postgres.sh` starts a server, and says here how to reach it.
POSTGRES = os.environ.get("STUMPWISE_TEST_POSTGRES")
DIALECTS = ["sqlite", "duckdb", *["postgres"] * bool(POSTGRES)]
C_OPTIONS = [
    "-std=c99",
    "-Wall",
    "-Wextra",
    "-Wshadow",
    "-Wdouble-promotion",
    "-pedantic",
    "-Werror",
]
_TYPES = {"f": "DOUBLE PRECISION", "i": "BIGINT", "b": "BOOLEAN", "M": "TIMESTAMP", "m": "INTERVAL"}


def codes_of(model, frame):
    """The numbers that the manual says to pass."""
    columns = []
    for feature, (_, column) in zip(model._fitted.features, frame.items(), strict=True):
        if feature.kind == "category":
            known = {level: code for code, level in enumerate(feature.levels)}
            column = [np.nan if pd.isna(own) else known.get(own, -2) for own in column]
        elif feature.kind == "datetime":
            column = (column - pd.Timestamp(0)) / pd.Timedelta(seconds=1)
        columns.append(pd.Series(column).to_numpy(float, na_value=np.nan))
    return np.column_stack(columns)


def compile_c(text):
    with tempfile.TemporaryDirectory() as folder:
        source, library = Path(folder, "model.c"), Path(folder, "model.so")
        source.write_text(text, encoding="ascii")
        command = ["cc", *C_OPTIONS, "-O1", "-shared", "-fPIC", source, "-o", library, "-lm"]
        subprocess.run(command, check=True)
        return ctypes.CDLL(library)


def run_c(model, codes, *offset):
    """It uses float32 if the codes are."""
    text = model.to_c(float32=codes.dtype == np.float32, offset=bool(offset))
    predict = compile_c(text).model_predict
    out = np.zeros((len(codes), getattr(model, "n_classes_", 1)), codes.dtype)
    for rows in zip(np.ascontiguousarray(codes), *offset, out, strict=True):
        predict(*(ctypes.c_void_p(row.ctypes.data) for row in rows))
    return out


def as_probabilities(model, found):
    found = np.reshape(found, (len(found), -1))
    return np.hstack([1 - found, found]) if getattr(model, "n_classes_", 0) == 2 else found


def run_lightgbm(model, codes):
    booster = lightgbm.Booster(model_str=model.to_lightgbm())
    return as_probabilities(model, booster.predict(codes, num_threads=1))


def run_treelite(model, codes):
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "model.txt")).write_text(model.to_lightgbm(), encoding="utf-8")
        loaded = treelite.frontend.load_lightgbm_model(path)
    return as_probabilities(model, treelite.gtil.predict(loaded, codes, nthread=1))


def run_onnx(graph, inputs):
    """Return every output."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(graph.SerializeToString(), options)
    return session.run(
        None, {own.name: x for own, x in zip(graph.graph.input, inputs, strict=True)}
    )


def _connect(dialect):
    if dialect == "postgres":
        import psycopg

        return psycopg.connect(POSTGRES, options="-c timezone=Asia/Tokyo")
    return sqlite3.connect(":memory:") if dialect == "sqlite" else duckdb.connect()


def _cell(value, dialect):
    if value is None or value is pd.NaT or value is pd.NA:
        return None
    return str(value) if dialect == "sqlite" and hasattr(value, "isoformat") else value


def run_sql(model, frame, dialect, types=None, **settings):
    """Return the query's columns as a frame. A float's NaN is stored as it is, and not as NULL."""
    declared, columns = ["id INTEGER"], []
    for name, column in frame.items():
        kind = (types or {}).get(name) or _TYPES.get(column.dtype.kind, "TEXT")
        declared.append('"{}" {}'.format(name.replace('"', '""'), kind))
        cells = column.astype(object).where(column.notna() | (column.dtype.kind == "f"), None)
        columns.append([_cell(value, dialect) for value in cells.tolist()])
    marks = ", ".join(["%s" if dialect == "postgres" else "?"] * len(declared))
    with closing(_connect(dialect)) as connection:
        cursor = connection.cursor()
        cursor.execute(f'CREATE TEMP TABLE "new rows" ({", ".join(declared)})')
        rows = list(zip(range(len(frame)), *columns, strict=True))
        if dialect == "postgres":
            cursor.executemany(f'INSERT INTO "new rows" VALUES ({marks})', rows)
        else:
            # One statement is far quicker in DuckDB than one for each row.
            values = ", ".join([f"({marks})"] * len(rows))
            cells = [cell for row in rows for cell in row]
            cursor.execute(f'INSERT INTO "new rows" VALUES {values}', cells)
        cursor.execute(model.to_sql("new rows", dialect, keep="id", **settings))
        found = pd.DataFrame(cursor.fetchall(), columns=[own[0] for own in cursor.description])
    return found.set_index("id").sort_index()
