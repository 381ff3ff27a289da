"""Split rows into panels, so that unlike cases are never joined, and say what each one holds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from workdepth.results import ranking
from workdepth.results.schema import CASE

from . import words

HARDWARE = ["machine", "device", "threads"]
# Values that go without saying.
_USUAL = {
    "seed": 0,
    "heads": 1,
    "layers": 1,
    "parts": 1,
    "weighted": True,
    "phase": "forward",
    "order": "given",
}


@dataclass(frozen=True)
class Panel:
    title: str
    rows: pd.DataFrame


def case_but(*free: str) -> list[str]:
    return [axis for axis in CASE if axis not in free]


def split(rows: pd.DataFrame, by: Sequence[str], most: int = 15) -> tuple[list[Panel], str]:
    """A panel for each value of `by`, and a note of what they share and of what is left out."""
    group = rows.groupby(list(by), sort=False).ngroup()
    heads = rows.assign(group=group, held=group.map(group.value_counts())).drop_duplicates("group")
    if rows["weighted"].nunique() > 1 and "weighted" not in ranking.varying(rows):
        by = [axis for axis in by if axis != "weighted"]  # it only follows the operation
    shown = _fullest(heads, most)
    titled = [axis for axis in by if axis == "op" or heads[axis].nunique() > 1]
    panels = [
        Panel(_unusual(head, titled), rows[group == head["group"]])
        for head in shown.to_dict("records")
    ]
    common = _unusual(heads.iloc[0].to_dict(), [axis for axis in by if axis not in titled])
    note = f"All: {common}." if common else ""
    if len(shown) < len(heads):
        note += f" The {len(shown)} fullest of {len(heads):,} panels are shown."
    return panels, note


def _unusual(head: Mapping[Any, Any], axes: Sequence[str]) -> str:
    return words.case(head, [axis for axis in axes if head[axis] != _USUAL.get(axis)])


def _fullest(heads: pd.DataFrame, most: int) -> pd.DataFrame:
    """The operations take turns, so that each is shown, and each offers its largest panels."""
    heads = heads.sort_values(["held", "nnz"], ascending=False)
    turn = heads.groupby("op").cumcount().to_numpy()
    shown = heads.iloc[turn.argsort(kind="stable")[:most]].sort_values("group")
    return shown.iloc[pd.factorize(shown["op"])[0].argsort(kind="stable")]
