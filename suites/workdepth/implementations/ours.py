"""Our kernels, called as a user calls them: `workdepth` is the default choice of schedule.

In the phase `forward-backward` these run both passes themselves, as the peers `*-by-hand` do.
`workdepth-autograd` runs the same kernels through torch, as the other peers are run.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from workdepth.axes import CHOICES
from workdepth.bench.backward import gradient_names
from workdepth.bench.case import Case
from workdepth.bench.examples import DTYPES
from workdepth.bench.kernels import KERNELS
from workdepth_kernels import SCHEDULES, Config, PreparedGraph, prepare, prepare_segments
from workdepth_kernels.cost import training
from workdepth_kernels.cost.model import Prediction
from workdepth_kernels.cost.structure import Structure, structure_of
from workdepth_kernels.devices import get_device
from workdepth_kernels.dispatch import Schedule, bound_kernel, resolve
from workdepth_kernels.problem import Problem
from workdepth_kernels.steps import bind_step

from .backward_peers import by_autograd
from .registry import implementation
from .torch_peers import Tensors

# The atomic schedule walks COO. Given CSR, it finds each entry's row while it is set up.
LAYOUTS = {None: ["csr"], "rows": ["csr"], "cut": ["csr"], "atomic": ["csr", "coo"], "ell": ["ell"]}


def prepared(case: Case) -> PreparedGraph:
    is_segmented = KERNELS[case.op].over_segments
    return prepare_segments(case.host.indptr) if is_segmented else prepare(case.host)


def _stated(case: Case, schedule: str | None = None) -> tuple[Structure, Config] | Prediction:
    graph, problem, device = prepared(case), case.problem, get_device(case.device)

    def walk(graph: PreparedGraph, problem: Problem) -> training.Walk:
        return problem, structure_of(graph), resolve(graph, problem, schedule, device)

    forward = walk(graph, problem)
    if case.phase == "forward":
        return forward[1:]
    profile, cold = device.profile(), case.cache == "cold"
    product = Problem("spmm", problem.width, problem.dtype, weighted=True)
    if case.op == "sddmm":
        backward = [walk(graph, product), walk(graph.transposed, product)]
    elif case.op == "spmm" and case.reduce in ("sum", "mean"):
        weighted = problem.weighted or case.reduce == "mean"
        backward = [walk(graph.transposed, product._replace(weighted=weighted))]
    else:
        back = walk(graph.transposed if problem.gathers else graph, problem)
        return training.predict_roughly(forward, back, profile, cold)
    return training.predict_walks([forward, *backward], profile, cold)


def forward_pass(case: Case, schedule: Schedule) -> Callable[[], Any]:
    graph = prepared(case)
    bound_kernel(graph, case.problem, schedule, get_device(case.device))  # planning is set-up
    options = {"out": case.out, "schedule": schedule}
    return KERNELS[case.op].bound_call(graph, case.operands, case.reduce, **options)


def _both_passes(case: Case, schedule: str | None) -> Callable[[], Any]:
    *given, upstream = case.operands.values()
    operands = (*given, None) if case.op == "spmm" else tuple(given)  # with the graph's own values
    wanted = tuple(x is not None for x in operands)
    numbers = [case.negative_slope] if case.op == "gat" else []
    step = bind_step(case.op, prepared(case), operands, case.reduce, schedule, wanted)
    names = ["out", *gradient_names(case.operands)]

    def call() -> dict[str, Any]:
        results = step.forward(operands, numbers)
        found = step.backward(upstream, step.saved(operands, results), numbers)
        return dict(zip(names, (results[0], *found), strict=False))

    return call


def _through_autograd(case: Case) -> Callable[[], Any]:
    graph, kernel = prepared(case), KERNELS[case.op]

    def forward(*dense: Any) -> Any:
        return kernel.bound_call(
            graph, dict(zip(case.operands, dense, strict=False)), case.reduce
        )()

    return by_autograd(Tensors(case), forward)


def register(op: str, device: str, schedule: str | None) -> None:
    @implementation(
        op,
        device,
        name=f"workdepth-{schedule}" if schedule else "workdepth",
        role="ours",
        pool="workdepth",
        cost=partial(_stated, schedule=schedule),
        reduce=CHOICES["reduce"],
        dtype=DTYPES[device],
        layout=LAYOUTS[schedule],
        dense_layout=CHOICES["dense_layout"],
        phase=CHOICES["phase"],
    )
    def set_up(case: Case) -> Callable[[], Any]:
        return (forward_pass if case.phase == "forward" else _both_passes)(case, schedule)


for each_op, schedules in SCHEDULES.items():
    for each_device in CHOICES["device"]:
        for each_schedule in (None, *schedules):
            register(each_op, each_device, each_schedule)
        implementation(
            each_op,
            each_device,
            name="workdepth-autograd",
            role="ours",
            requires=["torch"],
            extra="torch",
            cost=_stated,
            reduce=CHOICES["reduce"],
            dtype=DTYPES[each_device],
            phase="forward-backward",
        )(_through_autograd)
