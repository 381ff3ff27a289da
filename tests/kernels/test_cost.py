"""The model's counts against operations actually counted, and its predictions' trends."""

from collections import OrderedDict
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import workdepth as wd
from workdepth.bench.awkward import with_degrees
from workdepth.graphs import reorder
from workdepth_kernels import tuning
from workdepth_kernels.cost import choice, counts, model, structure, traffic
from workdepth_kernels.cost.profile import Profile
from workdepth_kernels.problem import Config, Problem

CPU = Profile(
    "cpu", "made up", "datasheet", 8, 1 << 20, 1 << 34, 2e10, 4e11, 1e-9, near_cache_bytes=1 << 16
)
GPU = Profile("cuda", "made up", "datasheet", 100, 1 << 25, 1 << 36, 2e12, 4e13)
SPMM = Problem("spmm", 32, weighted=True)


class Counted:
    """A number that counts the arithmetic done on it, and the additions in its longest chain."""

    operations = 0

    def __init__(self, depth=0):
        self.depth = depth

    def __add__(self, other):
        Counted.operations += 1
        return Counted(max(self.depth, other.depth) + 1)

    def __mul__(self, other):
        Counted.operations += 1
        return self

    __truediv__ = __mul__


def interpret(plan, message, finish):
    """Walk a plan as the kernels do, on one feature."""
    results = []
    while plan:
        totals = [
            sum(map(message, range(*span)), Counted())
            for span in zip(plan.starts, plan.ends, strict=True)
        ]
        results += [finish(total) for total in totals[plan.slots :] if total.depth]
        message, plan = totals.__getitem__, plan.merge
    return results


@given(
    st.lists(st.integers(0, 5) | st.integers(0, 3000), min_size=1, max_size=12).filter(any),
    st.builds(
        Config, st.sampled_from(["rows", "cut", "ell"]), st.integers(1, 70), st.sampled_from([0, 4])
    ),
    st.booleans(),
    st.sampled_from(["sum", "mean"]),
)
def test_work_and_depth_are_those_of_the_plan(degrees, config, weighted, reduce):
    graph, problem = (
        wd.prepare(with_degrees(degrees, 9)),
        Problem("spmm", 5, "float32", reduce, weighted),
    )
    Counted.operations = 0
    results = interpret(
        graph.plan(config),
        lambda entry: Counted() * 1 if weighted else Counted(),
        lambda total: total / 1 if reduce == "mean" else total,
    )
    shape = structure.structure_of(graph)
    division = counts.divide(shape, config)
    assert counts.work(problem, shape, division) == 5 * Counted.operations
    assert division.pieces == len(graph.plan(config))
    # Levels run one after another, so the stated depth is at least any one row's chain.
    chain = max(result.depth for result in results)
    assert (
        chain <= counts.depth(problem, division) <= chain + config.chunk + 32 * len(division.merges)
    )
    assert config.schedule != "rows" or counts.depth(problem, division) == chain


@pytest.mark.parametrize("spec", ["powerlaw:n=4000", "uniform:n=4000", "grid:n=4000,shuffle=false"])
@pytest.mark.parametrize("capacity", [200, 2000])
def test_reuse_distances_give_the_misses_of_a_simulated_cache(spec, capacity):
    graph, cache, misses = wd.prepare(wd.load_graph(spec)), OrderedDict(), []
    for column in np.tile(graph.column_indices, 2).tolist():
        misses.append(cache.pop(column, True))
        cache[column] = False
        if len(cache) > capacity:
            cache.popitem(last=False)
    shares, distances = structure.structure_of(graph).distances(0, False)
    assert shares[distances > capacity].sum() == pytest.approx(
        np.mean(misses[graph.nnz :]), abs=0.05
    )


def measured(a):
    return structure.structure_of(wd.prepare(a))


def test_traffic_follows_order_skew_and_cache_size():
    def missed(a, profile=CPU):
        return traffic.gathers(measured(a), 256, 0, False, profile, cold=False).memory_bytes / a.nnz

    grid, uniform = wd.load_graph("grid:n=4e4"), wd.load_graph("uniform:n=4e4")
    assert missed(reorder(grid, "rcm")) < missed(grid) / 2
    assert missed(wd.load_graph("powerlaw:n=4e4")) < 0.8 * missed(uniform)
    assert missed(uniform, replace(CPU, cache_bytes=1 << 25)) == 0


@pytest.mark.parametrize("profile", [CPU, GPU])
def test_whole_rows_hit_the_depth_wall_and_the_choice_avoids_it(profile):
    even, skewed = (
        measured(wd.load_graph(f"hub:n=1e6,rows=5e4,share={share}")) for share in (0, 0.9)
    )

    def predicted(graph, schedule):
        return model.predict(SPMM, graph, choice.best(SPMM, graph, profile, schedule), profile)

    assert predicted(skewed, "rows").predicted_s > 4 * predicted(even, "rows").predicted_s
    assert predicted(skewed, "cut").predicted_s < 2 * predicted(even, "cut").predicted_s
    assert predicted(skewed, "rows").bound_by == "depth" != predicted(skewed, "cut").bound_by
    assert choice.best(SPMM, skewed, profile).schedule == "cut"


def test_bare_statistics_predict_about_what_the_graph_does():
    config = Config("cut", 4096, 512)
    real = model.predict(
        SPMM, measured(wd.load_graph("powerlaw:n=5e4,degree=16,alpha=2.3")), config, CPU
    )
    bare = model.predict(SPMM, structure.power_law(50_000, 800_000, 2.3), config, CPU)
    assert bare.predicted_s == pytest.approx(real.predicted_s, rel=0.15)


def test_hidden_communities_are_found_and_change_no_bit():
    a = wd.load_graph("communities:n=4e4,communities=40")
    graph, x = wd.prepare(a), np.random.default_rng(0).random((a.shape[1], 32), np.float32)
    config = choice.best(SPMM, structure.structure_of(graph), replace(CPU, processors=1))
    assert config.clustered
    given_order = replace(config, clustered=False)
    np.testing.assert_array_equal(
        wd.spmm(graph, x, schedule=config), wd.spmm(graph, x, schedule=given_order)
    )
    assert not choice.best(SPMM, measured(wd.load_graph("uniform:n=4e4")), CPU).clustered


def test_tuning_races_once_and_remembers(monkeypatch):
    a, x = wd.load_graph("powerlaw:n=2000,seed=7"), np.ones((2000, 8), np.float32)
    np.testing.assert_array_equal(wd.spmm(wd.prepare(a), x, schedule="tune"), a @ x)
    monkeypatch.delattr(tuning, "ranked")
    np.testing.assert_array_equal(wd.spmm(wd.prepare(a), x, schedule="tune"), a @ x)
    with pytest.raises(NameError):  # another width is another race
        wd.spmm(wd.prepare(a), x[:, :4], schedule="tune")


def test_tuning_on_cuda(cuda):
    a, x = wd.load_graph("karate"), np.ones((34, 8), np.float32)
    np.testing.assert_array_equal(wd.spmm(a, cuda.asarray(x), schedule="tune").get(), a @ x)
