"""The validator is itself tested, with corrupt results."""

import numpy as np
import pytest

from workdepth.bench.awkward import with_degrees
from workdepth.bench.checking import check
from workdepth.bench.entries import Entries
from workdepth.bench.kernels import KERNELS, draw
from workdepth.bench.sampling import Effort, calls_per_sample, is_enough

A = with_degrees([200_000, 3, 0], 1000)
A.data = A.data.astype(np.float32)


def verdict(corrupt, exact=False, reduce="sum", precision=None):
    x = draw(np.random.default_rng(0), (1000, 4), np.dtype(np.float32), exact)
    reference = KERNELS["spmm"].reference(Entries.of(A), {"x": x}, reduce)
    divisors = np.maximum(1, np.diff(A.indptr))[:, None] if reduce == "mean" else 1
    result = corrupt(A, x) / np.float32(divisors)
    return check(result, (3, 4), reference, "float32", precision, exact)


def without_one_entry(a, x):
    fewer = a.copy()
    fewer.data[12345] = 0
    return fewer @ x


def with_value(value):
    def corrupt(a, x):
        result = a @ x
        result[2, 1] = value
        return result

    return corrupt


def in_half_precision(a, x):
    return a @ x.astype(np.float16).astype(np.float32)


@pytest.mark.parametrize("reduce", ["sum", "mean"])
@pytest.mark.parametrize("exact", [False, True])
def test_a_right_result_passes(exact, reduce):
    assert verdict(lambda a, x: a @ x, exact, reduce).fault == ""


@pytest.mark.parametrize("reduce", ["sum", "mean"])
def test_an_entry_lost_from_a_hub_shows_only_on_small_integers(reduce):
    assert verdict(without_one_entry, False, reduce).fault == ""
    assert "on small integers" in verdict(without_one_entry, True, reduce).fault


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e-30])
def test_one_bad_value_is_found_and_located(value):
    assert "1 of 12 values are wrong; at [2, 1]" in verdict(with_value(value)).fault


def test_lower_precision_must_be_declared():
    assert verdict(in_half_precision).fault
    assert verdict(in_half_precision, precision="tf32").fault == ""
    assert verdict(lambda a, x: (a @ x) * np.float32(1.00001)).fault


def test_shape_and_type_are_checked():
    assert "shape (4, 3)" in verdict(lambda a, x: (a @ x).T).fault
    assert "type float64" in verdict(lambda a, x: a @ x.astype(float)).fault


def test_sampling_stops_when_steady_or_at_the_cap():
    effort, steady = Effort(max_time_s=1), [[1.0, 1.001, 9.0]] * 7
    noisy = [[1 + 0.1 * step] for step in range(9)]
    assert is_enough(steady, 0.1, effort)
    assert not is_enough(steady[:6], 0.1, effort)
    assert not is_enough(noisy, 0.9, effort)
    assert is_enough(noisy, 1.0, effort)
    assert not is_enough(noisy[:2], 100.0, effort)


def test_only_short_calls_are_batched():
    assert [calls_per_sample(time) for time in (0, 1e-7, 1e-4, 1)] == [100, 100, 4, 1]
