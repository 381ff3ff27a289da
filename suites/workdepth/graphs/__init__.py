"""Graphs to measure on: generated, read from a file or fetched by name; described; reordered."""

from workdepth.graphs.catalogue import NamedGraph, named_graphs
from workdepth.graphs.generators import GENERATORS
from workdepth.graphs.graph import Graph
from workdepth.graphs.options import GraphError, ReadOptions
from workdepth.graphs.orders import ORDERS, reorder
from workdepth.graphs.sources import (
    expand,
    expected_size,
    fingerprint,
    graph_name,
    load_graph,
    read_graph,
)
from workdepth.graphs.statistics import describe, tail_exponent

__all__ = [
    "GENERATORS",
    "ORDERS",
    "Graph",
    "GraphError",
    "NamedGraph",
    "ReadOptions",
    "describe",
    "expand",
    "expected_size",
    "fingerprint",
    "graph_name",
    "load_graph",
    "named_graphs",
    "read_graph",
    "reorder",
    "tail_exponent",
]
