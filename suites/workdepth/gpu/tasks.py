"""What the stages' processes do: `python -m workdepth.gpu.tasks TASK ARGUMENT...`."""

import faulthandler
import shutil
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from itertools import chain

import psutil

from workdepth import graphs
from workdepth.bench.agenda import draw_up
from workdepth.bench.rigs import calibrated
from workdepth.bench.sweep import load_sweep
from workdepth_kernels.cost.cuda_tiles import propose
from workdepth_kernels.cuda.device import CudaDevice

from . import checks

_BYTES_TO_GENERATE = 8 << 30  # a graph of a hundred million entries


def check(extent: str, memory: str = "pooled") -> None:
    """`extent` is that of the awkward cases, or else "workloads"."""
    if memory == "unpooled":  # in a pool's block, CuPy's or torch's, a sanitizer sees no overrun
        CudaDevice(0).xp.cuda.set_allocator(None)
    findings = (
        chain(checks.workloads(with_torch=memory == "pooled"), checks.messages())
        if extent == "workloads"
        else checks.awkward_cases(extent)
    )
    right, wrong = list[str](), list[str]()
    for label, faults in findings:
        print(f"{label}: {'WRONG' if faults else 'ok'}", *faults, sep="\n    ")
        (wrong if faults else right).append(label)
    if wrong:
        sys.exit(f"Wrong on {'; '.join(wrong)}.")
    print(f"All {len(right)} checks agree with the reference.")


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
    profile = calibrated("cuda")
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
