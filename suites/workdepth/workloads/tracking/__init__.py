"""The particle-tracking network. To train it, see `module`, which needs torch."""

from workdepth.bench.operation import Operation
from workdepth.graphs.generators.tracks import Events, Tracks

from .inference import classifier
from .network import LAYERS, random_weights
from .operation import TRACKING
from .reference import dense_scores

__all__ = ["LAYERS", "Events", "Tracks", "classifier", "dense_scores", "random_weights"]

OPERATIONS: dict[str, Operation] = {"tracking": TRACKING}
