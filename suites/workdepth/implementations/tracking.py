"""Our sparse form of the tracking network."""

from collections.abc import Callable
from functools import partial
from typing import Any

from workdepth.bench.case import Case
from workdepth.workloads.tracking import classifier, costs
from workdepth.workloads.tracking.wiring import Wiring
from workdepth_kernels import prepare
from workdepth_kernels.cost.model import Prediction
from workdepth_kernels.devices import get_device

from .registry import implementation


def predicted(case: Case) -> Prediction:
    size = Wiring.of(prepare(case.host)).size
    return costs.predict(*size, get_device(case.device).profile(), case.cache == "cold")


ours = partial(
    implementation, "tracking", name="workdepth", role="ours", cost=predicted, dtype="float32"
)


@ours("cpu")
def fused(case: Case) -> Callable[[], Any]:
    return partial(classifier(case.host, case.operands), case.x)


@ours("cuda")
def captured(case: Case) -> Any:
    graph: Any = classifier(case.host, case.operands, "cuda")
    graph.coordinates[...] = case.x
    return graph.replay
