"""The gradients' kernels on each device, without autograd."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import workdepth as wd
from workdepth.bench.awkward import with_degrees
from workdepth_kernels.devices import get_device, host_array, numpy_dtype
from workdepth_kernels.steps import bind_step

pytest.importorskip("torch")
from gradient_formulas import KINDS, SKEWED, expected, operands_of, shuffled

CUT = wd.Config("cut", chunk=4, window=4, gathers=2)
INF, NAN = np.inf, np.nan


@pytest.fixture(params=["cpu", "cuda"])
def device(request, cuda):
    if request.param == "cpu" and "standin" not in cuda.__version__:
        pytest.skip("the CPU has been tested already")
    return get_device(request.param)


def run(
    device, kind, a, operands, reduce="sum", upstream=None, schedule=CUT, dtype="float64", slope=0.2
):
    """The upstream gradient, then the result and each operand's gradient."""
    arrays = [device.upload(np.asarray(each).astype(numpy_dtype(dtype))) for each in operands]
    arrays += [None] * (kind == "spmm")
    wanted, numbers = tuple(each is not None for each in arrays), [slope] * (kind == "gat")
    step = bind_step({"values": "spmm"}.get(kind, kind), a, tuple(arrays), reduce, schedule, wanted)
    results = step.forward(arrays, numbers)
    if upstream is None:
        upstream = np.random.default_rng(1).integers(-8, 9, results[0].shape) / 4
    gradient = device.upload(np.reshape(upstream, results[0].shape).astype(numpy_dtype(dtype)))
    found = step.backward(gradient, step.saved(arrays, results), numbers)
    made = [host_array(each) for each in (results[0], *found) if each is not None]
    assert {each.dtype.name for each in made} == {dtype}
    return upstream, *(each.astype(float) for each in made)


def assert_right(device, kind, a, reduce, width, heads=1, graph=None, **options):
    operands = operands_of(kind, a, width, heads)
    upstream, *found = run(device, kind, graph or a, operands, reduce, **options)
    wanted = expected(kind, a, operands, reduce, upstream, options.get("slope", 0.2))
    error = {"float64": 1e-12, "float32": 2e-5, "float16": 4e-3}[options.get("dtype", "float64")]
    for ours, theirs in zip(found, wanted, strict=True):
        assert ours.shape == theirs.shape
        np.testing.assert_allclose(ours, theirs, atol=error * np.abs(theirs).max(initial=1), rtol=0)


@pytest.mark.parametrize(("kind", "reduce"), KINDS)
def test_against_dense_formulas(device, kind, reduce):
    for a in (SKEWED, shuffled(SKEWED), SKEWED.tocsc(), SKEWED.T.tocsr()):
        assert_right(device, kind, a, reduce, 6, 2)
        assert_right(device, kind, a, reduce, 6, 2, wd.prepare(a))
    a = shuffled(SKEWED)
    assert_right(device, kind, a.T, reduce, 6, 2, wd.prepare(a).transposed)


@pytest.mark.parametrize(("kind", "reduce"), KINDS)
def test_nothing_to_do_gives_zeros(device, kind, reduce):
    for degrees, cols, width in ([0, 0, 0], 4, 2), ([], 4, 2), ([0, 0], 0, 2), ([2, 1], 4, 0):
        a = with_degrees(degrees, cols)
        operands = operands_of(kind, a, width)
        _, _, *found = run(device, kind, a, operands, reduce)
        assert [each.shape for each in found] == [each.shape for each in operands]
        assert not any(each.any() for each in found)


@pytest.mark.parametrize(
    ("kind", "reduce", "width", "dtype"),
    [
        ("values", "max", 143, "float32"),
        ("values", "mean", 16, "float16"),
        ("gat", "sum", 143, "float16"),
        ("softmax", "sum", 1, "float32"),
    ],
)
def test_awkward_widths_and_narrower_types(device, kind, reduce, width, dtype):
    assert_right(device, kind, SKEWED, reduce, width, dtype=dtype)


@pytest.mark.parametrize(("heads", "k", "slope"), [(8, 8, 0.0), (37, 3, -1.5)])
def test_many_heads_and_other_slopes(device, heads, k, slope):
    assert_right(device, "gat", SKEWED, "sum", heads * k, heads, slope=slope)


