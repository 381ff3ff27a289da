"""What `predict` shows for a kernel: a line for each schedule."""

import json

from workdepth.bench.agenda import problem_axes
from workdepth.display.text import print_table, say, seconds, size
from workdepth.errors import UsageError
from workdepth.forecast import profiles, schedules
from workdepth_kernels.problem import SCHEDULES, Problem
from workdepth_kernels.structures import INDEX_LIMIT

from .cluster import print_cluster
from .subject import Options, provenance, structure


def show(options: Options) -> None:
    op, width = options["op"], options["width"]
    if op not in SCHEDULES:
        known = ", ".join([*SCHEDULES, "tracking"])
        raise UsageError(f"op: {op} is predicted only in a run; here {known} are")
    point = problem_axes({name: options[name] for name in Problem._fields})
    machine = profiles.find_profile(options["profile"], options["device"])
    graph = structure(options)
    if options["devices"] is not None:
        link = (options[name] for name in ("devices", "latency", "link_bandwidth", "as_json"))
        print_cluster(Problem(**point), graph, machine, *link)
        return
    forecasts = schedules.forecast(Problem(**point), graph, machine)
    if options["as_json"]:
        about = {"machine": machine.name, "profile": machine.source, "max_degree": graph.max_degree}
        print(json.dumps([about | point | each for each in forecasts], indent=1))
        return
    lines = [
        [
            each["schedule"] + " (default)" * each["is_default"],
            *(seconds(each["predicted_s"]), each["bound_by"], seconds(each["brent_s"])),
            *(f"{each['work']:.3g}", f"{each['depth']:,}", size(each["bytes"])),
            size(each["memory_bytes"]) + " (does not fit)" * (not each["fits"]),
        ]
        for each in forecasts
    ]
    title = f"{op}, width {width}: {graph.rows:,} rows, {graph.nnz:,} entries"
    print_table(
        title,
        ["schedule", "time", "bound by", "Brent", "work", "depth", "traffic", "memory"],
        lines,
    )
    say(provenance(machine))
    if graph.nnz > INDEX_LIMIT:
        say("The kernels take at most 2**31 - 1 entries at once: this graph would run in parts.")
