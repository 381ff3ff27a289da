"""Names, cases and quantities as short plain text."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from workdepth.display import text
from workdepth.results import ranking

_PHRASES = {
    "threads": "{} threads",
    "seed": "seed {}",
    "width": "width {}",
    "heads": "{} heads",
    "layers": "{} layers",
    "parts": "{} parts",
    "order": "{} order",
    "cache": "{} cache",
}


def seconds(value: float) -> str:
    return text.seconds(value).replace("us", "µs")


def times(ratio: float) -> str:
    return format(ratio, ",.0f" if ratio >= 100 else ".3g") + "\N{MULTIPLICATION SIGN}"


def plural(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def short_names(names: Iterable[str], most: int = 36) -> dict[str, str]:
    """Each name, without its middle if it is long, and numbered if it then looks like another."""
    short, seen = {}, Counter[str]()
    for name in dict.fromkeys(names):
        cut = name if len(name) <= most else f"{name[: most // 2 - 2]}…{name[2 - most // 2 :]}"
        seen[cut] += 1
        short[name] = cut if seen[cut] == 1 else f"{cut} #{seen[cut]}"
    return short


def _phrase(axis: str, value: Any) -> str:
    if axis == "weighted":
        return "weighted" if value else "unweighted"
    said = _PHRASES.get(axis, "{}").format(value)
    return said.removesuffix("s") if value == 1 else said


def case(row: Mapping[Any, Any], axes: Iterable[str]) -> str:
    """A dressed row's values along `axes`."""
    return ", ".join(_phrase(axis, row["graph_name" if axis == "graph" else axis]) for axis in axes)


def pooled(rows: pd.DataFrame, axes: Iterable[str]) -> str:
    """A sentence that owns up to the axes along which unlike rows share a panel."""
    differing = ["op"] * (rows["op"].nunique() > 1) + ranking.varying(rows)
    mixed = [f"{axis} ({rows[axis].nunique()})" for axis in axes if axis in differing]
    return f"Pooled over {', '.join(mixed)}." if mixed else ""
