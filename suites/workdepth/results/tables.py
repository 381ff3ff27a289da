"""CSV files that grow a row at a time, survive a kill, and are safe to open in a spreadsheet."""

import csv
import io
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from workdepth.errors import UsageError

Columns = Mapping[str, str]  # names, with their pandas types

# A spreadsheet runs a cell that starts with one of the first six. A leading apostrophe keeps it
# text, and is doubled where the text has one of its own, so that reading gives the text back.
_ACTIVE = ("=", "+", "-", "@", "\t", "\r", "'")


def append(path: Path, columns: Columns, rows: Iterable[Mapping[str, Any]]) -> None:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    if not path.exists() or not path.stat().st_size:
        writer.writerow(columns)
    writer.writerows([_cell(row.get(name)) for name in columns] for row in rows)
    with path.open("a", encoding="utf-8", newline="") as file:
        file.write(text.getvalue())
        file.flush()
        os.fsync(file.fileno())


def replace(path: Path, columns: Columns, table: pd.DataFrame) -> None:
    draft = path.with_name(f".{path.name}")
    draft.unlink(missing_ok=True)
    append(draft, columns, records(table))
    draft.replace(path)


def records(table: pd.DataFrame) -> list[dict[str, Any]]:
    return [dict(zip(table.columns, row, strict=True)) for row in table.itertuples(index=False)]


def read(path: Path, columns: Columns, added: Mapping[str, Any] = {}) -> pd.DataFrame:
    """The rows that were written whole. Empty text is "", and other empty cells are missing.

    The file may lack the columns of `added`, which gives their values.
    """
    content = _whole_lines(path.read_bytes()) if path.exists() else b""
    if not content:
        return pd.DataFrame(columns=list(columns)).astype(dict(columns))
    missing = {name: [""] for name, dtype in columns.items() if dtype != "str"}
    try:
        table = pd.read_csv(
            io.BytesIO(content),
            dtype=dict(columns),
            keep_default_na=False,
            na_values=missing,
        )
    except ValueError as error:
        raise UsageError(f"{path}: not a table that workdepth wrote: {error}") from error
    for place, name in enumerate(columns):
        if name in added and name not in table:
            column = pd.Series(added[name], table.index, columns[name])
            table.insert(min(place, table.shape[1]), name, column)
    if list(table.columns) != list(columns):
        odd = sorted(set(table.columns) ^ set(columns))
        raise UsageError(
            f"{path}: not a table of this version of workdepth: its columns differ {odd}"
        )
    for name in columns.keys() - missing.keys():
        table[name] = table[name].str.removeprefix("'")
    return table


def lacks_columns(path: Path, columns: Columns) -> bool:
    return (
        path.exists()
        and bool(path.stat().st_size)
        and pd.read_csv(path, nrows=0).shape[1] < len(columns)
    )


def mend(path: Path) -> None:
    """End the file on a whole line, ready for more."""
    if path.exists() and not (content := path.read_bytes()).endswith(b"\n"):
        whole = _whole_lines(content)
        with path.open("r+b") as file:
            file.truncate(min(len(whole), len(content)))
            file.seek(0, os.SEEK_END)
            file.write(whole[len(content) :])


def _whole_lines(content: bytes) -> bytes:
    """Drop a last line that a kill cut short; keep one that only lacks its line end."""
    before, newline, last = content.rpartition(b"\n")
    header = before.partition(b"\n")[0]
    cells = next(csv.reader([last.decode(errors="replace")]), [])
    is_whole = newline and len(cells) == header.count(b",") + 1 and cells[-1]
    return content + b"\n" if is_whole else before + newline


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        text = value.replace("\r", " ").replace("\n", " ")
        return f"'{text}" if text.startswith(_ACTIVE) else text
    return "" if pd.isna(value) else value
