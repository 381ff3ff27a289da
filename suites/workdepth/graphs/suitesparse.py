"""Select from the SuiteSparse collection: `suitesparse:nnz=1e5..1e6,kind=graph,limit=10`."""

import csv
import math

from workdepth.graphs import catalogue
from workdepth.graphs.options import GraphError
from workdepth.graphs.specs import parse_number, parse_whole, split_settings

SIZE_FIELDS = {"rows": 2, "cols": 3, "nnz": 4}


def select(filters: str) -> list[str]:
    """Return the real matrices that pass every filter, in the collection's order."""
    settings = split_settings(filters, (*SIZE_FIELDS, "kind", "group", "limit"))
    ranges = {i: _range(key, settings[key]) for key, i in SIZE_FIELDS.items() if key in settings}
    kind, group = settings.get("kind", "").lower(), settings.get("group", "").lower()
    limit = parse_whole("limit", settings["limit"]) if "limit" in settings else None
    if limit is not None and limit < 1:
        raise GraphError("limit must be at least 1")

    def passes(row: list[str]) -> bool:
        # Kinds match from the start of a word, or `directed` would match `undirected`.
        return (
            row[5] == "1"  # not complex
            and f" {kind}" in f" {row[-1].lower()}"
            and group in ("", row[0].lower())
            and all(low <= int(row[i]) <= high for i, (low, high) in ranges.items())
        )

    if not (found := [f"suitesparse:{row[0]}/{row[1]}" for row in _index() if passes(row)]):
        raise GraphError("no matrix of the collection passes these filters")
    return found[:limit]


def _index() -> list[list[str]]:
    path = catalogue.fetch(f"{catalogue.SUITESPARSE_URL}/files/ssstats.csv")
    lines = path.read_text(encoding="utf-8").splitlines()[2:]  # after a count and a date
    rows = [row for row in csv.reader(lines) if row]
    if not all(len(row) > 6 and "".join(row[2:6]).isdecimal() for row in rows):
        raise GraphError(f"{path} is not the collection's index")
    return rows


def _range(key: str, text: str) -> tuple[float, float]:
    low, dots, high = text.partition("..")
    if not dots:
        return (exact := parse_number(key, text)), exact
    return parse_number(key, low or "0"), parse_number(key, high) if high else math.inf
