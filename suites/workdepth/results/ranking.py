"""Who is fastest. Only correct rows count, and only those at the case's own precision."""

import numpy as np
import pandas as pd

from .schema import CASE
from .store import Run

CLOSE = 1.5
# The implementations of these compute different things. Their metrics tell them apart, not time.
UNRANKED = {
    "partition": ("replication", "balance", "bytes_per_layer"),
    "epoch": ("epoch_work", "formula_work"),
}


def geometric_mean(ratios: "pd.Series[float]") -> float:
    return float(np.exp(np.log(ratios).mean()))


def prediction_error(rows: pd.DataFrame, column: str) -> tuple[float, float]:
    """The median of |predicted - measured| / measured, and the share within a factor of CLOSE."""
    ratios = (rows[column] / rows["time_s"]).dropna()
    return float((ratios - 1).abs().median()), float(ratios.between(1 / CLOSE, CLOSE).mean())


def labels(table: pd.DataFrame) -> "pd.Series[str]":
    """Each row's implementation, with its parameters where it has any."""
    return table["impl"].where(table["config"] == "default", table["impl"] + " " + table["config"])


def precision_marks(table: pd.DataFrame) -> "pd.Series[str]":
    return (" (" + table["precision"] + ")").where(table["precision"] != table["dtype"], "")


def varying(table: pd.DataFrame) -> list[str]:
    """The columns of the case that take more than one value for one operation."""
    axes = [name for name in CASE if name != "op" and name in table]
    counts = table.groupby("op")[axes].nunique().max()
    return [name for name in axes if counts[name] > 1]


def naming(table: pd.DataFrame) -> list[str]:
    """The columns that name a case in a table for people."""
    return list(dict.fromkeys(["op", "graph", "width", *varying(table)]))


def contenders(table: pd.DataFrame) -> pd.DataFrame:
    fair = table[(table["status"] == "ok") & (table["precision"] == table["dtype"])]
    fair = fair[~fair["op"].isin(UNRANKED)]
    return fair.assign(label=labels(fair)).sort_values("time_s", kind="stable")


def against_peers(table: pd.DataFrame) -> pd.DataFrame:
    """Every correct row but the peers', with its case's fastest `peer` and the `speedup`."""
    ranked = contenders(table)
    best = ranked[ranked["role"] == "peer"].drop_duplicates(list(CASE))
    peers = best[list(CASE)].assign(peer=best["label"], peer_time_s=best["time_s"])
    correct = table[(table["status"] == "ok") & (table["role"] != "peer")]
    rows = correct.assign(label=labels(correct)).merge(peers, on=list(CASE))
    return rows.assign(speedup=rows["peer_time_s"] / rows["time_s"])


def winners(table: pd.DataFrame) -> pd.DataFrame:
    """Each case's fastest row, with the `runner_up` and the `lead` over it as a ratio of times.

    Our schedules are not each other's runners-up: the default choice is one of them again.
    """
    ranked = contenders(table)
    ranked = ranked.assign(family=ranked["label"].where(ranked["role"] != "ours", "workdepth"))
    ranked = ranked.drop_duplicates([*CASE, "family"]).drop(columns="family")
    place = ranked.groupby(list(CASE)).cumcount()
    second = ranked[place == 1]
    others = second[list(CASE)].assign(runner_up=second["label"], runner_up_s=second["time_s"])
    first = ranked[place == 0].sort_index().merge(others, on=list(CASE), how="left")
    return first.assign(lead=first["runner_up_s"] / first["time_s"])


def summary(table: pd.DataFrame) -> pd.DataFrame:
    """The speed-up of our default and of each plug-in over the fastest peer, across cases."""
    rows = against_peers(table)
    rows["label"] += precision_marks(rows)
    rows = rows[(rows["role"] == "plugin") | (rows["label"] == "workdepth")]
    groups = rows.groupby(["device", "op", "label"], sort=False)["speedup"]
    return groups.agg(cases="size", speedup=geometric_mean, worst="min", best="max").reset_index()


def outcomes(run: Run) -> dict[str, pd.DataFrame]:
    """The correct rows of each unranked operation in the run, with its metrics and a `label`."""
    found = {}
    for op, metrics in UNRANKED.items():
        rows = run.with_metrics(*metrics)
        if len(rows := rows[(rows["op"] == op) & (rows["status"] == "ok")]):
            found[op] = rows.assign(label=labels(rows)).sort_values([*CASE, "impl", metrics[-1]])
    return found
