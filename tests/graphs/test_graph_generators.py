import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from workdepth.graphs import GENERATORS, GraphError, expected_size, generators, load_graph


def row_degrees(matrix):
    return np.diff(matrix.indptr)


def slope_exponent(degrees):
    """The exponent from the slope of log degree against log rank, away from both ends."""
    ranks = np.geomspace(100, len(degrees) / 20, 20).astype(int)
    return 1 - 1 / np.polyfit(np.log(ranks), np.log(np.sort(degrees)[::-1][ranks]), 1)[0]


def assert_simple(matrix):
    matrix.check_format(full_check=True)
    positions = np.repeat(np.arange(matrix.shape[0]), row_degrees(matrix)) << 32 | matrix.indices
    assert (np.diff(positions) > 0).all()
    assert matrix.indices.dtype == matrix.indptr.dtype == np.int32


@pytest.mark.parametrize("kind", GENERATORS)
def test_a_seed_decides_the_graph_and_the_spec_its_size(kind):
    first, again, other = (load_graph(f"{kind}:n=1e4,seed={seed}") for seed in (1, 1, 2))
    assert_simple(first)
    assert (*first.shape, first.nnz) == expected_size(f"{kind}:n=1e4")
    assert (first != again).nnz == 0 < (first != other).nnz


@pytest.mark.parametrize("kind", ["powerlaw", "powerlaw,communities=2", "rmat", "uniform"])
@given(n=st.integers(2, 300), density=st.floats(0, 0.49), seed=st.integers(0, 99))
def test_the_mean_degree_is_exact_at_any_density(kind, n, density, seed):
    kind, _, extra = kind.partition(",")
    matrix = load_graph(f"{kind}:n={n},degree={n * density},seed={seed},{extra}")
    assert_simple(matrix)
    assert matrix.nnz == round(n * (n * density))


def test_the_exponent_moves_the_longest_row_and_not_the_size():
    longest = []
    for alpha in (3.5, 3, 2.5, 2.1, 1.8):
        matrix = load_graph(f"powerlaw:n=5e4,degree=16,alpha={alpha}")
        assert matrix.nnz == 800_000
        assert slope_exponent(row_degrees(matrix)) == pytest.approx(alpha, abs=0.05)
        longest.append(row_degrees(matrix).max())
    assert longest == sorted(set(longest))
    assert longest[-1] > 20 * longest[0]


@pytest.mark.parametrize("skew", ["both", "rows", "columns"])
def test_skew_goes_where_it_is_asked(skew):
    matrix = load_graph(f"powerlaw:n=5e4,alpha=2.5,skew={skew}")
    sides = {"rows": row_degrees(matrix), "columns": np.bincount(matrix.indices)}
    for side, degrees in sides.items():
        if skew in (side, "both"):
            assert slope_exponent(degrees) == pytest.approx(2.5, abs=0.1)
        else:
            assert degrees.max() < 50


@pytest.mark.parametrize("kind", ["communities:", "powerlaw:alpha=3,"])
def test_communities_keep_their_share_of_edges_until_shuffled(kind):
    def share_inside(shuffle):
        edges = load_graph(f"{kind}n=1e4,communities=10,inside=0.8,shuffle={shuffle}").tocoo()
        return np.mean(edges.row // 1000 == edges.col // 1000)

    assert share_inside(False) == pytest.approx(0.8 + 0.2 / 10, abs=0.01)
    assert share_inside(True) == pytest.approx(1 / 10, abs=0.01)


def test_rmat_fills_its_quadrants_as_asked():
    edges = load_graph("rmat:scale=14,degree=8,a=0.45,b=0.25,c=0.1,shuffle=false").tocoo()
    quadrants = np.bincount(2 * (edges.row >> 13) + (edges.col >> 13)) / edges.nnz
    assert quadrants == pytest.approx([0.45, 0.25, 0.1, 0.2], abs=0.01)


@pytest.mark.parametrize(
    ("spec", "reference"),
    [
        ("grid:n=26", nx.grid_graph([5, 5])),
        ("grid:n=64,dims=3", nx.grid_graph([4, 4, 4])),
        ("star:n=9", nx.star_graph(8)),
    ],
)
def test_regular_graphs_match_networkx(spec, reference):
    made = nx.from_scipy_sparse_array(load_graph(spec), create_using=nx.DiGraph)
    assert nx.is_isomorphic(made, reference.to_directed())


def test_large_graphs_come_from_the_cache_unless_it_is_damaged(tmp_path, monkeypatch):
    monkeypatch.setenv("WORKDEPTH_CACHE", str(tmp_path))
    monkeypatch.setattr(generators, "CACHED_FROM_ENTRIES", 1000)
    made = load_graph("uniform:n=100")
    [stored] = (tmp_path / "generated").iterdir()
    stored.write_bytes(stored.read_bytes()[:-50])
    assert (load_graph("uniform:n=100") != made).nnz == 0
    monkeypatch.delattr(GENERATORS["uniform"], "build")
    assert (load_graph("uniform:n=1e2,degree=16") != made).nnz == 0


@pytest.mark.parametrize(
    ("spec", "complaint"),
    [
        ("powerlaw:n=1e12", "rows is outside the limit"),
        ("uniform:n=1e8,degree=1e4", "entries is outside the limit"),
        ("rmat:scale=1e9", "scale must be"),
        ("powerlaw:gamma=2", "unknown key 'gamma'.*alpha"),
        ("powerlaw:alpha=1", "alpha must be"),
        ("powerlaw:alpha=nan", "alpha must be a number"),
        ("powerlaw:skew=up", "skew must be"),
        ("uniform:n=10,degree=11", "degree must be"),
        ("star:n=2.5", "n must be a whole number"),
        ("star:n=2,n=3", "n is given twice"),
        ("star:shuffle=maybe", "shuffle must be true or false"),
        ("powerlw:n=10", "did you mean powerlaw"),
    ],
)
def test_bad_specs_are_refused_by_name(spec, complaint):
    with pytest.raises(GraphError, match=f"{spec}: .*{complaint}"):
        load_graph(spec)
