"""`workdepth check`: the awkward cases, through every variant, on a real device."""

from collections.abc import Iterator

import psutil

from workdepth_kernels.devices import get_device

from .awkward import AWKWARD, HEAVY, MEMORY_NEEDED
from .examples import DTYPES, faults


def check_device(device: str, quick: bool = False) -> Iterator[tuple[str, list[str] | None]]:
    """Yield each kind of input with what went wrong on it, or None if it does not fit."""
    for label, examples in AWKWARD.items():
        if quick and label in HEAVY:
            continue
        memory = (
            psutil.virtual_memory().available
            if device == "cpu"
            else get_device(device).profile().memory_bytes
        )
        if MEMORY_NEEDED.get(label, 0) > memory:
            yield label, None
        else:
            yield (
                label,
                [
                    fault
                    for each in examples()
                    for dtype in DTYPES[device]
                    for fault in faults(each, device, dtype)
                ],
            )
