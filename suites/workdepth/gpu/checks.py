"""What the check and the sanitizers run. Each gives labels, and for each what went wrong."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from workdepth import graphs
from workdepth.bench.agenda import draw_up
from workdepth.bench.awkward import AWKWARD, MEMORY_NEEDED, with_degrees
from workdepth.bench.case import Arrays
from workdepth.bench.catalogue import OPERATIONS
from workdepth.bench.checking import check
from workdepth.bench.entries import Entries
from workdepth.bench.examples import DTYPES, Example, faults, variants
from workdepth.bench.kernels import KERNELS, draw
from workdepth.bench.rigs import get_rig
from workdepth.bench.sweep import load_sweep
from workdepth.bench.trial import Trial, WrongResultError
from workdepth.implementations.registry import Unsupported
from workdepth_kernels import Config, aggregate, prepare
from workdepth_kernels.cuda.device import CudaDevice
from workdepth_kernels.devices import get_device
from workdepth_kernels.dispatch import resolve
from workdepth_kernels.problem import Problem

Findings = Iterator[tuple[str, list[str]]]

WORKLOADS = Path(__file__).with_name("workloads.toml")
# Few launches, for a sanitizer, that still reach every kernel, level of merging and width of load.
SMALL = ("empty_first_middle_and_last_rows", "rows_around_each_chunk_size", "awkward_widths")
EXTENTS = {"all": (tuple(AWKWARD), DTYPES["cuda"]), "small": (SMALL, ("float32", "float16"))}


def awkward_cases(extent: str) -> Findings:
    """Every variant of the forward kernels."""
    device, (labels, dtypes) = CudaDevice(0), EXTENTS[extent]
    trials = {
        label: [(each, dtype) for each in AWKWARD[label]() for dtype in dtypes]
        for label in labels
        if MEMORY_NEEDED.get(label, 0) <= device.profile().memory_bytes
    }
    device.compile(pair for each in trials.values() for trial in each for pair in _kernels(*trial))
    for label, each in trials.items():
        yield label, [fault for example, dtype in each for fault in faults(example, "cuda", dtype)]


def _kernels(example: Example, dtype: str) -> Iterator[tuple[Problem, Config]]:
    graph = prepare(example.a)
    weighted = example.op == "spmm" and (example.edge_values or graph.values is not None)
    heads = example.heads if example.op == "gat" else 1
    problem = Problem(example.op, example.width, dtype, example.reduce, weighted, heads)
    if graph.nnz and dtype in example.dtypes:
        for schedule in variants(example.op):
            yield problem, resolve(graph, problem, schedule, get_device("cuda"))


def workloads(with_torch: bool = True, **overrides: Any) -> Findings:
    """The cases of workloads.toml, judged as a sweep would judge them."""
    agenda = draw_up(load_sweep(WORKLOADS, **overrides))
    for spec, entrants in agenda.cases.items():
        graph = graphs.load_graph(agenda.graphs[spec.graph].source)
        arrays = Arrays(spec, OPERATIONS[spec.op].dataset(spec, graph), get_rig("cuda"))
        for entrant in entrants:
            if "torch" in entrant.implementation.requires and not with_torch:
                continue
            label = f"{entrant.implementation.name}, {spec.op} {spec.reduce}, {spec.dtype}"
            try:
                Trial(entrant, arrays)
            except WrongResultError as error:
                yield label, [str(error)]
            except Unsupported as reason:
                print(f"{label}: skipped, as {reason}")
            else:
                yield label, []


def messages() -> Findings:
    """A custom message, on empty, whole and cut rows of small integers."""
    a, rng, rig = with_degrees([0, 3, 70, 1], 9), np.random.default_rng(0), get_rig("cuda")
    dst, src = (draw(rng, (count, 4), np.dtype("float32"), exact=True) for count in a.shape)
    entries = Entries.of(a)
    sent = entries.values[:, None] * np.maximum(dst[entries.rows], src[entries.columns])
    for reduce in "sum", "max":
        operands = _weighted_larger, rig.upload(dst), rig.upload(src)
        got = rig.download(aggregate(a, *operands, reduce, schedule=Config("cut", 8)))
        expected = KERNELS["segment"].reference(entries, {"values": sent}, reduce)
        fault = check(got, dst.shape, expected, "float32", exact=True).fault
        yield f"messages, {reduce}", [fault] if fault else []


def _weighted_larger(dst: float, src: float, weight: float) -> float:
    return weight * max(dst, src)
