"""PageRank, ALS and co-segmentation against independent references, and in the runner."""

from dataclasses import replace
from functools import partial
from itertools import product

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats

import workdepth as wd
from workdepth.bench.case import Arrays, Case
from workdepth.bench.catalogue import OPERATIONS
from workdepth.bench.rigs import get_rig
from workdepth.bench.spec import Spec
from workdepth.figures.programs import CHARTS
from workdepth.figures.programs.scheduling import updates_to_equal_error
from workdepth.figures.series import dressed
from workdepth.implementations.engines import JOBS
from workdepth.results.store import read_run
from workdepth.workloads.programs import ENGINES, NotConvergedError, als, pagerank, run_program
from workdepth.workloads.programs.cosegmentation import mixture_evidence
from workdepth.workloads.programs.propagation import (
    plain_propagation,
    propagation_program,
    softmax,
)
from workdepth.workloads.programs.ranking import Surfer
from workdepth.workloads.programs.ranking_operation import power_steps, scaled_links

SPEC = Spec(
    *("cpu", 1, "", "", 0, 1, 1, 1, 4, "sum", False, "forward", "float64"),
    *("csr", "row-major", "given", "warm"),
)


def posed(op, graph, **axes):
    spec = replace(SPEC, op=op, **axes)
    dataset = OPERATIONS[op].dataset(spec, graph)
    return dataset, lambda out: OPERATIONS[op].judge({"out": out}, dataset, spec, spec.dtype)


def by_networkx(a, damping=0.85):
    graph = nx.from_scipy_sparse_array(a, create_using=nx.DiGraph)
    return np.array([*nx.pagerank(graph, damping, tol=1e-15, max_iter=1000).values()])


def generated_ratings():
    rng = np.random.default_rng(0)
    full = 3 + 0.5 * rng.normal(size=(80, 2)) @ rng.normal(size=(2, 120))
    return sparse.csr_array(
        (full + rng.normal(0, 0.2, full.shape)) * (rng.random(full.shape) < 0.3)
    )


@given(st.integers(1, 40), st.floats(0, 0.15), st.sampled_from([0, 0.5, 0.85]), st.integers(0, 99))
def test_pagerank_agrees_with_networkx_on_weighted_links(n, density, damping, seed):
    a = sparse.random_array((n, n), density=density, rng=seed, format="csr")
    assert abs(pagerank(a, damping) - by_networkx(a, damping)).sum() <= 1e-9


@pytest.mark.parametrize("engine", ENGINES)
def test_every_engine_ranks_a_graph_with_dangling_vertices(engine):
    a = sparse.random_array((150, 150), density=0.015, rng=0, format="csr")
    assert (np.diff(a.indptr) == 0).sum() > 5
    surfer = Surfer.of(a)
    values = run_program(surfer.program(1e-7), a, surfer.share, engine).values
    assert abs(surfer.ranks(values) - by_networkx(a)).sum() <= 1e-7


def test_pagerank_refuses_what_it_cannot_rank():
    a = sparse.random_array((30, 30), density=0.2, rng=0, format="csr")
    for options, words in [({"damping": 1}, "damping"), ({"error": 0}, "error")]:
        with pytest.raises(ValueError, match=words):
            pagerank(a, **options)
    with pytest.raises(ValueError, match="not negative"):
        pagerank(-a)
    with pytest.raises(NotConvergedError, match="after 2 iterations"):
        pagerank(a, most_iterations=2)


def test_power_iterations_stop_at_the_first_iterate_that_is_good_enough():
    dataset, judge = posed("pagerank", wd.load_graph("rmat:n=256,degree=4"))
    assert abs(dataset.answers["ranks"] - by_networkx(dataset.matrix)).sum() < 1e-11
    ranks, count = Surfer.of(dataset.matrix).iterate(dataset.operands["least_change"][0])
    steps = power_steps(*scaled_links(dataset.matrix))
    passes = [judge(next(steps)[0]).max_error <= 0.9e-9 for _ in range(count)]
    assert passes == [False] * (count - 1) + [True]
    assert not judge(ranks).fault
    assert judge(pagerank(dataset.matrix.T)).fault


def test_rounding_at_a_hub_does_not_keep_pagerank_going():
    dataset, judge = posed("pagerank", wd.load_graph("star:n=1e5"))
    assert not judge(pagerank(dataset.matrix, error=1e-30)).fault


@pytest.mark.parametrize("engine", ENGINES)
def test_rounding_at_a_hub_does_not_keep_an_engine_going(engine):
    dataset, judge = posed("pagerank", wd.load_graph("star:n=1e4"), dtype="float32")
    case = Case(Arrays(replace(SPEC, op="pagerank", dtype="float32"), dataset, get_rig("cpu")))
    job = JOBS["pagerank"](case)
    assert not judge(
        job.solve(lambda p, x, **o: run_program(p, job.graph, x, engine, **o).values)
    ).fault


def test_igraph_is_given_every_vertex_and_each_links_direction(tmp_path):
    pytest.importorskip("igraph")
    sparse.save_npz(tmp_path / "a.npz", sparse.csr_array(([1, 1], ([0, 1], [1, 2])), (5, 5)))
    case = {"op": "pagerank", "graph": tmp_path / "a.npz", "impl": "igraph", "device": "cpu"}
    table = wd.run(**case, out=tmp_path / "run", max_time=0.001, figures=False)
    assert table["status"].tolist() == ["ok"]


