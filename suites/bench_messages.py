"""Custom messages beside SpMM, and beside torch's gathers: `pytest suites/bench_messages.py`."""

from functools import partial
from typing import Any

import numpy as np
import pytest
from pytest_benchmark.fixture import BenchmarkFixture

import workdepth as wd

pytestmark = pytest.mark.parametrize("width", [16, 64])


@pytest.fixture(scope="module")
def a() -> Any:
    return wd.load_graph("powerlaw:n=1e5,degree=16")


def features(a: Any, width: int) -> Any:
    return np.random.default_rng(0).standard_normal((3, a.shape[0], width), np.float32)


@pytest.mark.parametrize("way", ["spmm", "aggregate"])
def test_weighted_sum(benchmark: BenchmarkFixture, a: Any, width: int, way: str) -> None:
    g, (x, out, _) = wd.prepare(a), features(a, width)
    call = {
        "spmm": partial(wd.spmm, g, x, out=out),
        "aggregate": partial(wd.aggregate, g, lambda dst, src, w: w * src, (), x, out=out),
    }[way]
    benchmark.group = f"w * src, width {width}"
    np.testing.assert_allclose(call(), a @ x, atol=1e-2)
    benchmark(call)


@pytest.mark.parametrize("way", ["torch", "torch.compile", "aggregate"])
def test_gate(benchmark: BenchmarkFixture, a: Any, width: int, way: str) -> None:
    torch = pytest.importorskip("torch")
    g, (query, key, value) = wd.prepare(a), torch.from_numpy(features(a, width))
    rows, columns = (torch.from_numpy(each).long() for each in a.tocoo().coords)

    def gathered() -> Any:
        gates = query.index_select(0, rows).add_(key.index_select(0, columns)).sigmoid_()
        return torch.zeros_like(query).index_add_(
            0, rows, gates.mul_(value.index_select(0, columns))
        )

    def gate(dst: Any, src: Any, w: Any) -> Any:
        return torch.sigmoid(dst + src[0]) * src[1]

    call = partial(wd.aggregate, g, gate, query, (key, value)) if way == "aggregate" else gathered
    call = torch.compile(call, dynamic=False) if way == "torch.compile" else call
    benchmark.group = f"sigmoid(dst + src[0]) * src[1], width {width}"
    torch.testing.assert_close(call(), gathered(), atol=1e-2, rtol=1e-3)
    benchmark(call)
