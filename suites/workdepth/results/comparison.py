"""Compare two runs, or two implementations, case by case."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from workdepth.errors import UsageError

from .ranking import labels
from .schema import CASE
from .store import read_run

CONFIDENCE = 0.99
MARGIN = 0.1
_MATCHED = [name for name in CASE if name != "machine"]


@dataclass(frozen=True)
class Side:
    """A run's rows, each with the mean, variance and number of its rounds' log times."""

    rows: pd.DataFrame
    is_one_implementation: bool

    @classmethod
    def read(cls, text: str, within: Path | None = None) -> Self:
        """`DIR`, or `DIR:IMPLEMENTATION`, or with `within` just an implementation."""
        folder, impl = (str(within), text) if within else (text, "")
        if not Path(folder).exists() and ":" in text:
            folder, _, impl = text.rpartition(":")
        run = read_run(folder)
        rows = run.table.assign(label=labels(run.table))
        named = rows[(rows["label"] == impl) | (rows["impl"] == impl)]
        if impl and named.empty:
            known = ", ".join(rows["label"].unique())
            raise UsageError(f"{folder}: has no implementation {impl!r}; it has {known}")
        rounds = run.samples.groupby(["id", "round"])["time_s"].median().map(np.log)
        noise = rounds.groupby("id").agg(variance="var", rounds="size")
        return cls((named if impl else rows).join(noise, on="id"), bool(impl))


def compare(a: Side, b: Side, margin: float = MARGIN) -> pd.DataFrame:
    """One row for each case in both, with b's `speedup` over a and a `verdict` on b.

    b is `faster` or `slower` only where Welch's t-test on the rounds' log medians puts the ratio
    beyond `margin` with 99% confidence. The margin stands for what differs between two runs but
    not within one, such as where memory happened to lie. Otherwise it is `within noise`. A row
    that is correct on one side only is `broken` or `mended`.
    """
    by_case_alone = a.is_one_implementation or b.is_one_implementation
    key = _MATCHED if by_case_alone else [*_MATCHED, "label"]
    both = a.rows.merge(b.rows, on=key, suffixes=("_a", "_b"))
    was_ok, is_ok = both["status_a"] == "ok", both["status_b"] == "ok"
    is_declined = both[["status_a", "status_b"]].eq("unsupported").any(axis="columns")
    # Two implementations may differ in what they cover; two runs of one should not.
    both = both[(was_ok | is_ok) & ~(is_declined & by_case_alone)]
    if both.empty:
        raise UsageError("the two have no measured case in common")
    speedup = both["time_s_a"] / both["time_s_b"]
    errors = [both[f"variance_{side}"] / both[f"rounds_{side}"] + 1e-12 for side in "ab"]
    freedom = sum(errors) ** 2 / sum(
        e**2 / (both[f"rounds_{s}"] - 1) for e, s in zip(errors, "ab", strict=True)
    )
    # Rows whose samples are gone, as in a table passed on alone, have only the margin.
    doubt = np.nan_to_num(stdtrit(freedom, CONFIDENCE) * np.sqrt(errors[0] + errors[1]))
    is_clear = np.abs(np.log(speedup)) - doubt > np.log1p(margin)
    verdict = np.select(
        [both["status_b"] != "ok", both["status_a"] != "ok", is_clear & (speedup > 1), is_clear],
        ["broken", "mended", "faster", "slower"],
        "within noise",
    )
    label = both["label_a"] + " to " + both["label_b"] if by_case_alone else both["label"]
    shown = both[[*_MATCHED, "id_a", "id_b", "time_s_a", "time_s_b"]]
    return shown.assign(label=label, speedup=speedup, verdict=verdict)
