"""Bundles: their structure against sets, and their kernel against dense NumPy."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import workdepth as wd
from workdepth_kernels.cost import choice
from workdepth_kernels.cost.structure import structure_of
from workdepth_kernels.cpu.host import reported_profile
from workdepth_kernels.problem import Problem

BUNDLED = wd.Config("cut", 4096, bundled=True)


@st.composite
def matrices(draw):
    """Few columns, in any order and with duplicates, so that every subset of a bundle occurs."""
    rows = draw(st.lists(st.lists(st.integers(0, 11), max_size=14), min_size=1, max_size=23))
    columns = np.array([column for row in [[0], *rows] for column in row])
    offsets = np.cumsum([0, 1, *map(len, rows)])
    return sparse.csr_array((normal(len(columns)), columns, offsets), (len(rows) + 1, 12))


configs = st.builds(
    wd.Config, st.sampled_from(["rows", "cut"]), st.integers(1, 20), bundled=st.just(True)
)


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape)


def shuffled_copies(groups=200, degree=40, cols=2000):
    """Four rows of each pattern, scattered."""
    patterns = sparse.random_array((groups, cols), density=degree / cols, format="csr", rng=0)
    return patterns[np.random.default_rng(0).permutation(4 * groups) // 4]


@given(matrices(), configs)
def test_each_piece_gets_each_of_its_entries_once(a, config):
    bundles = wd.prepare(a).bundles(config)
    members, plan = bundles.members, bundles.plan
    assert sorted(members[members >= 0]) == list(range(len(plan)))
    sources, found = iter(bundles.sources), {piece: [] for piece in range(len(plan))}
    for run, columns in enumerate(np.split(bundles.columns, bundles.runs[1:-1])):
        number, subset = run // 15, run % 15 + 1
        for column in columns:
            for piece in members[number][[bool(subset >> bit & 1) for bit in range(4)]]:
                found[piece].append(entry := next(sources))
                assert a.indices[entry] == column
    for piece, entries in found.items():
        assert sorted(entries) == list(range(plan.starts[piece], plan.ends[piece]))


@pytest.mark.parametrize(
    ("reduce", "weights", "width"), [("sum", "own", 5), ("mean", "given", 75), ("mean", None, 5)]
)
@given(matrices(), configs)
def test_sums_and_means(reduce, weights, width, a, config):
    x, values = normal(12, width), 1 + normal(a.nnz) if weights == "given" else None
    a.data = a.data if weights else np.ones(a.nnz)
    result = wd.spmm(wd.prepare(a), x, reduce, values, schedule=config)
    a.data = a.data if values is None else values
    lengths = np.diff(a.indptr)[:, None].clip(1) if reduce == "mean" else 1
    np.testing.assert_allclose(result, a.toarray() @ x / lengths, atol=1e-12)


def test_an_infinity_reaches_only_the_rows_that_name_it():
    a, x = sparse.csr_array(np.tril(np.full((4, 4), 2.0))), np.ones((4, 5))
    x[2] = np.inf
    assert wd.spmm(a, x, schedule=BUNDLED)[:, 0].tolist() == [2, 4, np.inf, np.inf]


def test_on_threads_in_slices_and_with_prefetching():
    a, x = shuffled_copies(), normal(2000, 32)
    config = replace(BUNDLED, chunk=30, features=16, gathers=8)
    np.testing.assert_allclose(wd.spmm(wd.prepare(a), x, schedule=config), a @ x, atol=1e-12)


def test_like_rows_are_found_wherever_they_lie_and_only_then_bundled():
    machine = replace(reported_profile(), processors=2, vector_bytes=64, cache_bytes=32 << 20)
    alike, unlike = map(wd.prepare, (shuffled_copies(), wd.load_graph("uniform:n=9e3,degree=30")))
    assert len(alike.bundles(BUNDLED).columns) == alike.nnz / 4

    def is_chosen(graph, reduce):
        problem = Problem("spmm", 64, reduce=reduce)
        return choice.best(problem, structure_of(graph), machine).bundled

    assert is_chosen(alike, "sum")
    assert not is_chosen(alike, "max") and not is_chosen(unlike, "sum")
