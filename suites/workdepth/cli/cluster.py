"""What `predict` shows for many devices: a line for each way to divide the work."""

import json
from dataclasses import asdict

from workdepth.display.text import print_table, say, seconds, size
from workdepth.forecast import profiles
from workdepth.forecast.cluster import Cluster, forecast
from workdepth_kernels.cost.profile import Profile
from workdepth_kernels.cost.structure import Structure
from workdepth_kernels.problem import Problem

from . import subject

_LABEL = "a latency and bandwidth model, not a measurement"


def show(options: subject.Options) -> None:
    problem = subject.problem(options)
    machine = profiles.find_profile(options["profile"], options["device"])
    asked = (options[name] for name in ("devices", "latency", "link_bandwidth", "as_json"))
    print_cluster(problem, subject.structure(options), machine, *asked)


def print_cluster(
    problem: Problem,
    graph: Structure,
    machine: Profile,
    devices: int,
    latency_s: float,
    bandwidth: float,
    as_json: bool,
) -> None:
    cluster = Cluster(devices, latency_s, bandwidth)
    forecasts = forecast(problem, graph, machine, cluster)
    if as_json:
        about = {"model": _LABEL, "machine": machine.name, "profile": machine.source}
        about |= problem._asdict() | asdict(cluster)
        print(json.dumps([about | asdict(each) for each in forecasts], indent=1))
        return
    lines = [
        [
            *(each.division, seconds(each.predicted_s), each.bound_by),
            *map(seconds, (each.compute_s, each.network_s, each.overlapped_s)),
            size(each.bytes_per_layer),
            size(each.memory_bytes) + " (does not fit)" * (not each.fits),
        ]
        for each in forecasts
    ]
    print_table(
        f"{subject.title(problem, graph)}, {devices:,} devices",
        ["division", "time", "bound by", "compute", "network", "overlapped", "sent", "memory each"],
        lines,
    )
    say(f"This is {_LABEL}: {seconds(latency_s)} a message, {size(bandwidth)}/s a device.")
    say(subject.provenance(machine))
