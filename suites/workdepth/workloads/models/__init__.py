"""Graph neural networks. A new one is a module in `workdepth.nn` and an entry in either table."""

from workdepth.bench.operation import Operation

from .filters import FILTERS
from .local import CONVS, LOCAL
from .model import Model
from .posing import operation

MODELS: dict[str, Model] = LOCAL | CONVS | FILTERS
OPERATIONS: dict[str, Operation] = {name: operation(model) for name, model in MODELS.items()}
