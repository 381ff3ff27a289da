"""Split rows into panels, so that unlike cases are never joined, and say what each one holds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from workdepth.axes import OPTIONAL
from workdepth.results.schema import CASE, KERNELS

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
# The operations in which these axes always mean something. Others' rows may hold a mere filler.
_MEANT_IN = {"weighted": ("spmm",), "reduce": ("spmm", "segment"), "width": KERNELS}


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
    shown = _fullest(heads, most)
    titled = [axis for axis in by if axis == "op" or heads[axis].nunique() > 1]
    panels = [
        Panel(unusual(head, titled) or words.case(head, titled), rows[group == head["group"]])
        for head in shown.to_dict("records")
    ]
    each_op = heads.drop_duplicates("op").to_dict("records")
    shared = [a for a in by if a not in titled and any(_is_said(head, a) for head in each_op)]
    common = words.case(each_op[0], shared)
    note = f"All: {common}." if common else ""
    if len(shown) < len(heads):
        note += f" The {len(shown)} fullest of {len(heads):,} panels are shown."
    return panels, note


def unusual(row: Mapping[Any, Any], axes: Sequence[str]) -> str:
    """A dressed row's values along `axes`, but for those that go without saying."""
    return words.case(row, [axis for axis in axes if _is_said(row, axis)])


def _is_said(row: Mapping[Any, Any], axis: str) -> bool:
    may_be_filler = axis in _MEANT_IN and row["op"] not in _MEANT_IN[axis]
    return bool(row[axis] != (OPTIONAL[axis] if may_be_filler else _USUAL.get(axis)))


def _fullest(heads: pd.DataFrame, most: int) -> pd.DataFrame:
    """The operations take turns, so that each is shown, and each offers its largest panels."""
    heads = heads.sort_values(["held", "nnz"], ascending=False)
    turn = heads.groupby("op").cumcount().to_numpy()
    shown = heads.iloc[turn.argsort(kind="stable")[:most]].sort_values("group")
    return shown.iloc[pd.factorize(shown["op"])[0].argsort(kind="stable")]
