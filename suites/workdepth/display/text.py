"""Consoles, tables and units."""

from collections.abc import Callable, Iterable, Sequence
from math import isnan

from rich import box
from rich.console import Console
from rich.table import Table

_PIPED_WIDTH = 200


def console(stderr: bool = False) -> Console:
    made = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    if not made.is_terminal:
        made.width = _PIPED_WIDTH
    return made


def say(text: str, stderr: bool = False) -> None:
    console(stderr).print(text, soft_wrap=True)  # unbroken, so that a command can be copied


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(title=title, title_justify="left", box=box.SIMPLE_HEAD, min_width=len(title))
    for name in header:
        table.add_column(name, overflow="fold")
    for row in rows:
        table.add_row(*map(str, row))
    if table.row_count:
        console().print(table)


def seconds(value: float) -> str:
    return _scaled(value, [(1, "s"), (1e-3, "ms"), (1e-6, "us"), (1e-9, "ns")])


def size(value: float) -> str:
    return _scaled(value, [(1e12, "TB"), (1e9, "GB"), (1e6, "MB"), (1e3, "kB"), (1, "B")])


def count(value: float) -> str:
    """1500 is 1.5k."""
    return size(value).removesuffix("B").replace(" ", "") if value >= 1 else f"{value:g}"


# The metrics that tables show, with their headings and how they are written.
METRICS: dict[str, tuple[str, Callable[[float], str]]] = {
    "replication": ("replication", "{:.2f}".format),
    "balance": ("balance", "{:.2f}".format),
    "bytes_per_layer": ("sent per layer", size),
    "epoch_work": ("multiply-adds per epoch", count),
    "formula_work": ("by formula", count),
}


def _scaled(value: float, units: list[tuple[float, str]]) -> str:
    if isnan(value):
        return "-"
    scale, unit = next((each for each in units if value >= 0.9995 * each[0]), units[-1])
    return f"{value / scale:.3g} {unit}"
