import pytest
from hypothesis import given
from hypothesis import strategies as st

from workdepth_kernels import SCHEDULES, Config
from workdepth_kernels.cost.cuda_tiles import MOST_GAT_SLOTS, propose, team, workers
from workdepth_kernels.cost.profile import Profile
from workdepth_kernels.problem import ITEM_BYTES, Problem

LARGE = Profile(
    device="cuda",
    name="a large GPU",
    source="datasheet",
    processors=132,
    cache_bytes=50 << 20,
    memory_bytes=80 << 30,
    bandwidth=3e12,
    flops=6e13,
)
counts = st.integers(1, 2**31 - 1)


@pytest.mark.parametrize("op", SCHEDULES)
@given(st.integers(1, 700), st.sampled_from(list(ITEM_BYTES)), counts, counts, counts)
def test_proposals_are_few_distinct_and_fit_a_warp(op, k, dtype, rows, cols, nnz):
    heads = 3 if op == "gat" else 1
    problem = Problem(op, heads * k, dtype, heads=heads)
    for schedule in SCHEDULES[op]:
        configs = propose(schedule, problem, rows, cols, nnz, LARGE)
        assert 1 <= len(set(configs)) == len(configs) <= 6
        for config in configs:
            shape = team(problem, config)
            assert config.schedule == schedule
            assert 32 % shape.size == 0 and k % shape.vector == 0
            assert workers(problem, config, LARGE)[2] * shape.features >= problem.width
            # A cut row's parts are more than half full.
            assert op != "gat" or 2 * nnz / config.chunk <= MOST_GAT_SLOTS


def test_features_are_sliced_only_when_gathered_rows_overflow_the_cache():
    def best(op, cols):
        return propose("cut", Problem(op, 128), cols, cols, 100 * cols, LARGE)[0].features

    assert [best("spmm", cols) for cols in (40_000, 90_000, 200_000)] == [0, 64, 32]
    assert best("segment", 200_000) == 0


@pytest.mark.parametrize("width", range(1, 9))
def test_narrow_widths_split_a_long_piece_between_lanes(width):
    _, step, _ = workers(Problem("spmm", width), Config("cut", chunk=256), LARGE)
    assert 256 / step <= 16
