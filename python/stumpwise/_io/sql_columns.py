"""Reads a database's raw columns as a model reads a frame's, in one dialect of SQL."""

from decimal import Decimal
from functools import reduce
from typing import Any

import numpy as np

from .._data.categories import LevelMatcher
from .._data.cells import DESCRIPTIONS, kind_of_levels, read_level, to_seconds
from .._data.columns import Labels
from .._data.table import Feature, Level
from .._util.checks import refusal
from .._util.extras import require

#: In these NaN equals itself. In the others it does not, or does not exist.
_ORDERED_NAN = {"postgres", "duckdb", "redshift", "snowflake", "spark", "databricks"}
# SQLite lets any column hold text, and casts what it cannot read to 0. It has no way to raise an
# error in a query either, but for a bad JSON path, which it quotes.
_SQLITE_NUMBER = (
    "CASE WHEN TYPEOF({x}) <> 'text' THEN CAST({x} AS REAL) WHEN {is_read} THEN {read} "
    "WHEN LOWER({x}) IN ('', 'nan', 'nat') THEN NULL {words}"
    "ELSE JSON_EXTRACT('0', 'cannot read ' || {x} || ' in column ' || {name}) END"
)
_SQLITE_WORDS = {"inf": "9e999", "-inf": "-9e999", "true": "1e0", "false": "0e0"}
# It rounds a date to milliseconds, so the fraction is read apart.
_SQLITE_FRACTION = "IIF(INSTR({x}, '.'), CAST(SUBSTRING({x}, INSTR({x}, '.')) AS REAL), 0)"
_SQLITE_SECONDS = "ROUND((JULIANDAY({x}) - {origin}) * 86400 - {fraction}) + {fraction}"
_SQLITE_ORIGINS = {"datetime": 2440587.5, "datetime_utc": 2440587.5, "time": 2451544.5}
_SECONDS = {
    "duckdb": "EPOCH_US(x) / 1e6",
    "postgres": "CAST(EXTRACT(EPOCH FROM x) AS DOUBLE PRECISION)",
}
#: A CSV reader may load these words as booleans, which then read as 'true' or 'false'.
_TRUTHS = {"true": {"true", "t", "yes", "y"}, "false": {"false", "f", "no", "n"}}
# A model does not know which numbers were truth values, which some databases cannot cast.
_FLAG = (
    "CASE CAST(x AS TEXT) WHEN 'true' THEN 1 WHEN 'false' THEN 0 "
    "ELSE CAST(CAST(x AS TEXT) AS DOUBLE) END"
)


