"""The phase `forward-backward`: its answers, its judge, and all who take part in it."""

import numpy as np
import pytest

from workdepth.bench.case import Arrays
from workdepth.bench.catalogue import OPERATIONS
from workdepth.bench.rigs import get_rig
from workdepth.bench.spec import Spec
from workdepth.bench.trial import Trial
from workdepth.implementations.loading import implementations
from workdepth_kernels.cost.structure import structure_of
from workdepth_kernels.devices import get_device
from workdepth_kernels.structures import prepare

torch = pytest.importorskip("torch")
from gradient_formulas import KINDS, SKEWED, expected  # noqa: E402

CASES = [each for each in KINDS if each[0] != "values"]
GRAPH = SKEWED.copy()
GRAPH.sum_duplicates()


def spec_of(op, reduce, device="cpu", dtype="float64"):
    axes = dict(device=device, threads=1, op=op, graph="", seed=0, width=6, layers=1, parts=1)  # noqa: C408
    axes |= {"heads": 1 + (op == "gat"), "reduce": reduce, "weighted": op == "spmm", "dtype": dtype}
    axes |= {"layout": "csr", "dense_layout": "row-major", "order": "given", "cache": "warm"}
    return Spec(**axes, phase="forward-backward")


@pytest.mark.parametrize(("op", "reduce"), CASES)
@pytest.mark.parametrize("exact", [True, False])
def test_the_judge_takes_torchs_gradients_and_refuses_any_that_is_off(op, reduce, exact):
    spec, operation = spec_of(op, reduce), OPERATIONS[op]
    dataset = operation.dataset(spec, SKEWED, exact)
    *operands, upstream = dataset.operands.values()
    names = ["out", *(f"d_{name}" for name in [*dataset.operands][:-1])]
    right = dict(zip(names, expected(op, dataset.matrix, operands, reduce, upstream), strict=True))
    assert not operation.judge(right, dataset, spec, "float64").fault
    for name in names[1:]:
        off = right[name].copy()
        off.flat[np.abs(off).argmax()] += 1e-6
        assert name in operation.judge(right | {name: off}, dataset, spec, "float64").fault
        others = {key: right[key] for key in names if key != name}
        assert f"no {name}" in operation.judge(others, dataset, spec, "float64").fault


def concluded(spec, names):
    dataset, rig = OPERATIONS[spec.op].dataset(spec, GRAPH), get_rig(spec.device)
    arrays, profile = Arrays(spec, dataset, rig), get_device(spec.device).profile()
    with torch.enable_grad():  # the peers turn it off for their process
        return {
            entrant.label: Trial(entrant, arrays).conclude(profile)
            for each in implementations()
            if each.key[:2] == (spec.op, spec.device) and not (each.refusal(spec) or each.missing)
            if each.name in names or each.role in names
            for entrant in each.entrants
        }


@pytest.mark.parametrize(("op", "reduce"), [each for each in CASES if each[1] != "min"])
def test_every_contestant_is_right_and_our_counts_exceed_the_bound(op, reduce):
    spec = spec_of(op, reduce)
    rows = concluded(spec, ["workdepth", "workdepth-autograd", "peer"])
    assert len(rows) > 2
    least = OPERATIONS[op].least(spec, structure_of(prepare(GRAPH)))
    ours = rows["workdepth default"]
    assert ours["repeatable"] and ours["work"] >= least.work and ours["depth"] >= least.depth


def test_attention_in_half_precision_on_cuda(cuda):
    (row,) = concluded(spec_of("gat", "sum", "cuda", "float16"), ["workdepth"]).values()
    assert row["repeatable"] and row["max_error"] < 2**-9
