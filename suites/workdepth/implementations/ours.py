"""Our kernels, called as a user calls them: `workdepth` is the default choice of schedule."""

from collections.abc import Callable
from typing import Any

from workdepth.axes import CHOICES
from workdepth.bench.case import Case
from workdepth.bench.examples import DTYPES
from workdepth.bench.kernels import KERNELS
from workdepth_kernels import SCHEDULES, Config, PreparedGraph, prepare, prepare_segments
from workdepth_kernels.cost.structure import Structure, structure_of
from workdepth_kernels.devices import get_device
from workdepth_kernels.dispatch import bound_kernel, resolve

from .registry import implementation

# The atomic schedule walks COO. Given CSR, it finds each entry's row while it is set up.
LAYOUTS = {None: ["csr"], "rows": ["csr"], "cut": ["csr"], "atomic": ["csr", "coo"], "ell": ["ell"]}


def prepared(case: Case) -> PreparedGraph:
    is_segmented = KERNELS[case.op].over_segments
    return prepare_segments(case.host.indptr) if is_segmented else prepare(case.host)


def register(op: str, device: str, schedule: str | None) -> None:
    def stated(case: Case) -> tuple[Structure, Config]:
        graph = prepared(case)
        return structure_of(graph), resolve(graph, case.problem, schedule, get_device(device))

    @implementation(
        op,
        device,
        name=f"workdepth-{schedule}" if schedule else "workdepth",
        role="ours",
        pool="workdepth",
        cost=stated,
        reduce=CHOICES["reduce"],
        dtype=DTYPES[device],
        layout=LAYOUTS[schedule],
        dense_layout=CHOICES["dense_layout"],
    )
    def set_up(case: Case) -> Callable[[], Any]:
        graph = prepared(case)
        bound_kernel(graph, case.problem, schedule, get_device(device))  # planning is set-up
        options = {"out": case.out, "schedule": schedule}
        return KERNELS[op].bound_call(graph, case.operands, case.reduce, **options)


for each_op, schedules in SCHEDULES.items():
    for each_device in CHOICES["device"]:
        for each_schedule in (None, *schedules):
            register(each_op, each_device, each_schedule)