@given(
    st.lists(st.sampled_from([0, 1, 3, 4, 5, 9, 40]), min_size=1, max_size=8),
    st.integers(1, 9),
    st.sampled_from(KINDS),
    st.sampled_from([CUT, replace(CUT, schedule="rows"), replace(CUT, clustered=True)]),
)
def test_random_graphs_in_no_order(degrees, cols, kind, schedule):
    a = shuffled(with_degrees(degrees, cols))
    assert_right(get_device("cpu"), kind[0], a, kind[1], 6, 2, wd.prepare(a), schedule=schedule)


@pytest.mark.parametrize(("kind", "reduce"), [("values", "max"), ("gat", "sum")])
@pytest.mark.parametrize("width", [8, 36])  # rows of whole lines, and of broken ones
def test_threads_and_results_that_bypass_the_cache(kind, reduce, width, monkeypatch):
    cpu, a = get_device("cpu"), shuffled(with_degrees([900] * 20 + [3] * 10, 40))
    monkeypatch.setattr(cpu, "_profile", replace(cpu.profile(), cache_bytes=1024))
    assert_right(cpu, kind, a, reduce, width, schedule=replace(CUT, chunk=500))


def test_a_symmetric_graph_is_its_own_adjoint_unless_its_weights_differ():
    a = sparse.csr_array(np.array([[0, 2.0, 1], [2, 0, 0], [1, 0, 3]]))
    graph, lopsided = wd.prepare(a), sparse.csr_array(a * [[1], [2], [3]])
    assert graph.adjoint(False, "float64") is graph
    for matrix, reduce in (a, "sum"), (a, "mean"), (lopsided, "sum"):
        assert_right(get_device("cpu"), "spmm", matrix, reduce, 6, graph=wd.prepare(matrix))


def in_rows(rows):
    """A matrix of ones whose rows gather these values, and the values six times side by side."""
    nnz, offsets = sum(map(len, rows)), np.cumsum([0, *map(len, rows)])
    a = sparse.csr_array((np.ones(nnz), np.arange(nnz), offsets), shape=(len(rows), nnz))
    return a, np.repeat(np.concatenate(rows)[:, None], 6, axis=1)


@pytest.mark.parametrize("kind", ["spmm", "segment"])
@pytest.mark.parametrize(("reduce", "sign"), [("max", 1), ("min", -1)])
def test_the_first_of_equals_wins_and_so_does_the_first_nan(device, kind, reduce, sign):
    rows = [[2, 2, 1], [1] * 70 + [3] * 130, [-INF] * 9, [1] * 6 + [NAN, INF] * 6, [-0.0, 0.0]]
    a, x = in_rows(rows)
    *_, found = run(device, kind, a, [sign * x], reduce, np.ones((5, 6)))
    assert (
        found == np.isin(np.arange(a.nnz), a.indptr[:-1] + np.array([0, 70, 0, 6, 0]))[:, None]
    ).all()


def test_masked_and_large_scores(device):
    a, scores = in_rows([[-INF, 0], [-INF] * 9, [1000, 1001], [-1e30] * 8])
    _, _, by_softmax = run(device, "softmax", a, [scores], upstream=np.arange(21 * 6.0) // 6)
    h, dst = np.repeat(np.arange(21.0), 6).reshape(21, 2, 3), np.zeros((4, 2))
    *_, d_h, d_dst, d_src = run(device, "gat", a, [h, dst, scores[:, :2]], upstream=np.ones(24))
    low = 1 / (1 + np.e)
    wanted = np.r_[[0] * 11, -low * (1 - low), low * (1 - low), (np.arange(8) - 3.5) / 8]
    np.testing.assert_allclose(by_softmax[:, 0], wanted, atol=1e-12)
    np.testing.assert_allclose(d_src[:, 1], 3 * wanted * np.repeat([1, 0.2], [13, 8]), atol=1e-12)
    np.testing.assert_allclose(d_h[:, 0, 0], [0, 1, *[0] * 9, low, 1 - low, *[1 / 8] * 8])
    np.testing.assert_allclose(d_dst, 0, atol=1e-12)


@pytest.mark.parametrize(("kind", "reduce"), [("values", "sum"), ("values", "max"), ("gat", "sum")])
def test_infinities_that_no_entry_reaches_stay_out(device, kind, reduce):
    operands, upstream = operands_of(kind, SKEWED, 6, 2), np.ones((8, 6))
    operands[0][3], upstream[[0, 3, 7]] = INF, INF
    assert all(
        np.isfinite(each).all()
        for each in run(device, kind, SKEWED, operands, reduce, upstream)[1:]
    )
