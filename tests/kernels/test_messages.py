"""`aggregate` against the same function called on Python floats, one entry and feature a time."""

import gc
import math
import random
import weakref
from functools import partial

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, special

import workdepth as wd
from message_cases import MESSAGES, by_definition, gate, ragged, sigmoid
from workdepth_kernels.messages.cpu import message_kernel

A = ragged()
RNG = np.random.default_rng(0)
DST, SRC, OTHER = (RNG.standard_normal((n, 5)) for n in (A.shape[0], A.shape[1], A.shape[1]))
SCALE = 2.0


def scaled(dst, src, w):
    return SCALE * src


@pytest.mark.parametrize("name", MESSAGES)
def test_a_message_means_what_it_does_in_python(name):
    got = wd.aggregate(A, MESSAGES[name], DST, (SRC, OTHER))
    np.testing.assert_allclose(got, by_definition(A, MESSAGES[name], DST, (SRC, OTHER)), 1e-11)


@pytest.mark.parametrize(
    ("reduce", "width", "dtype"),
    [("sum", 1, "f4"), ("mean", 83, "f4"), ("max", 19, "f8"), ("min", 16, "f2")],
)
def test_reductions_widths_and_schedules(reduce, width, dtype):
    dst, key, value = (
        RNG.standard_normal((n, width)).astype(dtype) for n in (*A.shape, A.shape[1])
    )
    expected, g = by_definition(A, gate, dst, (key, value), reduce), wd.prepare(A)
    for schedule in None, "rows", wd.Config("cut", 2, window=4), wd.Config("cut", 7, features=8):
        out = np.full(dst.shape, np.nan, dtype)
        assert wd.aggregate(g, gate, dst, (key, value), reduce, out=out, schedule=schedule) is out
        np.testing.assert_allclose(out, expected, *[30 * np.finfo(dtype).eps] * 2)


@given(st.integers(0, 2**16), st.sampled_from(["csr", "coo", "csc"]), st.integers(1, 9))
def test_weights_follow_the_callers_order_on_a_graph_and_its_transpose(seed, layout, chunk):
    rng = np.random.default_rng(seed)
    a = sparse.random_array(rng.integers(1, 12, 2), density=rng.random(), rng=rng, format=layout)
    y, x = (rng.standard_normal((n, 5)) for n in a.shape)
    message, g, config = MESSAGES["weighted"], wd.prepare(a), wd.Config("cut", chunk, window=4)
    other = a.copy()
    other.data = rng.standard_normal(a.nnz)
    for matrix, values in (a, None), (other, other.data):
        for graph, reference, dst, src in (g, matrix, y, x), (g.transposed, matrix.T, x, y):
            got = wd.aggregate(graph, message, dst, (src, src), values=values, schedule=config)
            expected = by_definition(reference, message, dst, (src, src))
            np.testing.assert_allclose(got, expected, atol=1e-12)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("function", [np.exp, np.expm1, np.tanh, special.expit, np.log, np.log1p])
def test_vector_functions_are_accurate_over_their_whole_range(function, dtype):
    info = np.finfo(dtype)
    top = math.log(info.max)
    sizes = np.r_[np.geomspace(info.tiny / 8, info.max / 2, 4000), np.linspace(0, 3, 2000)]
    sizes = np.r_[sizes, np.linspace(3, top + 3, 1998), np.inf, np.nan]
    x = np.r_[sizes, -sizes].astype(dtype).reshape(-1, 16)
    got = wd.aggregate(sparse.eye_array(len(x)), lambda dst, src, w: function(src), (), x)
    with np.errstate(all="ignore"):
        expected = function(x.astype(np.float64)).astype(dtype)
    np.testing.assert_allclose(got, expected, 6 * info.eps, 2 * info.tiny)


@pytest.mark.parametrize("reduce", ["sum", "max"])
def test_nan_reaches_exactly_the_rows_that_gather_it(reduce):
    src = SRC.copy()
    src[3, 1] = np.nan
    got = wd.aggregate(A, lambda dst, src, w: max(0, src), DST, src, reduce)
    assert np.array_equal(np.isnan(got), np.isnan(wd.spmm(A, src)))
    assert np.isnan(got).any()


def test_changed_numbers_are_seen_with_no_new_kernel(monkeypatch):
    g, plain = wd.prepare(A), sparse.csr_array((np.ones(A.nnz), A.indices, A.indptr)) @ SRC
    wd.aggregate(g, scaled, DST, SRC)
    before = message_kernel.cache_info().misses, len(g.derived)
    for scale in 3.0, -0.5, 7:
        monkeypatch.setitem(globals(), "SCALE", scale)
        for message in scaled, lambda dst, src, w: scale * src:  # noqa: B023
            np.testing.assert_allclose(wd.aggregate(g, message, DST, SRC), scale * plain)
    assert (message_kernel.cache_info().misses, len(g.derived)) == before


def test_neither_the_function_nor_the_graph_is_kept():
    g, message = wd.prepare(A), lambda dst, src, w: 2.0 * src
    wd.aggregate(g, message, DST, SRC)
    watched = weakref.ref(g), weakref.ref(message)
    del g, message
    gc.collect()
    assert [each() for each in watched] == [None, None]


