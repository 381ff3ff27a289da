"""What the operations take, what they refuse, and where they can be called from."""

import multiprocessing
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import sparse

import workdepth as wd

A = sparse.csr_array(np.array([[0, 2, 0], [1, 0, 3]], np.float32))
X = np.arange(24, dtype=np.float32).reshape(3, 8)
H = X.reshape(3, 2, 4)


def broken(**parts):
    a = A.copy()
    for name, value in parts.items():
        setattr(a, name, np.array(value))
    return a


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: wd.spmm(A.toarray(), X), "a: expected a SciPy"),
        (lambda: wd.spmm(A.astype(complex), X), "a: values must be real"),
        (lambda: wd.spmm(broken(indices=[1, 0, 3]), X), "a: column index 3 is outside 0 to 2"),
        (lambda: wd.spmm(broken(indices=[1, -1, 2]), X), "a: column index -1"),
        (lambda: wd.spmm(broken(indices=[1, 2**32, 2]), X), "a: column index 4294967296"),
        (lambda: wd.spmm(broken(indptr=[0, 3, 2]), X), "a: row offsets fall from 3 to 2"),
        (lambda: wd.spmm(broken(indptr=[0, 1, 9]), X), "a: row offsets end at 9"),
        (lambda: wd.prepare(sparse.coo_array((1, 2**31))), r"limit is 2\*\*31 - 1"),
        (lambda: wd.spmm(A, X[:2]), r"x: expected shape \(3, 8\), got \(2, 8\)"),
        (lambda: wd.spmm(A, X.astype(int)), "x: expected one of .* got int64"),
        (lambda: wd.spmm(A, X.tolist()), "x: expected a dense .* got list"),
        (lambda: wd.spmm(A, A.T), "x: expected a dense"),
        (lambda: wd.spmm(A, X, "prod"), "reduce: expected one of"),
        (lambda: wd.spmm(A, X, values=np.ones(2)), r"values: expected shape \(3,\)"),
        (lambda: wd.spmm(A, X, values=np.ones(3, complex)), "values: expected real"),
        (lambda: wd.spmm(A, X, out=X[1:]), "out: overlaps x"),
        (lambda: wd.spmm(A, X[:, 0], out=A.data[:2]), "out: overlaps a"),
        (lambda: wd.spmm(A, X, out=X.copy()), r"out: expected shape \(2, 8\)"),
        (lambda: wd.spmm(A, X, out=np.ones((2, 8))), "out: expected float32"),
        (lambda: wd.spmm(A, X, out=read_only(X[:2])), "out: is read-only"),
        (lambda: wd.spmm(A, X, schedule="fast"), "schedule: spmm has rows"),
        (lambda: wd.spmm(type(A)(A.shape), X, schedule="fast"), "schedule: spmm has rows"),
        (lambda: wd.sddmm(A, X[:2], X[:, :4]), r"y: expected shape \(3, 8\)"),
        (lambda: wd.sddmm(A, X[:2], X.astype(float)), "y: expected float32 as x"),
        (lambda: wd.gat(A, X, X, X), r"h: expected shape \(3, heads, k\)"),
        (lambda: wd.gat(A, H, X[:, :2], X[:, :2]), r"score_dst: expected shape \(2, 2\)"),
        (lambda: wd.gat(A, H, X[:2, :2], X[:, :2], "0.2"), "negative_slope"),
        (lambda: wd.segment_reduce(X, [0, 2, 1, 3]), "offsets fall from 2 to 1 at position 2"),
        (lambda: wd.segment_reduce(X, [0, 4]), "offsets: end at 4, but values has 3"),
        (lambda: wd.segment_reduce(X, [0, 2**31]), r"limit of 2\*\*31 - 1"),
        (lambda: wd.segment_softmax(X, [1, 3]), "offsets must start at 0"),
        (lambda: wd.segment_softmax(X, [0.0, 3.0]), "offsets must be a vector"),
    ],
)
def test_bad_input_is_refused_by_name(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


def test_operands_on_two_devices(cuda):
    with pytest.raises(ValueError, match="out: is on cpu, but x is on cuda:0"):
        wd.spmm(A, cuda.asarray(X), out=np.empty((2, 8), np.float32))


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "lil", "dok", "dia", "bsr"])
def test_every_scipy_format(form):
    np.testing.assert_array_equal(wd.spmm(A.asformat(form), X), A @ X)


def test_unusual_dense_operands():
    misaligned = np.ndarray(X.shape, X.dtype, bytearray(X.nbytes + 1), 1)
    misaligned[...] = X
    for x in (misaligned, read_only(X), X[::-1][::-1], np.broadcast_to(X[0], X.shape), X[:, 0]):
        np.testing.assert_array_equal(wd.spmm(A, x), A @ x)
    np.testing.assert_array_equal(wd.spmm(A, H), (A @ X).reshape(2, 2, 4))


def test_a_narrow_negative_index_is_not_mistaken_for_a_column():
    a = sparse.csr_array(([1.0], [40_000], [0, 1]), shape=(1, 70_000))
    a.indices = a.indices.astype(np.int16)
    with pytest.raises(ValueError, match="column index -25536"):
        wd.prepare(a)


