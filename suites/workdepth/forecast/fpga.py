"""The tracking network's budget on an FPGA: a count, not a synthesis. See docs/tracking.md."""

import tomllib
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from workdepth.errors import UsageError
from workdepth.graphs.graph import Matrix
from workdepth.workloads.tracking.network import FEATURES, ITERATION, LAYERS, NETWORKS
from workdepth.workloads.tracking.operation import events_of

_STUDY = tomllib.loads(Path(__file__).with_name("fpga.toml").read_text(encoding="utf-8"))
CHIPS: dict[str, dict[str, Any]] = _STUDY["chips"]
FORMS, DESIGNS, PUBLISHED_REUSE = ("dense", "sparse"), ("pipelined", "dataflow"), (1, 7, 21)
CAVEATS = (
    "This is a count, not a synthesis. It does not predict LUTs, which ran out first in the study:"
    " 4 x 4 at reuse 21 fits the Kintex's DSPs and needs twice its LUTs.",
    "Only the two w-weighted incidence products are given multipliers, an assumption chosen because"
    " it matches. Reuse is taken to have its full effect, which in the study it did not.",
    "Depth allows one operation a cycle, and is over twice the cycles that the study gives.",
)


class Event(NamedTuple):
    hits: int
    segments: int
    degree: int  # the most segments into one hit, or out of one


class Step(NamedTuple):
    """Products side by side, then a tree of additions over `terms`, then perhaps an activation."""

    multiplications: int
    terms: int
    activated: bool = False

    def dsps(self, reuse: int) -> int:
        return -(-self.multiplications // reuse)

    def cycles(self, reuse: int) -> int:
        return min(reuse, self.multiplications) + (self.terms - 1).bit_length() + self.activated


@dataclass(frozen=True)
class Budget:
    form: str
    design: str
    reuse: int
    multiplications: int
    dsps: int
    interval_cycles: int  # from one event's start to the next one's
    depth_cycles: int


def largest_event(matrix: Matrix) -> Event:
    """A chip takes one event at a time, so a batch's largest decides the budget."""
    if matrix.shape[0] != matrix.shape[1] or not matrix.nnz:
        got = "{} x {} with {} entries".format(*matrix.shape, matrix.nnz)
        raise UsageError(f"tracking needs a square matrix of hits with some segments, not {got}")
    event, (targets, sources) = events_of(matrix), matrix.tocoo().coords
    largest = np.bincount(event[targets]).argmax()
    inside = event[targets] == largest
    degree = max(np.bincount(ends[inside]).max() for ends in (targets, sources))
    return Event(int((event == largest).sum()), int(inside.sum()), int(degree))


def _layers(network: str, event: Event) -> list[Step]:
    rows = {"hit": event.hits, "segment": event.segments}
    return [
        Step(rows[per] * inputs * outputs, inputs + 1, activated=True)
        for inputs, outputs, per in (LAYERS[name] for name in NETWORKS[network])
    ]


def _incidence_product(event: Event, form: str) -> Step:
    if form == "dense":
        return Step(FEATURES * event.hits * event.segments, event.segments)
    return Step(FEATURES * event.segments, event.degree)


def _stages(event: Event, form: str) -> list[list[Step]]:
    """Each network in turn, after the step that brings it its neighbours."""
    weighted = _incidence_product(event, form)
    before = {
        "input": [],
        # An unweighted product only selects. In sparse form it is a wire.
        "edge": [Step(0, event.hits if form == "dense" else 1)],
        "node": [weighted._replace(multiplications=2 * weighted.multiplications)],
    }
    return [before[network] + _layers(network, event) for network in ITERATION]


def budget(event: Event, form: str, design: str, reuse: int) -> Budget:
    """A pipeline takes an event whenever its DSPs are free. A dataflow stage holds one at a time,
    and spends a cycle handing it on.
    """
    stages = _stages(event, form)
    steps = [step for stage in stages for step in stage]
    is_dataflow = design == "dataflow"
    cycles = [sum(step.cycles(reuse) for step in stage) + is_dataflow for stage in stages]
    busiest = min(reuse, max(step.multiplications for step in steps))
    return Budget(
        form,
        design,
        reuse,
        sum(step.multiplications for step in steps),
        sum(step.dsps(reuse) for step in steps),
        max(cycles) if is_dataflow else busiest,
        sum(cycles),
    )


def least_reuse(event: Event, form: str, dsps: int) -> Budget:
    """The pipelined design at the least reuse factor that needs no more than `dsps`."""
    factors = range(1, budget(event, form, "pipelined", 1).multiplications + 1)
    at = bisect_left(factors, True, key=lambda r: budget(event, form, "pipelined", r).dsps <= dsps)
    return budget(event, form, "pipelined", factors[at])


def published(event: Event) -> list[dict[str, int]]:
    """The study's estimates for an event of this size, if it has any, beside the ideal figures."""
    rows = []
    for study in _STUDY["published"]:
        if (study["hits"], study["segments"]) == event[:2]:
            for at, reuse in enumerate(study["reuse"]):
                ideal = budget(event, "dense", "pipelined", reuse)
                rows.append(
                    {name: study[name][at] for name in ("reuse", "dsps", "luts", "cycles")}
                    | {"ideal_dsps": ideal.dsps, "ideal_cycles": ideal.depth_cycles}
                )
    return rows


def report(event: Event, chip: str | None, reuse: Sequence[int]) -> dict[str, Any]:
    """All of the above. With no chip, both; with no reuse factor, the study's three."""
    if chip not in (None, *CHIPS):
        raise UsageError(f"fpga: expected {' or '.join(CHIPS)}, got {chip!r}")
    if min(reuse, default=1) < 1:
        raise UsageError(f"reuse: expected 1 or more, got {min(reuse)}")
    chips = {name: each for name, each in CHIPS.items() if chip in (None, name)}
    budgets = [
        budget(event, form, design, factor)
        for form in FORMS
        for design in DESIGNS
        for factor in reuse or PUBLISHED_REUSE
    ]
    return {
        "event": event._asdict(),
        "chips": chips,
        "multiplications": {
            f"{network} network": sum(step.multiplications for step in _layers(network, event))
            for network in NETWORKS
        }
        | {
            f"{form} incidence product": _incidence_product(event, form).multiplications
            for form in FORMS
        },
        "budgets": [
            asdict(each) | {"enough_dsps": {key: each.dsps <= chips[key]["dsps"] for key in chips}}
            for each in budgets
        ],
        "least_reuse": [
            {"chip": name} | asdict(least_reuse(event, form, each["dsps"]))
            for form in FORMS
            for name, each in chips.items()
        ],
        "published": published(event),
        "caveats": CAVEATS,
    }
