"""`workdepth check`: the awkward cases, through every variant, on a real device."""

from collections.abc import Iterator
from itertools import chain

import psutil

from workdepth_kernels.devices import get_device

from .awkward import AWKWARD, HEAVY, MEMORY_NEEDED
from .examples import DTYPES, faults


def check_device(device: str, quick: bool = False) -> Iterator[tuple[str, list[str] | None]]:
    """Yield each kind of input with what went wrong on it, or None if it does not fit."""
    for label, examples in AWKWARD.items():
        if quick and label in HEAVY:
            continue
        if MEMORY_NEEDED.get(label, 0) > _memory(device):
            yield label, None
            continue
        found = (faults(each, device, dtype) for each in examples() for dtype in DTYPES[device])
        yield label, [*chain.from_iterable(found)]


def _memory(device: str) -> float:
    if device == "cpu":
        return psutil.virtual_memory().available
    return get_device(device).profile().memory_bytes
