"""The constants of one machine."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Profile:
    device: str  # "cpu" or "cuda"
    name: str
    source: str  # "measured", "reported" or "datasheet"
    processors: int  # CPU threads, or multiprocessors
    cache_bytes: int  # the last level
    memory_bytes: int
    bandwidth: float  # bytes a second, to and from main memory
    flops: float  # float32, all processors together
