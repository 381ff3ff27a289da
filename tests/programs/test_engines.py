"""One program gives one answer on every engine, and the counts are those of a walk by hand."""

import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse import csgraph

import workdepth as wd
from workdepth.graphs.partitions import partition
from workdepth.workloads.programs import (
    ENGINES,
    NotConvergedError,
    VertexProgram,
    count_traffic,
    gathering,
    run_program,
)
from workdepth.workloads.programs.colouring import colour_classes
from workdepth.workloads.programs.network import Network

WAYS = [
    *({"engine": engine} for engine in ENGINES),
    {"engine": "graphlab", "consistency": "vertex"},
    {"engine": "graphlab", "consistency": "full"},
    {"engine": "graphlab", "scheduler": "priority"},
]
every_way = pytest.mark.parametrize("way", WAYS, ids=lambda way: "-".join(way.values()))
PATHS = VertexProgram(
    gather=lambda edge: edge.source + edge.weight,
    sum="min",
    apply=lambda vertex, nearest: np.minimum(vertex.value, nearest),
)
LEAST_LABEL = replace(PATHS, gather=lambda edge: edge.source)


def random_graph(n, density, seed):
    return sparse.random_array((n, n), density=density, rng=seed, format="csr")


def from_first(n):
    return np.where(np.arange(n) == 0, 0, np.inf)


@given(st.integers(1, 40), st.floats(0, 0.3), st.integers(0, 99), st.sampled_from(["csr", "csc"]))
def test_shortest_paths_follow_the_edges_direction(n, density, seed, form):
    a = random_graph(n, density, seed)
    for way in WAYS:
        outcome = run_program(PATHS, a.asformat(form), from_first(n), **way)
        np.testing.assert_allclose(outcome.values, csgraph.dijkstra(a, indices=0), rtol=1e-12)


@every_way
def test_components_ignore_the_weights(way):
    a = random_graph(300, 0.003, 0)
    labels = csgraph.connected_components(a, directed=False)[1]
    least = np.unique(labels, return_index=True)[1][labels]
    found = run_program(LEAST_LABEL, a + a.T, np.arange(300), **way).values
    np.testing.assert_array_equal(found, least)