def test_other_kinds_of_function_are_followed():
    class Layer:
        def message(self, dst, src, w):
            from math import exp

            return src[1] / (1 + exp(-(dst + src[0])))

    compiled = numba.njit(sigmoid)
    forms = (
        Layer().message,
        partial(lambda one, dst, src, w: src[1] / (one + math.exp(-(dst + src[0]))), 1),
        lambda dst, src, w: compiled(dst + src[0]) * src[1],
    )
    for form in forms:
        got = wd.aggregate(A, form, DST, (SRC, OTHER))
        np.testing.assert_allclose(got, by_definition(A, gate, DST, (SRC, OTHER)))


def guarded(dst, src, w):
    try:
        return math.log(src)
    except ValueError:
        return 0


def endless(dst, src, w):
    while src > 1:
        src = src / 2
    return src


@pytest.mark.parametrize(
    ("message", "cause", "line"),
    [
        (lambda dst, src, w: np.sum(dst * src) * src, "sddmm", "np.sum"),
        (lambda dst, src, w: (dst * src).sum() * src, "sddmm", ".sum()"),
        (lambda dst, src, w: (dst @ src) * src, "sddmm", "@"),
        (lambda dst, src, w: np.dot(dst, src), "sddmm", "np.dot"),
        (lambda dst, src, w: src / np.linalg.norm(src), "sddmm", "norm"),
        (lambda dst, src, w: np.add.reduce(src), "sddmm", "reduce"),
        (lambda dst, src, w: np.mean([dst, src]), "sddmm", "mean"),
        (lambda dst, src, w: special.softmax(src), "sddmm", "softmax"),
        (lambda dst, src, w: max(src), "sddmm", "max(src)"),
        (lambda dst, src, w: src[0] / len(src), "sddmm", "src[0]"),
        (lambda dst, src, w: src * DST[0], "one number, got ndarray", "DST[0]"),
        (lambda dst, src, w: src * (np.random.rand() < 0.5), "random", "rand()"),
        (lambda dst, src, w: src * random.random(), "random", "random()"),
        (lambda dst, src, w: src * RNG.random(), "random", "RNG"),
        (lambda dst, src, w: missing(src), "NameError", "missing"),  # noqa: F821
        (lambda dst, src, w: int(src), "only the kernel", "int("),
        (lambda dst, src, w: (dst, src), "got tuple", "(dst, src)"),
        (lambda dst, src: src, r"takes \(dst, src, weight\)", "lambda dst, src:"),
        (guarded, "try or with", "def guarded"),
        (endless, "fixed count", "while src > 1"),
    ],
)
def test_a_refusal_gives_the_cause_and_the_line(message, cause, line):
    with pytest.raises(TypeError, match=cause) as refusal:
        wd.aggregate(A, message, DST, SRC)
    first, place, source = str(refusal.value).splitlines()
    assert first.startswith("message: ") and __file__ in place and line in source


@pytest.mark.parametrize(
    ("change", "error"),
    [
        ({"x_dst": SRC}, "x_dst: expected shape"),
        ({"x_src": (SRC, OTHER[:, :2])}, r"x_src\[1\]: expected shape"),
        ({"x_src": (SRC, OTHER.astype("f4"))}, r"x_src\[1\]: expected float64"),
        ({"x_src": [SRC, OTHER]}, "x_src: expected a dense"),
        ({"x_src": ()}, "x_src: expected at least one"),
        ({"out": DST}, "out: overlaps x_dst"),
        ({"values": np.ones(2)}, "values: expected shape"),
        ({"reduce": "prod"}, "reduce: "),
        ({"schedule": "atomic"}, "schedule: "),
        ({"message": "gate"}, "message: expected a function"),
    ],
)
def test_bad_operands_are_named(change, error):
    with pytest.raises((TypeError, ValueError), match=error):
        wd.aggregate(A, **{"message": scaled, "x_dst": DST, "x_src": SRC} | change)


def test_where_as_a_method_takes_its_arguments_as_a_tensor_s_does():
    got = wd.aggregate(A, lambda dst, src, w: w * src.where(src > 0, 0), (), SRC)
    np.testing.assert_allclose(got, A @ np.maximum(SRC, 0))


def test_a_forward_mode_tangent_is_refused():
    torch = pytest.importorskip("torch")
    a, forward_ad = wd.load_graph("karate"), torch.autograd.forward_ad
    with forward_ad.dual_level(), pytest.raises(ValueError, match="x_src: has a forward-mode"):
        wd.aggregate(a, lambda d, s, w: s, (), forward_ad.make_dual(*torch.ones(2, 34, 2)))


def test_torch_tensors_and_functions_work_but_gradients_are_refused():
    torch = pytest.importorskip("torch")
    dst, key, value = map(torch.tensor, (DST, SRC, OTHER))
    call = partial(wd.aggregate, A, lambda dst, src, w: torch.sigmoid(dst + src[0]) * src[1])
    with pytest.raises(ValueError, match=r"x_src\[1\]: .* not differentiable"):
        call(dst, (key, value.requires_grad_()))
    with torch.no_grad():
        expected = torch.tensor(by_definition(A, gate, DST, (SRC, OTHER)))
        torch.testing.assert_close(call(dst, (key, value)), expected)
        compiled = torch.compile(lambda dst: 2 * call(dst, (key, value)), backend="eager")
        torch.testing.assert_close(compiled(dst), 2 * expected)
        with pytest.raises(TypeError, match="random"):
            wd.aggregate(A, lambda dst, src, w: src * torch.rand(1).item(), dst, key)
