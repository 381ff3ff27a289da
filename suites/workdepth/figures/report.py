"""`report.html`: one page that needs no other file, with the answer first."""

from base64 import b64encode
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, StrictUndefined

from workdepth.display.text import METRICS, size
from workdepth.results import ranking
from workdepth.results.store import Run

from . import words

# The columns that hold measurements, with their headings and how they are written.
_QUANTITIES: dict[str, tuple[str, Callable[[Any], str]]] = {
    "time_s": ("time", words.seconds),
    "spread": ("quartile spread", "{:.1%}".format),
    "predicted_s": ("predicted", words.seconds),
    "lower_bound_s": ("lower bound", words.seconds),
    "gflop_per_s": ("GFLOP/s", "{:,.2f}".format),
    "gb_per_s": ("GB/s", "{:,.2f}".format),
    "lead": ("lead", words.times),
    "over_bound": ("time over lower bound", words.times),
    "speedup": ("geometric mean", words.times),
    "worst": ("worst", words.times),
    "best": ("best", words.times),
    "label": ("method", str),
    **METRICS,
}
_NO_CONTEST = "These methods compute different things, so none is ranked by time."


@dataclass(frozen=True)
class Table:
    headings: list[tuple[str, bool]]  # with whether the column holds numbers
    lines: list[tuple[tuple[str, float | None], ...]]  # each cell's text and its key for sorting


def write(run: Run, pictures: Mapping[str, Path], path: Path) -> Path:
    """`pictures` are PNG files, by their titles."""
    table = run.table.assign(kernel=ranking.labels(run.table))
    case = ranking.naming(table)
    is_ok = table["status"] == "ok"
    spread = (table["time_q3_s"] - table["time_q1_s"]) / table["time_s"]
    winners = ranking.winners(table)
    winners = winners.assign(
        bound_by=winners["bound_by"].replace("", "no cost stated"),
        over_bound=winners["time_s"] / winners["lower_bound_s"].where(lambda bound: bound > 0),
    )
    speedups = ranking.summary(table).rename(columns={"label": "kernel"})
    outcomes = [
        _tabulate(rows, *ranking.naming(rows), "label", *ranking.UNRANKED[op], "time_s")
        for op, rows in ranking.outcomes(run).items()
    ]
    answer = "kernel time_s lead runner_up bound_by over_bound"
    measured = (
        "kernel precision time_s spread predicted_s bound_by lower_bound_s gflop_per_s gb_per_s"
    )

    source = files(__package__).joinpath("report.html").read_text(encoding="utf-8")
    pages = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    pages.filters.update(plural=words.plural, size=size, seconds=words.seconds)
    page = pages.from_string(source).render(
        run=run,
        headline=_NO_CONTEST if outcomes and winners.empty else _headline(winners),
        outcomes=outcomes,
        winners=_tabulate(winners, *case, *answer.split()),
        speedups=_tabulate(speedups, "device", "op", "kernel", "cases", "speedup", "worst", "best"),
        pictures={title: b64encode(png.read_bytes()).decode() for title, png in pictures.items()},
        timed=_tabulate(table.assign(spread=spread)[is_ok], *case, *measured.split()),
        failures=_tabulate(table[~is_ok], *case, "kernel", "status", "reason"),
        statuses=table.loc[~is_ok, "status"].value_counts(),
    )
    path.write_text(page, encoding="utf-8")
    return path


def _headline(winners: pd.DataFrame) -> str:
    if winners.empty:
        return "No kernel gave a correct result at its case's precision."
    family = winners["kernel"].where(winners["role"] != "ours", "workdepth, at its best schedule,")
    name = family.value_counts().index[0]
    won = winners[family == name]
    text = f"{name} is the fastest correct kernel in {len(won):,} of"
    text += f" {words.plural(len(winners), 'case')}"
    if len(leads := won["lead"].dropna()):
        lead = words.times(ranking.geometric_mean(leads))
        text += f", where it leads the runner-up by {lead}" + " (geometric mean)" * (len(leads) > 1)
    bounds = won.loc[won["predicted_s"].notna(), "bound_by"].value_counts()
    terms = ", ".join(f"{term} ({words.plural(number, 'case')})" for term, number in bounds.items())
    return f"{text}." + f" By the model, it is bound by {terms}." * bool(terms)


def _tabulate(rows: pd.DataFrame, *columns: str) -> Table:
    headings, cells = [], []
    for name in columns:
        heading, say = _QUANTITIES.get(name, (name.replace("_", " "), str))
        is_number = rows[name].dtype.kind in "if"
        headings.append((heading, is_number))
        cells.append(
            [
                ("", None) if pd.isna(value) else (say(value), value if is_number else None)
                for value in rows[name]
            ]
        )
    return Table(headings, list(zip(*cells, strict=True)))
