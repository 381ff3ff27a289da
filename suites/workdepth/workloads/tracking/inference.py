"""Ready the network for one graph and one set of weights."""

from collections.abc import Callable
from typing import Any

from workdepth_kernels.devices import Array, get_device
from workdepth_kernels.structures import as_graph

from .network import Weights
from .wiring import Wiring, maps_of


def classifier(a: Any, weights: Weights, device: str = "cpu") -> Callable[[Array], Array]:
    """A function from the hits' coordinates, (hits, 3) in float32, to a score for each entry of a.

    `a` is one event or a batch. It and the weights are copied: later changes do not reach them.
    """
    where, wiring, maps = get_device(device), Wiring.of(as_graph(a)), maps_of(weights)
    if where.name == "cpu":
        from .cpu import bind  # Numba is slow to import

        return bind(wiring, maps)
    from .cuda import Captured

    return Captured(wiring, maps, where)
