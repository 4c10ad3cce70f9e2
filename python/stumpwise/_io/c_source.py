"""Writes C's literals and constant arrays."""

import re
import textwrap
from collections.abc import Iterable, Sequence
from string import Template
from typing import Any

import numpy as np

#: C99 promises no longer string.
_LONGEST_STRING = 4095
_INTEGER_TYPES = {"signed char": 127, "short": 32_767, "long": 2**31 - 1}


def quoted(text: bytes) -> str:
    """Return a string literal that is safe in a comment too, and holds no trigraph."""
    escaped = re.sub(rb"[^\w !#$%&'()+,.:;<=>@\[\]^{|}~-]", lambda own: b"\\%03o" % own[0][0], text)
    return f'"{escaped.decode()}"'


def string(text: bytes) -> str:
    if len(text) < _LONGEST_STRING:
        return quoted(text)
    return "(const char[]){" + ", ".join(f"'\\{byte:03o}'" for byte in text + b"\0") + "}"


class Source:
    """Collects a file. In its code `${name}` is the model's name, and `$real` its number type."""

    def __init__(self, name: str, float32: bool) -> None:
        self._name, self._float32 = name, float32
        self._words = {"name": name, "real": "float" if float32 else "double"}
        self._words["exp"] = "expf" if float32 else "exp"
        self.blocks: list[str] = []

    def code(self, template: str, **words: Any) -> str:
        return Template(textwrap.dedent(template).strip("\n")).substitute(self._words, **words)

    def add(self, template: str, **words: Any) -> None:
        self.blocks.append(self.code(template, **words))

    def real(self, value: float) -> str:
        if np.isinf(value):
            return "INFINITY" if value > 0 else "-INFINITY"
        if not self._float32:
            return repr(float(value))
        if abs(value) > float(np.finfo(np.float32).max):
            raise ValueError(f"The model holds {value:g}, beyond float32. Use float32=False.")
        return f"{np.float32(value)!s}f"

    def threshold(self, value: float) -> str:
        """In float32 it is rounded down, so that every float32 stays on its side."""
        if not self._float32:
            return self.real(value)
        with np.errstate(over="ignore"):
            nearest = np.float32(value)
            below = np.nextafter(nearest, np.float32(-np.inf))
        return self.real(float(below if float(nearest) > value else nearest))

    def array(self, kind: str, name: str, items: Iterable[Any]) -> None:
        lines = [""]
        # C has no empty array.
        for item in list(items) or [0]:
            if lines[-1] and len(lines[-1]) + len(str(item)) > 94:
                lines.append("")
            lines[-1] += f" {item},"
        body = "".join(f"   {line}\n" for line in lines)
        self.blocks.append(f"static const {self.code(kind)} {self._name}_{name}[] = {{\n{body}}};")

    def reals(self, name: str, values: Any) -> None:
        self.array("$real", name, map(self.real, np.ravel(values).tolist()))

    def integers(self, name: str, values: Sequence[int]) -> None:
        self.array(_integer_type(values), name, values)

    def records(self, name: str, fields: str, rows: Sequence[Sequence[Any]]) -> None:
        """Add an array of structs. A field without a type gets the least integer that holds it."""
        declared = [
            field if " " in field else f"{_integer_type(column)} {field}"
            for field, column in zip(fields.split(", "), zip(*rows, strict=True), strict=True)
        ]
        kind = f"struct ${{name}}_{name}_entry {{ {'; '.join(declared)}; }}"
        self.array(kind, name, ("{" + ", ".join(map(str, row)) + "}" for row in rows))


def _integer_type(values: Sequence[int]) -> str:
    largest = max(map(abs, values), default=0)
    return next(name for name, most in _INTEGER_TYPES.items() if largest <= most)
