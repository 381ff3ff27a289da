"""What this CPU says about itself."""

from functools import cache
from pathlib import Path

import numba
import psutil
from numba.core.registry import cpu_target

from ..cost.profile import Profile

_USUAL_CACHES = [1 << 20, 16 << 20]  # where the system does not list them


@cache
def host_vectors() -> tuple[int, int]:
    """The bytes in a vector, and how many vectors a kernel may keep in registers."""
    triple, _, features = cpu_target.target_context.codegen().magic_tuple()
    flags = features.split(",")
    if "+avx512f" in flags:
        return 64, 16
    if "+avx" in flags:
        return 32, 8
    return 16, 16 if triple.startswith(("aarch64", "arm64")) else 8


@cache
def reported_profile() -> Profile:
    """Rates are typical ones for a core with these vectors: enough to choose a schedule."""
    threads, (vector_bytes, _) = numba.config.NUMBA_NUM_THREADS, host_vectors()
    listed = Path("/sys/devices/system/cpu/cpu0/cache").glob("index*/size")
    caches = sorted(1024 * int(path.read_text().strip("K\n")) for path in listed)
    near_cache, last_cache = caches[-2:] if len(caches) > 2 else _USUAL_CACHES
    return Profile(
        device="cpu",
        name=cpu_target.target_context.codegen().magic_tuple()[1],
        source="reported",
        processors=threads,
        cache_bytes=last_cache,
        memory_bytes=psutil.virtual_memory().total,
        bandwidth=15e9 * min(threads, 4),
        flops=3e9 * min(vector_bytes, 32) * threads,
        step_s=1.3e-9,
        call_s=8e-6,
        near_cache_bytes=near_cache,
        vector_bytes=vector_bytes,
    )
