"""The part of `predict` that is about many devices."""

import json
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

from .options import option

if TYPE_CHECKING:
    from workdepth_kernels.cost.profile import Profile
    from workdepth_kernels.cost.structure import Structure
    from workdepth_kernels.problem import Problem

LATENCY_S, LINK_BANDWIDTH = 2e-6, 25e9  # round figures for a 200 Gbit/s network

Devices = Annotated[int | None, option("Model SpMM on this many devices, up to 1,024.")]
Latency = Annotated[float, option("With --devices: seconds a message.", show_default=True)]
LinkBandwidth = Annotated[
    float, option("With --devices: bytes a second into each.", show_default=True)
]


def print_cluster(
    problem: "Problem",
    structure: "Structure",
    profile: "Profile",
    devices: int,
    latency: float,
    link_bandwidth: float,
    as_json: bool,
) -> None:
    from workdepth.display.text import print_table, say, seconds, size
    from workdepth.forecast.cluster import Cluster, forecast

    from .subject import provenance

    cluster = Cluster(devices, latency, link_bandwidth)
    forecasts = forecast(problem, structure, profile, cluster)
    label = "a latency and bandwidth model, not a measurement"
    if as_json:
        about = {"model": label, "machine": profile.name, "profile": profile.source}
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
        f"{problem.op}, width {problem.width}: {structure.rows:,} rows,"
        f" {structure.nnz:,} entries, {devices:,} devices",
        ["division", "time", "bound by", "compute", "network", "overlapped", "sent", "memory each"],
        lines,
    )
    say(f"This is {label}: {seconds(latency)} a message, {size(link_bandwidth)}/s a device.")
    say(provenance(profile))
