"""What `predict` shows for a kernel: a line for each schedule."""

import json

from workdepth.display.text import print_table, say, seconds, size
from workdepth.forecast import profiles, schedules
from workdepth_kernels.structures import INDEX_LIMIT

from . import subject


def show(options: subject.Options) -> None:
    problem = subject.problem(options)
    machine = profiles.find_profile(options["profile"], options["device"])
    graph = subject.structure(options)
    forecasts = schedules.forecast(problem, graph, machine)
    if options["as_json"]:
        about = {"machine": machine.name, "profile": machine.source, "max_degree": graph.max_degree}
        print(json.dumps([about | problem._asdict() | each for each in forecasts], indent=1))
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
    print_table(
        subject.title(problem, graph),
        ["schedule", "time", "bound by", "Brent", "work", "depth", "traffic", "memory"],
        lines,
    )
    say(subject.provenance(machine))
    if graph.nnz > INDEX_LIMIT:
        say("The kernels take at most 2**31 - 1 entries at once: this graph would run in parts.")
