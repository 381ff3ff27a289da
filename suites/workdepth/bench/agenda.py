"""Turn a sweep into the cases to measure, each with its entrants."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from fnmatch import fnmatchcase
from itertools import chain, product
from math import gcd, prod
from typing import Any

from workdepth import extras, graphs
from workdepth.axes import OPTIONAL
from workdepth.errors import UsageError
from workdepth.implementations.loading import implementations
from workdepth.implementations.registry import Entrant, Implementation

from .catalogue import OPERATIONS
from .enrolment import Enrolment
from .spec import Spec
from .sweep import CORES, Axes, GraphSource, Sweep

USUAL_HEADS = 4
MOST_CASES = 1_000_000


@dataclass(frozen=True)
class Ranks:
    """The processes of a run under mpiexec."""

    count: int
    sharing: int  # the most that run on the same cores

    def spread(self, spec: Spec) -> Spec:
        return replace(spec, parts=self.count, threads=max(1, spec.threads // self.sharing))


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


def draw_up(sweep: Sweep, ranks: Ranks | None = None) -> Agenda:
    known = implementations(sweep.plugins)
    devices = {name: extras.choose_device(name) for part in sweep.parts for name in part["device"]}
    sources, names = _graphs(sweep)
    enrolment = Enrolment(on_ranks=bool(ranks))
    for part in sweep.parts:
        axes = {
            **part,
            "graph": tuple(names[each] for listed in part["graph"] for each in sources[listed]),
            "device": tuple(devices[name][0] for name in part["device"]),
        }
        chosen = _chosen(known, part["impl"])
        lacking = {each for each in chosen if each.missing}
        for spec in _specs(axes):
            enrolment.enter(ranks.spread(spec) if ranks else spec, chosen, lacking, part["impl"])
    notices = [notice for _, notice in devices.values() if notice] + enrolment.notices(known)
    if ranks and ranks.sharing > CORES:
        notices.append(
            f"{ranks.sharing} ranks share {CORES} cores: trust the bytes, not the times."
        )
    if not enrolment.cases:
        raise UsageError("\n".join(["the sweep has no rows.", *notices]))
    place = {name: number for number, name in enumerate(names.values())}
    cases = sorted(
        enrolment.cases.items(), key=lambda c: (place[c[0].graph], c[0].order, c[0].seed)
    )
    by_name = {name: source for source, name in names.items()}
    return Agenda(sweep, dict(cases), by_name, known, notices)


def _graphs(sweep: Sweep) -> tuple[dict[GraphSource, list[GraphSource]], dict[GraphSource, str]]:
    """The graphs that each listed source stands for, and the name of each of those."""
    sources = {
        listed: [replace(listed, source=source) for source in graphs.expand(listed.source)]
        for part in sweep.parts
        for listed in part["graph"]
    }
    return sources, _names([*dict.fromkeys(chain(*sources.values()))])


def footprint(spec: Spec, rows: int, cols: int, nnz: int) -> int:
    """The bytes of one contestant's inputs and output."""
    return OPERATIONS[spec.op].footprint(spec, rows, cols, nnz)


def memory_needed(spec: Spec, size: tuple[int, int, int], entrants: Sequence[Entrant]) -> int:
    """About what a case needs: the inputs and answers, each worker's copy, each entrant's own."""
    pools = len({entrant.implementation.pool for entrant in entrants})
    return int((2.5 + 2 * pools) * footprint(spec, *size)) + 20 * size[2] * len(entrants)


def _specs(axes: Axes) -> Iterator[Spec]:
    crossed = {axis: values for axis, values in axes.items() if axis != "impl"}
    if (count := prod(map(len, crossed.values()))) > MOST_CASES:
        raise UsageError(f"the sweep has {count:,} cases; the limit is {MOST_CASES:,}")
    for values in product(*crossed.values()):
        yield Spec(**problem_axes(dict(zip(crossed, values, strict=True))))


def problem_axes(point: dict[str, Any]) -> dict[str, Any]:
    """Give the axes that an operation lacks their plain values, and settle the heads."""
    lacking = (OPTIONAL.keys() & point.keys()) - set(OPERATIONS[point["op"]].axes)
    point = point | {axis: OPTIONAL[axis] for axis in lacking}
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
