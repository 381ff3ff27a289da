"""The models as operations: every contestant, the judge, the counts, a plug-in and the figures."""

from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

pytest.importorskip("torch_geometric")
import workdepth as wd
from workdepth.bench import alone
from workdepth.bench.agenda import draw_up
from workdepth.bench.catalogue import OPERATIONS
from workdepth.bench.sweep import load_sweep
from workdepth.workloads.models import MODELS, reference

GRAPH = "powerlaw:n=150,degree=6,seed=1"
TRAINING = {"phase": "forward-backward", "width": 4, "dtype": "float64", "device": "cpu"}


def trials(**options):
    agenda = draw_up(load_sweep("quick", **{"graph": GRAPH} | TRAINING | options))
    return [
        alone.checked_trial(spec, agenda.graphs[spec.graph], entrant)
        for spec, entrants in agenda.cases.items()
        for entrant in entrants
        if "compiled" not in entrant.label
    ]


def spec_of(op, **options):
    return next(iter(draw_up(load_sweep("quick", op=op, **TRAINING | options)).cases))


@pytest.mark.parametrize("op", MODELS)
def test_every_contestant_matches_the_reference(op):
    done = trials(op=op, heads=1)
    assert {"workdepth", "pyg"} <= {each.entrant.implementation.name for each in done}
    assert max(each.max_error for each in done) < 1e-8
    assert all(len(each.returned) > len(MODELS[op].parameters) for each in done)


def judged(dataset, spec, results):
    return OPERATIONS[spec.op].judge(results, dataset, spec, spec.dtype).fault


def test_the_judge_sees_a_lost_entry_in_the_output_and_the_weights():
    spec, a = spec_of("gcn-conv", dtype="float32", width=16), wd.load_graph("uniform:n=3000")
    dataset = OPERATIONS[spec.op].dataset(spec, a)
    lacking = dataset.matrix.copy()
    lacking.data[-1] = 0
    right, wrong = (
        reference.answers(MODELS[spec.op], spec, each, dataset.operands, False)
        for each in (dataset.matrix, lacking)
    )
    assert not judged(dataset, spec, right)
    for name in ("out", "0.lin.weight", "1.lin.weight"):
        assert name in judged(dataset, spec, right | {name: wrong[name]})
    assert "1.bias" in judged(dataset, spec, right | {"1.bias": right["1.bias"] * np.nan})
    assert "returned no" in judged(dataset, spec, {"out": right["out"]})


def test_only_a_close_decision_puts_a_gradient_in_doubt():
    spec, a = spec_of("gcn", dtype="float32"), sparse.csr_array(sparse.eye_array(50))
    operands = OPERATIONS["gcn"].dataset(spec, a).operands | {"0.w.weight": np.eye(4)}
    operands["x"][7, 2] = 1e-8  # which reaches the first ReLU as it is
    sure, doubted = (reference.answers(MODELS["gcn"], spec, a, operands, d) for d in (False, True))
    moved = abs(sure["0.w.weight"] - doubted["0.w.weight"]).max(1) > 1e-6
    assert moved.tolist() == [False, False, True, False]


def test_a_rectangular_graph_is_unsupported():
    with pytest.raises(wd.Unsupported, match="square"):
        OPERATIONS["gcn"].dataset(spec_of("gcn"), sparse.csr_array(np.ones((2, 3))))


@pytest.mark.parametrize(
    ("phase", "sparse_passes", "dense_passes"), [("forward", 2, 2), ("forward-backward", 3, 5)]
)
def test_gcn_s_count_is_that_by_hand(phase, sparse_passes, dense_passes):
    (trial,) = trials(op="gcn", impl="workdepth", graph="karate", phase=phase)
    n, m, k, metrics = 34, 156, 4, trial.case.reports[0]() | trial.metrics
    assert metrics["published_work"] == 2 * (m * k + n * k**2)
    assert metrics["sparse_work"] == sparse_passes * 2 * (m + n) * k
    relus = 1 + (phase != "forward")
    dense_work = metrics["counted_work"] - metrics["sparse_work"]
    assert dense_work == dense_passes * 2 * n * k**2 + relus * n * k
    assert metrics["sparse_s"] > 0


def test_a_plug_in_stands_in_for_our_spmm():
    example = Path(__file__).parents[2] / "examples" / "numba_kernel.py"
    (trial,) = trials(op="gcn", plugin=example, impl="numba_rows", layers=3)
    assert trial.entrant.implementation.role == "plugin"
    assert trial.max_error < 1e-12


def test_a_wrong_plug_in_makes_a_wrong_model(tmp_path):
    (tmp_path / "own.py").write_text(
        "import workdepth as wd\n"
        "@wd.implementation('spmm')\n"
        "def flipped(case):\n"
        "    return lambda: case.a.T @ case.x\n"
    )
    with pytest.raises(alone.WrongResultError, match="out is off"):
        trials(op="gcn", plugin=tmp_path / "own.py", impl="flipped")