def test_a_repeated_call_is_still_checked():
    graph, both = wd.prepare(sparse.eye_array(3) * 2), np.ones((6, 8), np.float32)
    for _ in range(2):
        np.testing.assert_array_equal(wd.spmm(graph, X, out=both[:3]), 2 * X)
        np.testing.assert_array_equal(wd.spmm(graph, X, "mean", np.ones(3, np.float32)), X)
        np.testing.assert_array_equal(wd.spmm(graph, np.asfortranarray(X)), 2 * X)
        with pytest.raises(ValueError, match="out: overlaps x"):
            wd.spmm(graph, both[:3], out=both[2:5])
        with pytest.raises(ValueError, match="out: is read-only"):
            wd.spmm(graph, X, out=read_only(X))


def test_a_matrix_serves_as_offsets():
    np.testing.assert_array_equal(wd.segment_reduce(A.tocsc().data, A.tocsc()), [2, 4])


def test_plans_of_one_graph_stay_apart_on_cuda(cuda):
    a = wd.load_graph("communities:n=200,degree=4")
    graph, x = wd.prepare(a), np.arange(200 * 32, dtype=np.float32).reshape(200, 32)
    for width, clustered in [(32, True), (16, False)]:
        config = wd.Config("ell", clustered=clustered)
        result = wd.spmm(graph, cuda.asarray(x[:, :width].copy()), schedule=config)
        np.testing.assert_array_equal(result.get(), a @ x[:, :width])


def test_large_column_major_operands():
    a = wd.load_graph("uniform:n=3001,degree=3")
    for width in (33, 4000):
        x = np.random.default_rng(0).integers(9, size=(width, 3001)).astype(np.float32).T
        np.testing.assert_array_equal(wd.spmm(a, x, out=np.empty_like(x)), a @ x)


def test_halves_of_one_array_do_not_overlap():
    both = np.ones((3, 16), np.float32)
    wd.spmm(sparse.eye_array(3) * 2, both[:, :8], out=both[:, 8:])
    np.testing.assert_array_equal(both, [[1] * 8 + [2] * 8] * 3)


def test_a_prepared_graph_is_a_snapshot_that_pickles():
    a = A.copy()
    graph = wd.prepare(a)
    a.data[:], a.indices[:] = 0, 10**9
    np.testing.assert_array_equal(wd.spmm(graph, X), A @ X)
    np.testing.assert_array_equal(wd.spmm(pickle.loads(pickle.dumps(graph)), X), A @ X)


@pytest.mark.filterwarnings("ignore:Sparse")
def test_torch_in_gives_torch_out():
    torch = pytest.importorskip("torch")
    dense, x = torch.from_numpy(A.toarray()), torch.from_numpy(X)
    for a in (dense.to_sparse_csr(), dense.to_sparse_csc(), dense.to_sparse_coo(), A):
        assert torch.equal(wd.spmm(a, x), dense @ x)
    assert torch.equal(wd.spmm(A, x.bfloat16()), (dense @ x).bfloat16())
    out = torch.empty(2, 8)
    assert wd.segment_reduce(x, torch.tensor([0, 1, 3]), out=out) is out
    assert torch.equal(out[1], x[1] + x[2])
    loss = (torch.ones(2, 8, requires_grad=True) * out).sum()
    wd.spmm(A, x, out=out)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()
    with pytest.raises(ValueError, match="a: requires a gradient"):
        wd.prepare(dense.to_sparse_csr().requires_grad_())


@pytest.fixture(scope="module")
def large():
    a = wd.load_graph("powerlaw:n=5000,degree=16")
    x = np.random.default_rng(0).random((5000, 8), np.float32)
    graph = wd.prepare(a)
    return graph, x, wd.spmm(graph, x)


def test_python_threads_get_the_same_bits(large):
    graph, x, expected = large
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(lambda _: np.array_equal(wd.spmm(graph, x), expected), range(200)))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_gets_the_same_bits(large):
    graph, x, expected = large
    child = multiprocessing.get_context("fork").Process(
        target=lambda: os._exit(not np.array_equal(wd.spmm(graph, x), expected))
    )
    child.start()
    child.join(60)
    assert child.exitcode == 0


def python(code, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, check=True
    ).stdout


def test_a_second_process_compiles_nothing(tmp_path):
    code = "import numpy, workdepth as w; w.spmm(w.load_graph('grid:n=1e4'), numpy.ones(10**4))"
    first, second = (
        python(code, NUMBA_CACHE_DIR=str(tmp_path), NUMBA_DEBUG_CACHE="1") for _ in range(2)
    )
    assert "data saved" in first
    assert "data loaded" in second and "data saved" not in second


def test_importing_and_help_load_nothing_heavy():
    code = "import sys, workdepth.cli; print({'numpy', 'numba', 'pandas'} & sys.modules.keys())"
    assert python(code) == "set()\n"


def test_a_machine_with_16_byte_vectors():
    code = """
from workdepth.bench import awkward, examples
from workdepth_kernels.cpu.host import host_vectors
each = awkward.every_operation(awkward.with_degrees([0, 9, 2], 5), 43, ["max"])
print(host_vectors()[0], [f for e in each for f in examples.faults(e, "cpu", "float32", ["cut"])])
"""
    assert python(code, NUMBA_CPU_NAME="generic") == "16 []\n"
