"""How fast graphs are read, generated and reordered: `pytest suites/bench_graphs.py`."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import csv
from pytest_benchmark.fixture import BenchmarkFixture
from scipy.sparse import coo_array

from workdepth.graphs import GENERATORS, ORDERS, load_graph, reorder
from workdepth.graphs.generators import parse_spec

LINES, VERTICES = 10_000_000, 1_000_000


@pytest.fixture(scope="module")
def edge_list(tmp_path_factory: pytest.TempPathFactory) -> Path:
    path = tmp_path_factory.mktemp("edges") / "edges.csv"
    sources, targets = np.random.default_rng(0).integers(VERTICES, size=(2, LINES))
    csv.write_csv(pa.table({"source": sources, "target": targets}), path)
    return path


def bare_parse_and_convert(path: Path) -> Any:
    rows, cols = map(np.asarray, csv.read_csv(path).columns)
    return coo_array((np.ones(len(rows)), (rows, cols))).tocsr()


@pytest.mark.benchmark(group="read 10 million lines")
@pytest.mark.parametrize("read", [bare_parse_and_convert, load_graph])
def test_read(benchmark: BenchmarkFixture, edge_list: Path, read: Any) -> None:
    assert benchmark(read, edge_list).sum() == LINES


@pytest.mark.benchmark(group="generate 100,000 vertices")
@pytest.mark.parametrize("kind", GENERATORS)
def test_generate(benchmark: BenchmarkFixture, kind: str) -> None:
    generator = parse_spec(f"{kind}:n=1e5")
    assert benchmark(generator.build, np.random.default_rng(0)).nnz == generator.entries


@pytest.mark.benchmark(group="reorder 1.6 million entries")
@pytest.mark.parametrize("order", ORDERS[1:])
def test_reorder(benchmark: BenchmarkFixture, order: str) -> None:
    matrix = load_graph("powerlaw:n=1e5,communities=100")
    assert benchmark(reorder, matrix, order).nnz == matrix.nnz
