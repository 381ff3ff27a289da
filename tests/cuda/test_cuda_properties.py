"""Seeded random problems and configurations, against the suite's float64 reference."""

import numpy as np
import pytest

from workdepth.bench.awkward import with_degrees
from workdepth.bench.examples import DTYPES, Example, faults
from workdepth.bench.kernels import KERNELS, draw_operands
from workdepth_kernels import SCHEDULES, Config, prepare
from workdepth_kernels.devices import numpy_dtype
from workdepth_kernels.problem import REDUCTIONS

VARIANTS = [(op, schedule) for op, schedules in SCHEDULES.items() for schedule in schedules]
SEEDS = range(8)


def random_case(op, schedule, seed):
    rng = np.random.default_rng([seed, VARIANTS.index((op, schedule))])

    def one_of(*options):
        return options[rng.integers(len(options))]

    heads = one_of(1, 2, 3, 8) if op == "gat" else 1
    # Odd seeds are wide. Even ones are narrow with long chunks, so that workers split a piece.
    is_wide = seed % 2
    width = one_of(24, 40, 65, 128, 150, 264, 520) if is_wide else one_of(1, 2, 3, 4, 6, 8, 16)
    config = Config(
        schedule,
        chunk=one_of(1, 2, 5, 32, 130) if is_wide else one_of(3, 128, 200, 256, 1024),
        window=one_of(0, 4, 1024),
        features=one_of(0, 0, 8, 32, 100),
        gathers=one_of(0, 1, 2, 4, 8),
    )
    hub = 140 if is_wide else 1100
    degrees = rng.permutation([0, 0, hub, hub // 3, *np.minimum(rng.zipf(1.6, 35), 70)])
    a = with_degrees(degrees.tolist(), cols=23)
    if rng.integers(3) == 0:
        a.data[:] = 1
    reduce = REDUCTIONS[rng.integers(4)] if "reduce" in KERNELS[op].axes else "sum"
    edge_values = op == "spmm" and seed % 3 == 0
    example = Example(op, a, -(-width // heads) * heads, reduce, heads, edge_values=edge_values)
    return example, DTYPES["cuda"][seed // 2 % 4], config


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("op", "schedule"), VARIANTS)
def test_results_match_the_reference(cuda, op, schedule, seed):
    example, dtype, config = random_case(op, schedule, seed)
    assert list(faults(example, "cuda", dtype, [config])) == []


@pytest.mark.parametrize(("op", "schedule"), VARIANTS)
def test_the_order_of_threads_changes_no_bit(standin, op, schedule):
    for seed in SEEDS[:4]:
        example, dtype, config = random_case(op, schedule, seed)
        a, operation = example.a, KERNELS[op]
        shapes = operation.shapes(*a.shape, a.nnz, example.width, example.heads)
        exact = schedule == "atomic"  # only sums without rounding are free of their order
        dense = draw_operands(op, shapes, np.random.default_rng(0), numpy_dtype(dtype), exact)
        operands = {name: standin.asarray(array) for name, array in dense.items()}
        call = operation.bound_call(prepare(a), operands, example.reduce, schedule=config)
        forwards = call().get()
        with standin.reversed_threads():
            assert call().get().tobytes() == forwards.tobytes()


@pytest.mark.parametrize("op", SCHEDULES)
def test_a_tree_of_several_levels(cuda, op):
    a, config = with_degrees([3, 1100, 0, 33, 1], cols=9), Config("cut", chunk=1)
    assert prepare(a).plan(config).merge.merge.merge is not None
    assert list(faults(Example(op, a, heads=2), "cuda", "float32", [config])) == []


@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize("op", SCHEDULES)
def test_feature_slices_with_a_short_last_one(cuda, op, dtype):
    example = Example(op, with_degrees([9, 0, 2], cols=5), width=40, heads=5)
    assert list(faults(example, "cuda", dtype, [Config("cut", chunk=4, features=16)])) == []


@pytest.mark.parametrize("mask", [-1e30, float(np.finfo(np.float32).min)])
def test_a_huge_finite_mask_is_a_score_like_any_other(cuda, mask):
    a, scores = with_degrees([9, 2], cols=4), np.full((4, 1), mask)
    given = {"score_src": scores, "score_dst": np.zeros((2, 1)), "h": np.ones((4, 1, 1))}
    example = Example("gat", a, width=1, given=given, expected=[1, 1])
    assert list(faults(example, "cuda", "float32")) == []
