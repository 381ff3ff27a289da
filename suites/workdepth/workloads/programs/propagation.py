"""Sum-product belief propagation over a Potts model, in logarithms. It is exact on a tree.

P(labels) is proportional to exp(sum of evidence[v, label v] + coupling * edges whose ends agree).
"""

import numpy as np
from scipy.sparse import csr_array

from workdepth.graphs.graph import Array, Matrix

from .program import Edge, NotConvergedError, VertexProgram

_MOST_ROUNDS = 1000


def softmax(logits: Array) -> Array:
    # With few labels, NumPy reduces far faster across whole columns than along each row.
    by_label = np.ascontiguousarray(logits.T)
    weights: Array = np.exp(by_label - by_label.max(axis=0))
    weights /= weights.sum(axis=0)
    return weights.T


def propagation_program(evidence: Array, coupling: float, tolerance: float) -> VertexProgram:
    """A vertex holds its belief, which starts as its evidence. The softmax is its marginal."""
    reward = float(np.expm1(coupling))

    def gather(edge: Edge) -> Array:
        """What the source believes, leaving out what the target told it."""
        return np.log1p(reward * softmax(edge.source - edge.reply))

    return VertexProgram(
        gather=gather,
        apply=lambda vertex, total: evidence[vertex.id] + total,
        scatter=lambda old, new: abs(new - old),
        tolerance=tolerance,
    )


def plain_propagation(graph: Matrix, evidence: Array, coupling: float, tolerance: float) -> Array:
    """The same beliefs by NumPy and SciPy alone, with every message renewed in every round."""
    entries, labels = np.arange(graph.nnz), evidence.shape[1]
    back = csr_array((entries, graph.indices, graph.indptr), graph.shape).T.tocsr().data
    into_rows = csr_array((graph.data, entries, graph.indptr), (graph.shape[0], graph.nnz))
    potts = np.exp(coupling * np.eye(labels, dtype=evidence.dtype))
    messages, beliefs = np.zeros((graph.nnz, labels), evidence.dtype), evidence
    for _ in range(_MOST_ROUNDS):
        cavities = beliefs.take(graph.indices, axis=0) - messages.take(back, axis=0)
        before, messages = messages, np.log(softmax(cavities) @ potts)
        beliefs = evidence + into_rows @ messages
        if abs(messages - before).max(initial=0) <= tolerance:
            return np.asarray(beliefs)
    raise NotConvergedError(f"belief propagation still moves after {_MOST_ROUNDS:,} rounds")
