"""Graphs to measure on: generated, read from a file or fetched by name; described; reordered."""

from workdepth.graphs.catalogue import NamedGraph, named_graphs
from workdepth.graphs.generators import GENERATORS
from workdepth.graphs.graph import Graph
from workdepth.graphs.options import GraphError, ReadOptions
from workdepth.graphs.orders import ORDERS, reorder
from workdepth.graphs.samplers import SAMPLERS
from workdepth.graphs.sources import (
    beside,
    expand,
    expected_size,
    fingerprint,
    graph_name,
    is_generated,
    load_graph,
    read_graph,
)
from workdepth.graphs.statistics import describe, tail_exponent

__all__ = [
    "GENERATORS",
    "ORDERS",
    "SAMPLERS",
    "Graph",
    "GraphError",
    "NamedGraph",
    "ReadOptions",
    "beside",
    "describe",
    "expand",
    "expected_size",
    "fingerprint",
    "graph_name",
    "is_generated",
    "load_graph",
    "named_graphs",
    "read_graph",
    "reorder",
    "tail_exponent",
]
