"""What `predict` shows for the tracking network: its time on a machine, and its FPGA budget."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from workdepth.display.text import print_table, say, seconds
from workdepth.errors import UsageError
from workdepth.forecast import fpga, profiles
from workdepth.workloads.tracking import costs

from . import subject

_HEADINGS = {
    "dsps": "DSPs",
    "ideal_dsps": "ideal DSPs",
    "luts": "LUTs",
    "ideal_cycles": "ideal cycles",
    "interval_cycles": "interval",
    "depth_cycles": "depth",
}


def show(options: subject.Options) -> None:
    if options["dtype"] != "float32":
        raise UsageError(f"dtype: tracking is predicted in float32, not {options['dtype']}")
    machine = profiles.find_profile(options["profile"], options["device"])
    if (matrix := subject.matrix(options)) is None:
        graph = subject.structure(options)
        event = whole = fpga.Event(graph.rows, graph.nnz, max(1, graph.max_degree))
    else:
        event = fpga.largest_event(matrix)
        whole = event._replace(hits=matrix.shape[0], segments=matrix.nnz)
    report = fpga.report(event, options["fpga"], options["reuse"] or ())
    time = costs.predict(whole.hits, whole.segments, 2 * whole.degree, machine)
    if options["as_json"]:
        about = {"machine": machine.name, "profile": machine.source}
        print(json.dumps(report | {"time": about | asdict(time)}, indent=1))
        return
    say(
        f"tracking, {whole.hits:,} hits and {whole.segments:,} segments:"
        f" {seconds(time.predicted_s)}, bound by {time.bound_by}. {subject.provenance(machine)}\n"
    )
    _show_budget(report, "the event" if event == whole else "the largest event")


def _show_budget(report: dict[str, Any], which: str) -> None:
    event, chips, counts = report["event"], report["chips"], report["multiplications"]
    title = f"Multiplications for {which}: {event['hits']:,} hits, {event['segments']:,} segments"
    _table(title, [counts], *counts)
    room = {name: f"of {name}'s {chip['dsps']:,}" for name, chip in chips.items()}
    shares = [
        each | {room[name]: f"{each['dsps'] / chip['dsps']:,.0%}" for name, chip in chips.items()}
        for each in report["budgets"]
    ]
    cycles = "interval_cycles", "depth_cycles"
    _table(
        "Ideal budget; the initiation interval and the depth are in cycles",
        shares,
        *("form", "design", "reuse", "multiplications", "dsps", *room.values(), *cycles),
    )
    _table(
        "The least reuse factor with enough DSPs, pipelined",
        report["least_reuse"],
        *("form", "chip", "reuse", "dsps", *cycles),
    )
    _table(
        "Published HLS estimates (dense, pipelined, xcku115) beside the ideal",
        report["published"],
        *("reuse", "dsps", "ideal_dsps", "cycles", "ideal_cycles", "luts"),
    )
    say("\n".join(report["caveats"]))


def _table(title: str, rows: Sequence[dict[str, Any]], *columns: str) -> None:
    cells = ([row[column] for column in columns] for row in rows)
    lines = ([f"{cell:,}" if isinstance(cell, int) else cell for cell in line] for line in cells)
    print_table(title, [_HEADINGS.get(column, column) for column in columns], lines)
