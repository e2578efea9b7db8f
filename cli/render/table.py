"""Rows as CSV that a spreadsheet opens with its accents, and in which no text is a formula."""

import csv
import io
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from msgspec import json

_CELL_CHARACTERS = 32_767
"""Excel's limit, past which it breaks the row."""


def as_csv(
    rows: Sequence[Mapping[str, Any]], columns: Sequence[str], warn: Callable[[str], None]
) -> str:
    """The given columns are always there; the rows' other keys follow in alphabetical order."""
    names = [*columns, *sorted({name for row in rows for name in row}.difference(columns))]
    text = io.StringIO()
    # Without the byte order mark, Excel takes the file for the machine's legacy encoding.
    text.write("\ufeff")
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(_cell(name, warn) for name in names)
    writer.writerows([_cell(row.get(name), warn) for name in names] for row in rows)
    return text.getvalue()


def _cell(value: Any, warn: Callable[[str], None]) -> str | float:
    if type(value) is int or type(value) is float:
        return value
    text = _text(value)
    if text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r")):
        text = "'" + text
    if len(text) > _CELL_CHARACTERS:
        warn(f"texts are cut to a cell's {_CELL_CHARACTERS} characters; --json has them whole")
        return text[: _CELL_CHARACTERS - 1] + "…"
    return text


def _text(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, list) and all(isinstance(v, str) and "," not in v for v in value):
        return ", ".join(value)
    return json.encode(value).decode()
