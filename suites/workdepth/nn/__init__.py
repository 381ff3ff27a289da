"""Graph neural networks as torch modules on our kernels. See docs/models.md."""

from importlib.util import find_spec

from workdepth.extras import install_line

if not find_spec("torch"):
    raise ModuleNotFoundError(
        f"workdepth.nn needs the extra `torch`. Install it with: {install_line('torch')}",
        name="torch",
    )

from .edges import graph_of
from .gat_conv import GATConv
from .gcn_conv import GCNConv
from .local import (
    AGNN,
    GAT,
    GCN,
    GIN,
    CommNet,
    DotAttention,
    EdgeConv1,
    EdgeConv5,
    GatedGCN,
    MoNet,
    SAGEMean,
    SAGEPool,
)
from .polynomial import DCNN, GDC, LINE, SDNE, SGC, ChebNet, DeepWalk, Node2Vec
from .rational import ARMA, PPNP, AutoRegress, ParWalks
from .sage_conv import SAGEConv

__all__ = [
    "AGNN",
    "ARMA",
    "DCNN",
    "GAT",
    "GCN",
    "GDC",
    "GIN",
    "LINE",
    "PPNP",
    "SDNE",
    "SGC",
    "AutoRegress",
    "ChebNet",
    "CommNet",
    "DeepWalk",
    "DotAttention",
    "EdgeConv1",
    "EdgeConv5",
    "GATConv",
    "GCNConv",
    "GatedGCN",
    "MoNet",
    "Node2Vec",
    "ParWalks",
    "SAGEConv",
    "SAGEMean",
    "SAGEPool",
    "graph_of",
]
