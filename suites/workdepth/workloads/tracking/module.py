"""The sparse form as a torch module, for training. Every gather and sum is an SpMM of ours."""

from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array

from workdepth_kernels import PreparedGraph, prepare, spmm
from workdepth_kernels.devices import host_array
from workdepth_kernels.structures import as_graph

from .network import FEATURES, LAYERS, Weights
from .wiring import checked, ends_of

Tensor = Any


class SegmentClassifier(torch.nn.Module):
    def __init__(self, weights: Weights | None = None) -> None:
        super().__init__()
        for name, layer in LAYERS.items():
            linear = torch.nn.Linear(layer.inputs, layer.outputs)
            if weights is not None:
                matrix = torch.tensor(checked(weights, name))
                linear.load_state_dict({"weight": matrix[:-1].T, "bias": matrix[-1]})
            self.add_module(name, linear)

    def weights(self) -> Weights:
        """A copy of the parameters, as `classifier` and `dense_scores` take them."""
        return {
            name: host_array(torch.vstack([linear.weight.T, linear.bias]))
            for name, linear in self.named_children()
        }

    def forward(self, a: Any, coordinates: Tensor) -> Tensor:
        return torch.sigmoid(self.logits(a, coordinates))

    def logits(self, a: Any, coordinates: Tensor) -> Tensor:
        """The scores before their sigmoid, which a loss takes more accurately. Prepare `a` once."""
        graph, x = as_graph(a), coordinates
        h = torch.hstack([torch.tanh(self.input(x)), x])
        w = torch.sigmoid(self._edge_network(graph, h))
        sums = spmm(graph, h, values=w), spmm(graph.transposed, h, values=w)
        hidden = torch.tanh(self.node_hidden(torch.hstack([*sums, h])))
        h = torch.hstack([torch.tanh(self.node_out(hidden)), x])
        return self._edge_network(graph, h)

    def _edge_network(self, graph: PreparedGraph, h: Tensor) -> Tensor:
        as_source, as_target = self.edge_hidden.weight.split(FEATURES, dim=1)
        ends = torch.vstack([h @ as_source.T, h @ as_target.T + self.edge_hidden.bias])
        incidence = graph.remember(_incidence, lambda: _incidence(graph))
        return self.edge_out(torch.tanh(spmm(incidence, ends))).squeeze(1)


def _incidence(graph: PreparedGraph) -> PreparedGraph:
    """The published pair of matrices, transposed and side by side: a row for each segment."""
    sources, targets = ends_of(graph)
    columns = np.column_stack([sources, targets + np.int64(graph.rows)]).ravel()
    offsets = np.arange(0, len(columns) + 1, 2)
    return prepare(
        csr_array((np.ones(len(columns)), columns, offsets), (graph.nnz, 2 * graph.rows))
    )
