"""The short answers that commands end with."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path

import pandas as pd

from workdepth import graphs
from workdepth.bench.agenda import Agenda, footprint, memory_needed
from workdepth.bench.sweep import GraphSource
from workdepth.results import ranking
from workdepth.results.store import Run

from .text import METRICS, print_table, say, seconds, size

_MOST_LINES = 30


def print_ranking(table: pd.DataFrame) -> None:
    winners = ranking.winners(table)
    case = ranking.naming(table)
    lines = [
        [*(row[name] for name in case), row["label"], seconds(row["time_s"]), _lead(row)]
        for _, row in winners.head(_MOST_LINES).iterrows()
    ]
    title = "The fastest correct kernel" + _first_of(len(winners), "cases")
    print_table(title, [*case, "kernel", "time", "lead"], lines)
    print_speedups(table)
    failed = table[table["status"] != "ok"].groupby(["impl", "status"], sort=False)["reason"]
    lines = [[*key, len(reasons), reasons.iloc[0]] for key, reasons in failed]
    print_table("Not timed", ["kernel", "status", "rows", "first reason"], lines)


def print_outcomes(run: Run) -> None:
    """What each partitioner and sampler achieved."""
    for op, rows in ranking.outcomes(run).items():
        case = ranking.naming(rows)
        shown = {name: METRICS[name] for name in ranking.UNRANKED[op]} | {
            "time_s": ("time", seconds)
        }
        lines = [
            [*row[[*case, "label"]], *(write(row[name]) for name, (_, write) in shown.items())]
            for _, row in rows.head(_MOST_LINES).iterrows()
        ]
        header = [*case, "method", *(heading for heading, _ in shown.values())]
        print_table("What each method achieves" + _first_of(len(rows), "rows"), header, lines)


def print_speedups(table: pd.DataFrame) -> None:
    lines = [
        [row.device, row.op, row.label, row.cases, f"{row.speedup:.2f}x", f"{row.worst:.2f}x"]
        for row in ranking.summary(table).itertuples()
    ]
    header = ["device", "op", "kernel", "cases", "geometric mean", "worst"]
    print_table("Speed-up over each case's fastest peer", header, lines)


def print_agenda(agenda: Agenda) -> None:
    """The cases of a dry run. A file is read for its size; nothing is generated or downloaded."""
    sizes = {name: _size(source) for name, source in agenda.graphs.items()}
    axes = pd.DataFrame(map(asdict, agenda.cases))
    shown = list(
        dict.fromkeys(["device", "op", "graph", "width", *axes.columns[axes.nunique() > 1]])
    )
    lines = []
    for spec, entrants in agenda.cases.items():
        memory = ["?"] * 3
        if known := sizes[spec.graph]:
            memory = [
                f"{known[2]:,}",
                size(footprint(spec, *known)),
                size(memory_needed(spec, known, entrants)),
            ]
        lines.append([*(getattr(spec, name) for name in shown), len(entrants), *memory])
    print_table("Cases", [*shown, "rows", "entries", "operands", "memory needed"], lines)
    names = dict.fromkeys(
        e.implementation.name for entrants in agenda.cases.values() for e in entrants
    )
    say(f"{len(lines)} cases, {sum(map(len, agenda.cases.values()))} rows: {', '.join(names)}")
    for notice in agenda.notices:
        say(notice)


def print_comparison(compared: pd.DataFrame) -> None:
    case = [*ranking.naming(compared), "label"]
    is_notable = (compared["verdict"] != "within noise") | (len(compared) <= _MOST_LINES)
    lines = [
        [
            *(row[name] for name in case),
            seconds(row["time_s_a"]),
            seconds(row["time_s_b"]),
            f"{row['speedup']:.2f}x",
            row["verdict"],
        ]
        for _, row in compared[is_notable].sort_values("speedup").iterrows()
    ]
    print_table("B against A", [*case[:-1], "kernel", "A", "B", "speed-up", "B is"], lines)
    say(", ".join(f"{count} {verdict}" for verdict, count in Counter(compared["verdict"]).items()))
    if len(ratios := compared["speedup"].dropna()):
        mean, worst = ranking.geometric_mean(ratios), ratios.min()
        say(f"Speed-up of B over A: geometric mean {mean:.3f}x, worst case {worst:.3f}x")


def _size(graph: GraphSource) -> tuple[int, int, int] | None:
    if not Path(graph.source).exists():
        return graphs.expected_size(graph.source)
    try:
        matrix = graphs.read_graph(graph.source, graph.options).matrix
    except graphs.GraphError as error:
        say(str(error), stderr=True)
        return None
    return (*matrix.shape, matrix.nnz)


def _first_of(lines: int, noun: str) -> str:
    return f" (the first {_MOST_LINES} of {lines} {noun})" if lines > _MOST_LINES else ""


def _lead(row: "pd.Series[str]") -> str:
    return "" if pd.isna(row["lead"]) else f"{row['lead']:.2f}x over {row['runner_up']}"