def test_als_is_a_ridge_regression_for_each_vertex():
    dataset, _ = posed("als", generated_ratings(), width=3)
    graph, start = als.bipartite(dataset.matrix), dataset.operands["start"]
    once = replace(als.als_program(graph, 3), tolerance=np.inf)
    last = als.plain_als(dataset.matrix, start)
    for vertex, others, factors in [
        (7, start, run_program(once, graph, start).values),
        (99, last, last),
    ]:
        row = graph[[vertex]]
        ridge = np.sqrt(als.PENALTY * row.nnz) * np.eye(3)
        best = np.linalg.lstsq(np.vstack([others[row.indices], ridge]), np.r_[row.data, 0, 0, 0])[0]
        np.testing.assert_allclose(factors[vertex], best)


def test_the_als_judge_refuses_biases_alone():
    dataset, judge = posed("als", generated_ratings(), width=3)
    verdict = judge(0 * dataset.operands["start"])
    assert verdict.fault
    assert verdict.metrics["numpy_error"] < 0.7 * verdict.metrics["bias_only_error"]


def test_als_beats_the_biases_on_movielens(public_data, monkeypatch):
    monkeypatch.setenv("WORKDEPTH_DATA", str(public_data / "graphs"))
    dataset, judge = posed("als", wd.load_graph("ml-latest-small"), width=5, dtype="float32")
    graph, users = als.bipartite(dataset.matrix), np.arange(dataset.matrix.shape[0])
    outcome = run_program(als.als_program(graph, 5), graph, dataset.operands["start"], active=users)
    verdict = judge(outcome.values)
    assert not verdict.fault
    assert verdict.metrics["error"] < verdict.metrics["bias_only_error"] < 0.9


def assert_exact_on_tree(parents, evidence, coupling):
    n, labels = evidence.shape
    half = sparse.csr_array((np.ones(n - 1), (np.arange(1, n), parents)), (n, n))
    tree, states = half + half.T, np.array([*product(range(labels), repeat=n)])
    agreeing = (states[:, 1:] == states[:, parents]).sum(axis=1)
    weights = np.exp(evidence[np.arange(n), states].sum(axis=1) + coupling * agreeing)
    exact = [np.bincount(column, weights) / weights.sum() for column in states.T]
    run = partial(run_program, propagation_program(evidence, coupling, 1e-13), tree, evidence)
    found = [run(engine).values for engine in ENGINES]
    for beliefs in [*found, plain_propagation(tree, evidence, coupling, 1e-13)]:
        np.testing.assert_allclose(softmax(beliefs), exact, atol=1e-10)


@given(st.integers(2, 7), st.floats(-2, 2), st.integers(0, 99))
def test_propagation_is_exact_on_trees(n, coupling, seed):
    rng = np.random.default_rng(seed)
    assert_exact_on_tree(rng.integers(np.arange(1, n)), rng.normal(size=(n, 3)), coupling)


def test_messages_that_cancel_at_a_vertex_still_pass_through_it():
    assert_exact_on_tree(np.arange(4), np.array([[2.0, 0], [0, 0], [0, 0], [0, 0], [0, 2]]), 1.0)


def test_the_mixture_gives_gaussian_densities():
    colours = np.random.default_rng(0).normal(size=(60, 3))
    labels = np.arange(60) % 2
    own = colours[labels == 1]
    gaussian = stats.multivariate_normal(own.mean(0), np.cov(own.T, bias=True) + 0.01 * np.eye(3))
    evidence = mixture_evidence(colours, np.eye(2)[labels])
    np.testing.assert_allclose(evidence[:, 1], gaussian.logpdf(colours))


def test_smoothing_helps_and_the_judge_insists_on_it():
    dataset, judge = posed("cosegmentation", wd.load_graph("grid:n=1000,dims=3"))
    metrics = judge(dataset.answers["marginals"]).metrics
    assert metrics["accuracy"] > metrics["mixture_only_accuracy"] + 0.05
    assert judge(np.eye(4)[dataset.answers["unsmoothed"]]).fault


@pytest.mark.parametrize("op", ["pagerank", "als", "cosegmentation"])
def test_a_graph_that_does_not_suit_is_unsupported(op):
    with pytest.raises(wd.Unsupported, match=f"{op} needs"):
        posed(op, wd.load_graph("hub:n=200,rows=10"))


def test_a_sweep_of_all_three_is_right_counted_and_drawn(tmp_path):
    sparse.save_npz(tmp_path / "ratings.npz", generated_ratings())
    (tmp_path / "small.toml").write_text("""
        device = "cpu"
        dtype = "float64"
        impl = ["*-mapreduce", "*-edge", "*-powergraph", "numpy"]
        part = [
            { op = "als", graph = "ratings.npz", width = 3 },
            { op = "cosegmentation", graph = "grid:n=125,dims=3" },
            { op = "pagerank", graph = "powerlaw:n=60,degree=3,alpha=2" },
            { op = "pagerank", graph = "powerlaw:n=60,degree=3,alpha=3", impl = [
                "workdepth", "scipy", "*-edge"] },
        ]""")
    table = wd.run(tmp_path / "small.toml", out=tmp_path / "run", max_time=0.001, figures=False)
    assert table["status"].tolist() == ["ok"] * 14, table["reason"].tolist()
    run = dressed(read_run(tmp_path / "run"))
    counted = run.with_metrics("iterations", "steps", "updates", "messages", "message_bytes")
    assert len(counted) == 10
    assert (counted["message_bytes"] > counted["messages"]).all()
    ratios = updates_to_equal_error(run)
    assert ratios.loc[ratios["is_baseline"], "ratio"].tolist() == [1, 1]
    assert all(chart.draw(run) for chart in CHARTS)