@every_way
def test_a_vertex_that_reads_itself_runs_until_it_settles(way):
    halve = VertexProgram(gather=lambda edge: edge.source, apply=lambda v, total: v.value // 2)
    initial = np.array([100.0, 7.0])
    assert run_program(halve, sparse.csr_array((2, 2)), initial, **way).values.tolist() == [0, 0]
    assert initial.tolist() == [100, 7]


@pytest.mark.parametrize(
    ("gather", "kernel"),
    [
        (lambda edge: edge.weight * edge.source, "spmm"),
        (lambda edge: edge.source * edge.weight, "spmm"),
        (lambda edge: edge.source, "spmm"),
        (lambda edge: edge.source + edge.weight, "aggregate"),
        (lambda edge: edge.source - edge.source.mean(axis=-1, keepdims=True), "segment_reduce"),
    ],
)
def test_a_gather_runs_on_the_most_fused_kernel_that_can_do_it(gather, kernel, monkeypatch):
    calls = []
    for name in ("spmm", "aggregate", "segment_reduce"):
        real = getattr(gathering, name)
        monkeypatch.setattr(
            gathering, name, lambda *a, n=name, f=real, **k: calls.append(n) or f(*a, **k)
        )
    monkeypatch.setattr(gathering, "_BLOCK_VALUES", 20_000)
    a, x = random_graph(200, 0.4, 1), np.random.default_rng(0).random((200, 2))
    once = VertexProgram(gather=gather, apply=lambda vertex, total: total, tolerance=np.inf)
    totals = run_program(once, a, x, "pregel").values
    assert set(calls) == {kernel}
    np.testing.assert_allclose(totals, run_program(once, a, x, "mapreduce").values, atol=1e-12)


@pytest.mark.parametrize(("consistency", "hops"), [("edge", 1), ("full", 2)])
@given(seed=st.integers(0, 99))
def test_vertices_of_one_colour_lie_apart(consistency, hops, seed):
    a = random_graph(60, 0.04, seed)
    distances = csgraph.shortest_path(a, directed=False, unweighted=True)
    np.fill_diagonal(distances, np.inf)
    classes = colour_classes(Network.of(a), consistency)
    assert sorted(np.concatenate(classes)) == list(range(60))
    assert all(distances[np.ix_(members, members)].min() > hops for members in classes)


def test_a_hub_serialises_full_consistency_only():
    star = Network.of(wd.load_graph("star:n=50"))
    assert [len(colour_classes(star, model)) for model in ("vertex", "edge", "full")] == [1, 2, 50]


def test_only_vertices_with_news_run():
    chain = sparse.eye_array(30, k=1, format="csr")
    hops = VertexProgram(
        gather=lambda edge: edge.source + 1, sum="min", apply=lambda vertex, nearest: nearest
    )
    outcome = run_program(hops, chain, from_first(30), "pregel", active=[1])
    assert (outcome.iterations, outcome.updates, outcome.values[-1]) == (29, 29, 29)


@pytest.mark.parametrize("engine", ENGINES)
def test_traffic_is_what_a_walk_over_the_edges_counts(engine):
    a = random_graph(40, 0.1, 2)
    outcome, inward = run_program(PATHS, a, from_first(40), engine), a.T.tocsr()
    placed = partition(
        inward, 4, "random-vertex-cut" if engine == "powergraph" else "random-edge-cut"
    )
    home, mapper = placed.vertex_part, partition(inward, 4, "random-edge-cut", 1).vertex_part
    edges = list(zip(*inward.tocoo().coords, placed.entry_part, strict=True))
    ghosts = {(u, part) for _, u, part in edges if part != home[u]}
    partials = {(v, part) for v, _, part in edges if part != home[v]}
    ran, told, jobs = outcome.updates_of, outcome.scatters_of, outcome.iterations
    messages = {
        "mapreduce": jobs * (sum(mapper[u] != home[v] for v, u, _ in edges) + sum(mapper != home)),
        "pregel": sum(told[u] for v, u, _ in edges if home[u] != home[v]),
        "graphlab": sum(ran[u] for u, _ in ghosts),
        "powergraph": sum(told[u] for u, _ in ghosts) + sum(ran[v] for v, _ in partials),
    }[engine]
    carried = jobs * sum(mapper[u] != home[u] for _, u, _ in edges) * (engine == "mapreduce")
    sent = count_traffic(outcome, a, 4)
    assert messages > 0
    assert (sent.messages, sent.bytes) == (messages, 12 * (messages + carried))
    assert count_traffic(outcome, a, 1).bytes == 0


def test_neighbours_that_flip_each_other_settle_only_under_edge_consistency():
    pair = sparse.csr_array([[0, 1], [1, 0]])
    differ = VertexProgram(gather=lambda edge: edge.source, apply=lambda vertex, total: 1 - total)
    assert sorted(run_program(differ, pair, [0, 0], "graphlab").values) == [0, 1]
    with pytest.raises(NotConvergedError, match="2 of 2 vertices are still active after 50 "):
        run_program(differ, pair, [0, 0], "graphlab", consistency="vertex", most_iterations=50)


@pytest.mark.parametrize(
    ("changes", "error", "words"),
    [
        ({"apply": lambda vertex, total: total * np.nan}, NotConvergedError, "vertex 0 became NaN"),
        ({"apply": lambda vertex, total: total[:, None]}, ValueError, "apply: must return a row"),
        ({"gather": lambda edge: 1.0}, ValueError, "gather: must return a row"),
        (
            {"scatter": lambda old, new: -np.ones(len(new))},
            ValueError,
            "scatter: must return sizes",
        ),
        ({"gather": lambda edge: edge.reply}, ValueError, "both directions"),
        ({"sum": "mean"}, ValueError, "sum: expected one of"),
        ({"tolerance": -1}, ValueError, "tolerance: expected"),
    ],
)
def test_a_faulty_program_is_named(changes, error, words):
    with pytest.raises(error, match=words):
        run_program(replace(PATHS, **changes), sparse.eye_array(5, k=1), from_first(5))


def test_faulty_arguments_are_named():
    a, x = sparse.eye_array(5, k=1), from_first(5)
    for call, words in [
        (lambda: run_program(PATHS, a, x, "spark"), "engine: expected"),
        (lambda: run_program(PATHS, a, x, consistency="none"), "consistency: expected"),
        (lambda: run_program(PATHS, a, x[1:]), "initial: expected"),
        (lambda: run_program(PATHS, a, x, active=[5]), "active: expected"),
        (lambda: run_program(PATHS, sparse.eye_array(5, 4), x), "square"),
        (lambda: count_traffic(run_program(PATHS, a, x, "pregel"), a, 2, "grid"), "vertices whole"),
    ]:
        with pytest.raises(ValueError, match=words):
            call()


def test_the_example_agrees_with_scipy(capsys):
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "shortest_paths.py"))
    assert [line.split(":")[0] for line in capsys.readouterr().out.splitlines()] == list(ENGINES)
