"""`workdepth-tiles`: our cut rows once for each proposed configuration, best guess first.

It is a plug-in, outside the built-in list, so that only a sweep which names this file pays for it.
"""

from collections.abc import Callable
from typing import Any

from workdepth.axes import CHOICES
from workdepth.bench.case import Case
from workdepth.bench.examples import DTYPES
from workdepth.implementations.ours import forward_pass, prepared
from workdepth.implementations.registry import Unsupported, implementation
from workdepth_kernels import SCHEDULES, Config
from workdepth_kernels.cost.cuda_tiles import propose
from workdepth_kernels.cost.structure import Structure, structure_of
from workdepth_kernels.devices import get_device

MOST_PROPOSALS = 6


def proposed(case: Case) -> Config:
    profile, place = get_device("cuda").profile(), int(case.params["proposal"])
    configs = propose("cut", case.problem, case.rows, case.cols, case.nnz, profile)
    if place >= len(configs):
        raise Unsupported(f"the case has only {len(configs)} proposals")
    return configs[place]


def stated(case: Case) -> tuple[Structure, Config]:
    return structure_of(prepared(case)), proposed(case)


def set_up(case: Case) -> Callable[[], Any]:
    return forward_pass(case, proposed(case))


for op in SCHEDULES:
    implementation(
        op,
        "cuda",
        name="workdepth-tiles",
        role="ours",
        pool="workdepth",
        params={"proposal": range(MOST_PROPOSALS)},
        cost=stated,
        reduce=CHOICES["reduce"],
        dtype=DTYPES["cuda"],
    )(set_up)
