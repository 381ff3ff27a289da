"""Turn a sweep into the cases to measure, each with its entrants."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from fnmatch import fnmatchcase
from itertools import product
from math import gcd, prod
from typing import Any

from workdepth import extras, graphs
from workdepth.errors import UsageError
from workdepth.implementations.loading import implementations
from workdepth.implementations.registry import PLAIN, Entrant, Implementation

from .operations import OPERATIONS
from .spec import Spec
from .sweep import Axes, GraphSource, Sweep

USUAL_HEADS = 4
MOST_CASES = 1_000_000


@dataclass(frozen=True)
class Agenda:
    sweep: Sweep
    cases: dict[Spec, list[Entrant]]  # those of one graph and order lie together
    graphs: dict[str, GraphSource]  # by their name in the table
    implementations: list[Implementation]  # all that are known, entered or not
    notices: list[str]

    def shard(self, text: str | None) -> "Agenda":
        """Every Nth case, whole, so that its entrants still meet on one machine."""
        match = re.fullmatch(r"(\d+)/([1-9]\d*)", text or "1/1")
        if not match or int(match[1]) > int(match[2]):
            raise UsageError(f"shard: expected I/N with I from 1 to N, got {text!r}")
        index, count = int(match[1]), int(match[2])
        return replace(self, cases=dict([*self.cases.items()][(index - 1) % count :: count]))


def draw_up(sweep: Sweep) -> Agenda:
    known, notices = implementations(sweep.plugins), []
    devices = {}
    for wanted in {device for part in sweep.parts for device in part["device"]}:
        devices[wanted], notice = extras.choose_device(wanted)
        notices += [notice] if notice else []
    expanded = {
        listed: [replace(listed, source=source) for source in graphs.expand(listed.source)]
        for part in sweep.parts
        for listed in part["graph"]
    }
    names = _names([*dict.fromkeys(each for sources in expanded.values() for each in sources)])
    cases: dict[Spec, list[Entrant]] = defaultdict(list)
    absent: dict[str, set[str]] = defaultdict(set)
    uncovered = []
    for part in sweep.parts:
        chosen = _chosen(known, part["impl"])
        lacking = {each for each in chosen if each.missing}
        graph_names = tuple(names[each] for listed in part["graph"] for each in expanded[listed])
        axes = {**part, "graph": graph_names, "device": tuple(map(devices.get, part["device"]))}
        for spec in _specs(axes):
            for each in chosen:
                is_asked_for = each.role == "plugin" or each.name in part["impl"]
                fits = (each.op, each.device) == (spec.op, spec.device)
                if not fits or (each.refusal(spec) and not is_asked_for):
                    continue
                if each in lacking:
                    absent[each.extra or " ".join(each.missing)].add(each.name)
                elif all(entrant.implementation is not each for entrant in cases[spec]):
                    cases[spec] += each.entrants
            if spec not in cases:
                odd = (
                    f"{axis} {getattr(spec, axis)}"
                    for axis in PLAIN
                    if getattr(spec, axis) not in PLAIN[axis]
                )
                uncovered.append(", ".join([f"{spec.op} on {spec.device}", *odd]))
    for extra, missed in absent.items():
        notices.append(f"Not installed: {', '.join(sorted(missed))}. {extras.install_line(extra)}")
    entered = {entrant.implementation for entrants in cases.values() for entrant in entrants}
    notices += [
        f"Not run: {each.name} is for {each.op} on {each.device}, which this sweep leaves out."
        for each in known
        if each.plugin_file and each not in entered
    ]
    notices += [f"Not run: nothing covers {case}." for case in dict.fromkeys(uncovered)]
    if not cases:
        raise UsageError(" ".join(["the sweep has no rows.", *notices]))
    order = {name: place for place, name in enumerate(names.values())}
    grouped = sorted(
        cases.items(), key=lambda case: (order[case[0].graph], case[0].order, case[0].seed)
    )
    return Agenda(
        sweep, dict(grouped), {name: source for source, name in names.items()}, known, notices
    )


def footprint(spec: Spec, rows: int, cols: int, nnz: int) -> int:
    """The bytes of one contestant's inputs and output."""
    values = sum(map(prod, spec.shapes(rows, cols, nnz).values()))
    return values * spec.problem.item_bytes + 4 * rows + nnz * (4 + max(4, spec.problem.item_bytes))


def memory_needed(spec: Spec, size: tuple[int, int, int], entrants: Sequence[Entrant]) -> int:
    """About what a case needs: the reference, each worker's arrays, and each entrant's own."""
    reference = 12 * prod(spec.shapes(*size)["out"])
    pools = len({entrant.implementation.pool for entrant in entrants})
    return reference + (1 + 2 * pools) * footprint(spec, *size) + 20 * size[2] * len(entrants)


def _specs(axes: Axes) -> Iterator[Spec]:
    crossed = {axis: values for axis, values in axes.items() if axis != "impl"}
    if (count := prod(map(len, crossed.values()))) > MOST_CASES:
        raise UsageError(f"the sweep has {count:,} cases; the limit is {MOST_CASES:,}")
    for values in product(*crossed.values()):
        yield Spec(**problem_axes(dict(zip(crossed, values, strict=True))), phase="forward")


def problem_axes(point: dict[str, Any]) -> dict[str, Any]:
    """Give the axes that an operation lacks their plain values, and settle the heads."""
    plain = {"reduce": "sum", "weighted": False, "heads": 1}
    point = point | {axis: plain[axis] for axis in plain.keys() - OPERATIONS[point["op"]].axes}
    point["heads"] = point["heads"] or gcd(point["width"], USUAL_HEADS)
    if point["width"] % point["heads"]:
        raise UsageError(f"heads: {point['heads']} heads do not divide width {point['width']}")
    return point


def _chosen(known: list[Implementation], patterns: Sequence[str]) -> list[Implementation]:
    """Patterns match names, as in `torch-*`, or a role: ours, peers, plugins."""

    def matches(each: Implementation, pattern: str) -> bool:
        return fnmatchcase(each.name, pattern) or pattern in (each.name, each.role, f"{each.role}s")

    for pattern in patterns:
        if not any(matches(each, pattern) for each in known):
            names = ", ".join(dict.fromkeys(each.name for each in known))
            raise UsageError(f"impl: none is named {pattern!r}; known: {names}")
    return [each for each in known if not patterns or any(matches(each, p) for p in patterns)]


def _names(sources: list[GraphSource]) -> dict[GraphSource, str]:
    """Short names where they differ; otherwise with the path, and then with the options."""

    def with_options(each: GraphSource) -> str:
        changed = asdict(each.options).items() - asdict(graphs.ReadOptions()).items()
        return " ".join([each.source, *(f"{key}={value}" for key, value in sorted(changed))])

    names = {each: each.name or graphs.graph_name(each.source) for each in sources}
    uses = Counter(names.values())
    return {each: name if uses[name] == 1 else with_options(each) for each, name in names.items()}
