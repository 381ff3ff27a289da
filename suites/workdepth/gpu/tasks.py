"""What the stages' processes do: `python -m workdepth.gpu.tasks TASK ARGUMENT...`."""

import faulthandler
import shutil
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor

import psutil

from workdepth import graphs
from workdepth.bench.agenda import draw_up
from workdepth.bench.awkward import AWKWARD, MEMORY_NEEDED
from workdepth.bench.examples import DTYPES, Example, faults, variants
from workdepth.bench.rigs import get_rig
from workdepth.bench.sweep import load_sweep
from workdepth_kernels import Config, prepare
from workdepth_kernels.cost.cuda_tiles import propose
from workdepth_kernels.cuda.device import CudaDevice
from workdepth_kernels.devices import get_device
from workdepth_kernels.dispatch import resolve
from workdepth_kernels.problem import Problem

# Few launches, for a sanitizer, that still reach every kernel, level of merging and width of load.
SMALL = ("empty_first_middle_and_last_rows", "rows_around_each_chunk_size", "awkward_widths")
EXTENTS = {"all": (tuple(AWKWARD), DTYPES["cuda"]), "small": (SMALL, ("float32", "float16"))}
_BYTES_TO_GENERATE = 8 << 30  # a graph of a hundred million entries


def check(extent: str, memory: str = "pooled") -> None:
    """Every variant on the awkward cases."""
    device, (labels, dtypes) = CudaDevice(0), EXTENTS[extent]
    if memory == "unpooled":  # within a pool's block, a sanitizer cannot see an overrun
        device.xp.cuda.set_allocator(None)
    trials = {
        label: [(each, dtype) for each in AWKWARD[label]() for dtype in dtypes]
        for label in labels
        if MEMORY_NEEDED.get(label, 0) <= device.profile().memory_bytes
    }
    device.compile(pair for each in trials.values() for trial in each for pair in _kernels(*trial))
    wrong = []
    for label, each in trials.items():
        found = [fault for example, dtype in each for fault in faults(example, "cuda", dtype)]
        print(f"{label}: {'WRONG' if found else 'ok'}", *found, sep="\n    ")
        wrong += [label] if found else []
    if wrong:
        sys.exit(f"Wrong on {', '.join(wrong)}.")
    print(
        f"All kernels agree with the reference on {len(trials)} of {len(AWKWARD)} kinds of input."
    )


def _kernels(example: Example, dtype: str) -> Iterator[tuple[Problem, Config]]:
    graph = prepare(example.a)
    weighted = example.op == "spmm" and (example.edge_values or graph.values is not None)
    heads = example.heads if example.op == "gat" else 1
    problem = Problem(example.op, example.width, dtype, example.reduce, weighted, heads)
    if graph.nnz and dtype in example.dtypes:
        for schedule in variants(example.op):
            yield problem, resolve(graph, problem, schedule, get_device("cuda"))


def generate(sweep: str) -> None:
    """Make a sweep's synthetic graphs side by side, so that it finds the large ones cached."""
    sources = {each.source for part in load_sweep(sweep).parts for each in part["graph"]}
    specs = [source for source in sources if source.partition(":")[0] in graphs.GENERATORS]
    room = psutil.virtual_memory().available // _BYTES_TO_GENERATE
    with ProcessPoolExecutor(max(1, min(room, len(specs)))) as pool:
        print(f"{sum(pool.map(_entries, specs)):,} entries in {len(specs)} synthetic graphs.")


def _entries(spec: str) -> int:
    return int(graphs.load_graph(spec).nnz)


def calibrate(file: str) -> None:
    profile = get_rig("cuda").calibrate()
    profile.store()
    shutil.copy(profile.path, file)
    print(
        f"{profile.name}: {profile.bandwidth / 1e9:,.0f} GB/s, {profile.flops / 1e9:,.0f} GFLOP/s,"
        f" {profile.step_s * 1e9:,.0f} ns a load, {profile.launch_s * 1e6:,.1f} us a launch."
    )


def measure(sweep: str, folder: str) -> None:
    """Compile our variants side by side into CuPy's cache, where the workers will find them."""
    from workdepth import api

    agenda, device = draw_up(load_sweep(sweep, device="cuda")), CudaDevice(0)
    sizes = {name: graphs.expected_size(each.source) for name, each in agenda.graphs.items()}
    device.compile(
        (spec.problem, config)
        for spec, entrants in agenda.cases.items()
        if (size := sizes[spec.graph])
        for ours in [sum(each.implementation.role == "ours" for each in entrants)]
        for config in propose("cut", spec.problem, *size, device.profile())[:ours]
    )
    try:
        print(f"{len(api.run(sweep, out=folder, device='cuda', figures=False))} rows.")
    except graphs.GraphError as error:
        print(f"{error}\nGraphs that could not be read were skipped: see this step's log.")


TASKS: dict[str, Callable[..., None]] = {
    task.__name__: task for task in (check, generate, calibrate, measure)
}

if __name__ == "__main__":
    faulthandler.enable()
    TASKS[sys.argv[1]](*sys.argv[2:])
