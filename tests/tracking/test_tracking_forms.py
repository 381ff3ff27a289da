import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from tracking_cases import GRAPHS, inputs, scrambled

from workdepth import prepare
from workdepth.workloads.tracking import classifier, costs, dense_scores


def segment_by_segment(matrix, x, weights, xp=np):
    """With no incidence matrix and no per-hit maps."""
    targets, sources = (ends.tolist() for ends in matrix.tocoo().coords)

    def layer(name, *parts):
        return xp.hstack(parts) @ weights[name][:-1] + weights[name][-1]

    def edges(h):
        hidden = xp.tanh(layer("edge_hidden", h[sources], h[targets]))
        return 1 / (1 + xp.exp(-layer("edge_out", hidden)))

    h = xp.hstack([xp.tanh(layer("input", x)), x])
    incoming, outgoing = xp.zeros_like(h), xp.zeros_like(h)
    for w, target, source in zip(edges(h), targets, sources, strict=True):
        incoming[target] += w * h[source]
        outgoing[source] += w * h[target]
    hidden = xp.tanh(layer("node_hidden", incoming, outgoing, h))
    return edges(xp.hstack([xp.tanh(layer("node_out", hidden)), x]))[:, 0]


@pytest.mark.parametrize("matrix", GRAPHS.values(), ids=GRAPHS)
def test_the_dense_and_the_fused_form_are_the_network(matrix):
    x, weights = inputs(matrix)
    expected = segment_by_segment(matrix, x.astype(float), weights)
    assert_allclose(dense_scores(matrix, x, weights), expected, atol=1e-13, rtol=0)
    assert_allclose(classifier(matrix, weights)(x), expected, atol=2e-6, rtol=0)


def test_the_cases_take_both_the_serial_and_the_threaded_way():
    assert {costs.threads_pay(a.shape[0], a.nnz) for a in GRAPHS.values()} == {False, True}


@given(st.integers(1, 70), st.integers(0, 200), st.integers(0, 99))
def test_the_fused_form_on_any_graph(hits, segments, seed):
    matrix = scrambled(hits, segments, seed)
    x, weights = inputs(matrix, seed)
    scores = classifier(prepare(matrix), weights)(np.asfortranarray(x))
    assert_allclose(scores, dense_scores(matrix, x, weights), atol=2e-6, rtol=0)


def test_saturation_is_finite_and_a_nan_stays_in_its_event():
    matrix = GRAPHS["threaded batch"]
    x, weights = inputs(matrix)
    huge = classifier(matrix, {name: 1e6 * each for name, each in weights.items()})(x)
    assert ((huge >= 0) & (huge <= 1)).all()
    x[0, 1] = np.nan
    spoiled = np.isnan(classifier(matrix, weights)(x))
    assert spoiled.any()
    assert_array_equal(spoiled, np.isnan(segment_by_segment(matrix, x, weights)))


def test_calls_may_overlap():
    matrix = GRAPHS["threaded batch"]
    classify, xs = classifier(matrix, inputs(matrix)[1]), [inputs(matrix, k)[0] for k in range(20)]
    with ThreadPoolExecutor(4) as threads:
        assert_array_equal(list(threads.map(classify, xs)), list(map(classify, xs)))


def test_bad_input_is_refused_by_name():
    matrix = GRAPHS["3 x 3"]
    x, weights = inputs(matrix)
    classify = classifier(matrix, weights)
    for call, error, complaint in [
        (lambda: classify(x[1:]), ValueError, r"expected shape \(9, 3\)"),
        (lambda: classify(x.astype(float)), TypeError, "float32, got ndarray of float64"),
        (lambda: classify(x.tolist()), TypeError, "got list"),
        (lambda: classifier(matrix[:4], weights), ValueError, "square"),
        (lambda: classifier(matrix, {}), ValueError, "input is missing"),
        (lambda: classifier(matrix, weights | {"input": x}), ValueError, r"shape \(4, 4\)"),
    ]:
        with pytest.raises(error, match=complaint):
            call()


@pytest.mark.parametrize("name", ["3 x 3", "scrambled", "by column"])
def test_the_module_has_the_networks_scores_and_gradients(name):
    torch = pytest.importorskip("torch")
    from workdepth.workloads.tracking.module import SegmentClassifier

    matrix = GRAPHS[name]
    x, weights = inputs(matrix)
    leaves = {key: torch.tensor(each, requires_grad=True) for key, each in weights.items()}
    expected = segment_by_segment(matrix, torch.tensor(x).double(), leaves, torch)
    network = SegmentClassifier(weights)
    scores = network(prepare(matrix), torch.tensor(x))
    for each in scores, expected:
        (each * torch.linspace(-1, 1, matrix.nnz)).sum().backward()

    assert_allclose(scores.detach(), expected.detach(), atol=2e-6)
    for key, layer in network.named_children():
        gradient = torch.vstack([layer.weight.grad.T, layer.bias.grad])
        assert_allclose(gradient, leaves[key].grad, atol=1e-5)
        assert_allclose(network.weights()[key], weights[key], rtol=1e-6)


def test_the_example_learns():
    pytest.importorskip("torch")
    example = Path(__file__).parents[2] / "examples" / "train_tracking.py"
    said = subprocess.check_output([sys.executable, example, "--steps", "300"], text=True)
    auc = {name: float(value) for name, value in re.findall(r"(?m)^(\w+) +AUC (.*)", said)}
    assert auc["untrained"] < 0.7 and auc["trained"] >= 0.95
