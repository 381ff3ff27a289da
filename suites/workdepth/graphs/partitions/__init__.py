"""Share a graph among parts, by cutting its edges or its vertices, and say what that costs."""

from workdepth.graphs.partitions.methods import EDGE_CUTS, METHODS, VERTEX_CUTS, partition
from workdepth.graphs.partitions.placement import Partition
from workdepth.graphs.partitions.quality import Quality, expected_quality, figures, quality

__all__ = [
    "EDGE_CUTS",
    "METHODS",
    "VERTEX_CUTS",
    "Partition",
    "Quality",
    "expected_quality",
    "figures",
    "partition",
    "quality",
]
