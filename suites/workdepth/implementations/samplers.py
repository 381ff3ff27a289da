"""The samplers as contestants of `epoch`, each beside the published work of its epoch.

n vertices, L layers of width k, and fan-out c.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from workdepth.bench.case import Case
from workdepth.graphs.samplers import blocks
from workdepth.graphs.samplers.blocks import Clusters, Layerwise, Neighbours, Sampler
from workdepth.implementations.registry import implementation
from workdepth.workloads.sampling.epoch import BATCH, as_results, batches_of

FANOUTS = {"fanout": (2, 4, 8, 16)}
sampler = partial(
    implementation, "epoch", role="ours", pool="workdepth", sources=[Path(blocks.__file__)]
)


@sampler(params=FANOUTS)
def graphsage(case: Case) -> Callable[[], Any]:
    c, layers, n, k = case.params["fanout"], case.layers, case.rows, case.width
    case.report(lambda: {"formula_work": c**layers * n * k**2, "fanout": c})
    draw = _drawing(case, Neighbours(BATCH, case.seed, c))
    return lambda: draw() | {"fanout": np.array([c])}


@sampler(params=FANOUTS)
def fastgcn(case: Case) -> Callable[[], Any]:
    c, layers, n, k = case.params["fanout"], case.layers, case.rows, case.width
    case.report(lambda: {"formula_work": c * layers * n * k**2, "fanout": c})
    return _drawing(case, Layerwise(BATCH, case.seed, c))


@sampler(name="cluster-gcn")
def cluster_gcn(case: Case) -> Callable[[], Any]:
    layers, n, k = case.layers, case.rows, case.width
    case.report(lambda: {"formula_work": layers * n * k**2})
    return _drawing(case, Clusters(BATCH, case.seed, parts=1))


def _drawing(case: Case, chosen: Sampler) -> Callable[[], dict[str, Any]]:
    batch = chosen.epoch(case.host)
    return lambda: as_results(batch(number, case.layers) for number in batches_of(case.rows))
