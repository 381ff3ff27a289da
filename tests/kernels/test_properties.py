"""Seeded random graphs and configurations, against dense NumPy formulas in float64."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, special

import workdepth as wd
from workdepth.bench.awkward import with_degrees
from workdepth.bench.entries import Entries
from workdepth.bench.kernels import KERNELS
from workdepth_kernels.cpu.device import aligned_empty
from workdepth_kernels.devices import get_device

degree_lists = st.lists(st.integers(0, 6) | st.integers(0, 200), min_size=1, max_size=40)
graphs = st.builds(with_degrees, degree_lists, st.integers(1, 30))
reductions = st.sampled_from(["sum", "mean", "max", "min"])


def schedules(op):
    names = st.sampled_from(wd.SCHEDULES[op])
    sizes = st.integers(1, 40), st.sampled_from([0, 1, 7, 1000])
    return (
        st.none() | names | st.builds(wd.Config, names, *sizes, gathers=st.sampled_from([0, 3, 16]))
    )


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape)


def by_row(a, per_entry, function):
    rows = np.split(per_entry, a.indptr[1:-1])
    return np.array([function(row, axis=0) if len(row) else per_entry[:0].sum(0) for row in rows])


def softmax_by_row(a, scores):
    rows = np.split(scores, a.indptr[1:-1])
    return np.concatenate([special.softmax(row, axis=0) if len(row) else row for row in rows])


def entry_rows(a):
    return np.repeat(np.arange(a.shape[0]), np.diff(a.indptr))


def agree(op, a, dense, result, expected, reduce="sum"):
    """The kernel and the suite's own reference must both match the formula."""
    np.testing.assert_allclose(result, expected, rtol=1e-10, atol=1e-12)
    reference = KERNELS[op].reference(Entries.of(a), dense, reduce).expected
    np.testing.assert_allclose(reference.reshape(expected.shape), expected, rtol=1e-10, atol=1e-12)


@given(graphs, reductions, schedules("spmm"), st.booleans())
def test_spmm(a, reduce, schedule, own_values):
    x, given = normal(a.shape[1], 11), None if own_values else normal(a.nnz)
    result = wd.spmm(wd.prepare(a), x, reduce, given, schedule=schedule)
    a.data = a.data if own_values else given
    agree(
        "spmm",
        a,
        {"x": x},
        result,
        by_row(a, a.data[:, None] * x[a.indices], getattr(np, reduce)),
        reduce,
    )


@given(graphs, schedules("sddmm"), st.sampled_from([2, 11, 150]))
def test_sddmm(a, schedule, width):
    x, y = normal(a.shape[0], width), 1 + normal(a.shape[1], width)
    expected = (x @ y.T)[entry_rows(a), a.indices]
    agree("sddmm", a, {"x": x, "y": y}, wd.sddmm(a, x, y, schedule=schedule), expected)


@given(graphs, schedules("gat"), st.sampled_from([(1, 11), (3, 5), (2, 150), (20, 1)]))
def test_gat(a, schedule, shape):
    (rows, cols), heads = a.shape, shape[0]
    h, dst, src = normal(cols, *shape), 3 * normal(rows, heads), 3 * normal(cols, heads) - 1
    scores = dst[entry_rows(a)] + src[a.indices]
    weights = softmax_by_row(a, np.maximum(scores, 0.2 * scores))
    expected = by_row(a, weights[:, :, None] * h[a.indices], np.sum)
    dense = {"h": h, "score_dst": dst, "score_src": src}
    agree("gat", a, dense, wd.gat(a, h, dst, src, schedule=schedule), expected)


@given(graphs, reductions, schedules("segment"))
def test_segment_reduce(a, reduce, schedule):
    values = normal(a.nnz, 11)
    result = wd.segment_reduce(values, a.indptr, reduce, schedule=schedule)
    agree("segment", a, {"values": values}, result, by_row(a, values, getattr(np, reduce)), reduce)


@given(graphs, schedules("softmax"), st.sampled_from([(), (3,), (5, 9)]))
def test_segment_softmax(a, schedule, tail):
    values = 5 * normal(a.nnz, *tail)
    result = wd.segment_softmax(values, wd.prepare_segments(a.indptr), schedule=schedule)
    agree("softmax", a, {"values": values}, result, softmax_by_row(a, values))


@pytest.mark.parametrize("schedule", ["rows", "cut", "ell"])
@pytest.mark.parametrize("width", [32, 43])
def test_feature_slices_on_threads(schedule, width):
    a = wd.load_graph("powerlaw:n=3000,degree=12").astype(np.float64)
    a.data = normal(a.nnz)
    x, config = normal(3000, width), wd.Config(schedule, 64, 256, features=16, gathers=8)
    np.testing.assert_allclose(wd.spmm(a, x, schedule=config), a @ x, atol=1e-10)
    if schedule != "ell":
        expected = (x[entry_rows(a)] * x[a.indices]).sum(1)
        np.testing.assert_allclose(wd.sddmm(a, x, x, schedule=config), expected, atol=1e-10)


@pytest.mark.parametrize("width", [32, 22, 150])  # whole lines; broken ones, in one tile and in two
@pytest.mark.parametrize("bundled", [False, True])
def test_a_large_output_is_written_past_the_cache(monkeypatch, width, bundled):
    cpu = get_device("cpu")
    monkeypatch.setattr(cpu, "_profile", replace(cpu.profile(), cache_bytes=1024))
    a = sparse.random_array((3001, 50), density=0.05, format="csr", rng=0)
    x, config = normal(50, width), wd.Config("cut", bundled=bundled)
    for start in (0, 1):  # aligned for such stores, and not
        memory = aligned_empty((3001 * width + 9,), x.dtype)
        memory.fill(7)
        out = memory[start : start + 3001 * width].reshape(-1, width)
        wd.spmm(wd.prepare(a), x, out=out, schedule=config)
        np.testing.assert_allclose(out, a @ x, atol=1e-12)
        assert (memory[start + out.size :] == 7).all()


@pytest.mark.parametrize(("dtype", "reach"), [(np.float32, 80), (np.float64, 700)])
def test_exp_is_accurate_over_its_whole_range(dtype, reach):
    gaps = np.linspace(0, reach, 20_001, dtype=dtype)
    pairs = np.stack([0 * gaps, -gaps], axis=1).ravel()
    result = wd.segment_softmax(pairs, np.arange(0, len(pairs) + 1, 2))
    np.testing.assert_allclose(
        result[1::2], special.expit(-gaps.astype(np.longdouble)), rtol=4 * np.finfo(dtype).eps
    )


def test_a_negative_slope_of_any_size():
    a, h, src = (
        sparse.csr_array(np.ones((1, 2))),
        np.array([[[1.0]], [[0.0]]]),
        np.array([[-1.0], [0.0]]),
    )
    for slope in (0, 0.5, 3, -2):
        assert wd.gat(a, h, np.zeros((1, 1)), src, slope).item() == pytest.approx(
            special.expit(-slope)
        )
