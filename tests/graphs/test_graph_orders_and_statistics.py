import json

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import reverse_cuthill_mckee

from workdepth.graphs import (
    ORDERS,
    GraphError,
    describe,
    load_graph,
    read_graph,
    reorder,
    tail_exponent,
)


def distances(matrix):
    edges = matrix.tocoo()
    return np.abs(edges.row - edges.col)


@pytest.mark.parametrize("order", ORDERS)
@given(rows=st.integers(1, 12), extra=st.sampled_from([0, 0, 5]), seed=st.integers(0, 999))
def test_an_order_only_relabels(order, rows, extra, seed):
    pattern = np.random.default_rng(seed).random((rows, rows + extra)) < 0.3
    labelled = sp.csr_array(pattern * np.arange(1, pattern.size + 1).reshape(pattern.shape))
    result = reorder(labelled, order, seed)
    assert (result.shape, result.has_canonical_format) == (labelled.shape, True)
    assert sorted(result.data) == sorted(labelled.data)
    # Each value says where it came from, so the moves can be checked to be one-to-one.
    new = result.tocoo()
    old_row, old_col = np.divmod(new.data - 1, rows + extra)
    row_moves, col_moves = np.c_[old_row, new.row], np.c_[old_col, new.col]
    for moves in (row_moves, col_moves) if extra else (np.r_[row_moves, col_moves],):
        assert len(np.unique(moves, axis=0)) == len(set(moves[:, 0])) == len(set(moves[:, 1]))


def test_degree_order_puts_long_rows_first():
    lengths = np.diff(reorder(load_graph("powerlaw:n=1000"), "degree").indptr)
    assert list(lengths) == sorted(lengths, reverse=True)


def test_random_order_is_seeded_and_scatters():
    grid = load_graph("grid:n=900,shuffle=false")
    first, again, other = (reorder(grid, "random", seed) for seed in (1, 1, 2))
    assert (first != again).nnz == 0 < (first != other).nnz
    assert distances(first).mean() == pytest.approx(900 / 3, rel=0.1)


def test_rcm_narrows_the_band_as_much_as_scipy():
    grid = load_graph("grid:n=3375,dims=3")
    theirs = reverse_cuthill_mckee(grid)
    assert distances(reorder(grid, "rcm")).max() <= 1.05 * distances(grid[theirs][:, theirs]).max()


@pytest.mark.parametrize("kind", ["communities:", "powerlaw:alpha=2.5,"])
def test_community_order_finds_planted_communities(kind):
    spec = f"{kind}n=1e4,communities=20"
    planted = np.mean(distances(load_graph(f"{spec},shuffle=false")) < 500)
    assert np.mean(distances(reorder(load_graph(spec), "community")) < 500) > 0.9 * planted


def test_an_unknown_order_lists_the_others():
    with pytest.raises(GraphError, match="rcm"):
        reorder(load_graph("star:n=3"), "best")


@pytest.mark.parametrize("alpha", [1.8, 2.5])
def test_the_fit_recovers_the_exponent_of_zipf_samples(alpha):
    degrees = np.random.default_rng(0).zipf(alpha, 100_000)
    assert tail_exponent(degrees) == pytest.approx(alpha, abs=0.07)


def test_there_is_no_exponent_without_a_heavy_tail():
    poisson = np.random.default_rng(0).poisson(16, 100_000)
    assert [tail_exponent(d) for d in (poisson, [4] * 999, [999] + [1] * 999, [])] == [None] * 4


def test_describing_a_star():
    facts = json.loads(json.dumps(describe(read_graph("star:n=5"))))
    degrees = np.array([4, 1, 1, 1, 1])
    mean_difference = np.abs(degrees[:, None] - degrees).mean()
    assert facts["gini"] == pytest.approx(mean_difference / (2 * degrees.mean()))
    expected = {"rows": 5, "nnz": 8, "max_degree": 4, "value_sum": 8, "longest_row_share": 0.5}
    assert expected.items() <= facts.items()
    assert describe(read_graph("star:n=1"))["empty_rows"] == 1