class Dialect:
    """Writes literals as text, and columns as sqlglot's expressions."""

    def __init__(self, name: Any) -> None:
        self.sqlglot = require("sql", "sqlglot")
        self.exp = self.sqlglot.exp
        known = sorted(entry.value for entry in self.sqlglot.Dialects if entry.value)
        if not isinstance(name, str) or name not in known:
            raise refusal("dialect", "one of " + ", ".join(known), name)
        self.name = name
        self._typed = self.write(self._as_double(self.exp.var("{}")))
        #: Formats a text and a place in it.
        self.character = self.write(self._apply("SUBSTRING('{}', x, 1)", self.exp.var("{}")))

    def write(self, expression: Any) -> str:
        return expression.sql(self.name, copy=False)

    def _as_double(self, expression: Any) -> Any:
        return self.exp.cast(expression, "DOUBLE")

    def number(self, value: float) -> str:
        """Return a literal that is read as exactly this double."""
        if np.isinf(value):
            sign = "-" * (value < 0)
            return f"{sign}9e999" if self.name == "sqlite" else self._typed.format(f"'{sign}inf'")
        text = repr(float(value))
        if self.name == "sqlite" and Decimal(text) != Decimal(value):
            # SQLite can misread the shortest digits by a bit, and any digits of an extreme number.
            fraction, power = np.frexp(value)
            if abs(power) < 256:
                return f"{value:.18e}"
            return f"({fraction * 2:.18e} * POWER(2, {power - 1}))"
        # Without an exponent it would be a decimal.
        return text if "e" in text else f"{text}e0"

    def value(self, value: float) -> str:
        """The same for a number that is summed."""
        text = self.number(value)
        return text if self.name in ("sqlite", "duckdb") else self._typed.format(text)

    def literal(self, value: Level) -> str:
        if not isinstance(value, str):
            is_float = isinstance(value, float)
            return self.value(value) if is_float else self.write(self.exp.convert(value))
        # A NUL would end the statement.
        nul = self.exp.Chr(expressions=[self.exp.Literal.number(0)])
        pieces = [own for text in value.split("\0") for own in (nul, self.exp.Literal.string(text))]
        joined = reduce(lambda a, b: self.exp.DPipe(this=a, expression=b.copy()), pieces[1:])
        return self.write(joined)

    def identifier(self, name: str) -> Any:
        if not isinstance(name, str) or not name or "\0" in name:
            raise ValueError(
                f"SQL has no name {name!r}. Give it one that is not empty, without NUL."
            )
        return self.exp.to_identifier(name, quoted=True)

    def column(self, name: str) -> Any:
        # Unless it is qualified, SQLite takes the name of a column that is not there for text.
        return self.exp.column(self.identifier(name), table="source")

    def _apply(self, template: str, column: Any, dialect: str | None = None) -> Any:
        def fill(node: Any) -> Any:
            return column.copy() if isinstance(node, self.exp.Column) else node

        return self.sqlglot.parse_one(template, dialect=dialect).transform(fill)

    def read(self, name: str, kind: str, may_be_flag: bool = False) -> Any:
        """Return a column as text, or as a double in which NULL is the only missing value."""
        column = self.column(name)
        if kind == "text":
            return self.exp.cast(column, "TEXT")
        if self.name == "sqlite" and kind != "duration":
            return self._read_in_sqlite(self.write(column), name, kind)
        if kind == "number":
            is_flag = may_be_flag and self.name == "postgres"
            double = self._apply(_FLAG, column) if is_flag else self._as_double(column)
            if self.name in _ORDERED_NAN:
                return self._apply("NULLIF(x, CAST('NaN' AS DOUBLE))", double)
            return self._apply("CASE WHEN x = x THEN x END", double)
        if self.name in _SECONDS:
            return self._apply(_SECONDS[self.name], column, self.name)
        raise ValueError(
            f"Column {name!r} holds {DESCRIPTIONS[kind]}, which to_sql cannot read in {self.name}. "
            "Turn it into a number, both in the training table and in the database."
        )

    def _read_in_sqlite(self, x: str, name: str, kind: str) -> str:
        read, is_read = f"CAST({x} AS REAL)", f"CAST({x} AS REAL) = {x}"
        words = "".join(
            f"WHEN LOWER({x}) = '{word}' THEN {to} " for word, to in _SQLITE_WORDS.items()
        )
        if kind != "number":
            origin, fraction = _SQLITE_ORIGINS[kind], _SQLITE_FRACTION.format(x=x)
            read = _SQLITE_SECONDS.format(x=x, origin=origin, fraction=fraction)
            is_read, words = f"JULIANDAY({x}) IS NOT NULL", ""
        quoted = self.literal(name)
        return _SQLITE_NUMBER.format(x=x, read=read, is_read=is_read, words=words, name=quoted)

    def read_category(self, name: str, feature: Feature) -> tuple[Any, list[list[str]]]:
        """Return a column, and for each level the literals that stand for it there."""
        levels = feature.levels
        kind = kind_of_levels(levels) or "text"
        if kind == "text":
            spellings = [[str(level)] for level in levels]
            for truth, words in _TRUTHS.items():
                alike = [own for own in spellings if own[0].lower() in words]
                if len(alike) == 1 and truth not in levels:
                    alike[0].append(truth)
            return self.read(name, kind), [list(map(self.literal, own)) for own in spellings]
        texts = [read_level(level)[1] for level in levels]
        if kind.startswith("datetime"):
            texts = list(map(str, to_seconds(np.array(texts, "datetime64[us]")).tolist()))
        if kind != "number":
            return self.read(name, kind), [[self.number(float(text))] for text in texts]
        if any(text.lstrip("-").isdigit() and abs(int(text)) > 2**53 for text in texts):
            return self.column(name), [[text] for text in texts]
        values = [
            float(text if isinstance(own, str) else own)
            for own, text in zip(levels, texts, strict=True)
        ]
        # A float also matches its level after a cast to or from float32.
        with np.errstate(over="ignore"):
            singles = np.array(values, np.float32)
        candidates = sorted(
            {*values, *singles.tolist(), *singles.astype(str).astype(float).tolist()}
        )
        literals: list[list[str]] = [[] for _ in levels]
        codes = LevelMatcher(levels).match(Labels(candidates.copy))[0]
        found = dict(zip(candidates, codes.tolist(), strict=True))
        if self.name == "sqlite":  # A column of text keeps 15 digits, and pandas makes those.
            found = {float(f"{value:.15g}"): code for value, code in found.items()} | found
        for value, code in found.items():
            if code >= 0:
                literals[code].append(self.number(value))
        return self.read(name, kind, set(values) <= {0, 1}), literals
