"""The constants of one machine, and where measured ones are kept."""

import json
import re
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..cache import cache_folder, write_json

GATHER_BYTES = (64, 256, 1024)  # the row sizes whose gather bandwidth is measured


@dataclass(frozen=True)
class Profile:
    """Rates are for all processors together, in bytes or operations a second."""

    device: str  # "cpu" or "cuda"
    name: str
    source: str  # "measured", "disturbed" (measured on a busy machine), "reported" or "datasheet"
    processors: int  # CPU threads, or multiprocessors
    cache_bytes: int  # the last level
    memory_bytes: int
    bandwidth: float  # reading main memory in order
    flops: float  # float32
    step_s: float = 5e-7  # one dependent step: an addition on a CPU, a load on a GPU
    call_s: float = 0.0  # a call that has nothing to do; on a GPU the queue hides it
    launch_s: float = 3e-6  # starting all processors, and waiting for them
    near_cache_bytes: int = 1 << 18  # one processor's own
    vector_bytes: int = 16
    # Bandwidth by footprint in bytes. With none, it is guessed from `bandwidth` and `cache_bytes`.
    footprints: tuple[float, ...] = ()
    read: tuple[float, ...] = ()
    write: tuple[float, ...] = ()
    gather: tuple[tuple[float, ...], ...] = ()  # for each of GATHER_BYTES

    def seconds_per_byte(self, curve: tuple[float, ...], footprint: ArrayLike) -> NDArray[Any]:
        """The cost of a byte that was last touched `footprint` bytes ago, along one curve."""
        footprints, rates = self.footprints, curve
        if not curve:
            footprints = self.cache_bytes / 2, self.cache_bytes * 2
            rates = 2.5 * self.bandwidth, self.bandwidth
        where = np.log(np.maximum(footprint, 1))
        return np.asarray(np.interp(where, np.log(footprints), np.reciprocal(rates)))

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        def frozen(value: Any) -> Any:
            return tuple(map(frozen, value)) if isinstance(value, list) else value

        return cls(**{name: frozen(value) for name, value in fields.items()})

    @property
    def path(self) -> Path:
        """Where this machine's measured profile is kept."""
        name = re.sub(r"\W+", "-", self.name).strip("-")
        return cache_folder("profiles") / f"{self.device}-{name}-{self.processors}.json"

    def store(self) -> None:
        write_json(self.path, asdict(self))


def stored_or(reported: Profile) -> Profile:
    """The profile measured earlier on this machine, or else the reported one."""
    try:
        return Profile.from_json(json.loads(reported.path.read_text()))
    except (OSError, ValueError, TypeError):  # none, or one of another version: measure again
        return reported
