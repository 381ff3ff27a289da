"""A GPU's constants, from the probes, timed as any contestant is."""

from dataclasses import replace
from functools import partial
from statistics import median

from workdepth_kernels.cost.profile import GATHER_BYTES, Profile

from . import Call, Rig
from .cuda_probes import BLOCK, BLOCK_BYTES, VISITS, Probes, table_size

_WAKE_S = 0.2  # an idle GPU has lowered its clock
_STEPS = 2048
_FOOTPRINTS = 10


def calibrate(rig: Rig, probes: Probes, machine: Profile) -> Profile:
    total = table_size(min(16 * machine.cache_bytes, machine.memory_bytes // 16))
    sizes = (total >> halvings for halvings in reversed(range(_FOOTPRINTS)))
    footprints = [size for size in sizes if size >= BLOCK_BYTES]
    table = rig.empty((total,), "uint8")
    probes.write(table, total, total)
    probes.delay(_WAKE_S)

    def seconds(call: Call, calls: int = 1, cold: bool = False) -> float:
        return median(rig.sample(call, calls, cold).time_s for _ in range(3))

    def curve(probe: partial[None]) -> tuple[float, ...]:
        return tuple(total / seconds(partial(probe, size, total)) for size in footprints)

    read, blocks = curve(partial(probes.read, table)), 2048 // BLOCK * machine.processors
    operations = 2 * VISITS * _STEPS * BLOCK * blocks
    return replace(
        machine,
        source="measured",
        bandwidth=read[-1],
        flops=operations / seconds(partial(probes.multiply, blocks, _STEPS)),
        step_s=seconds(partial(probes.chase, table, _STEPS), cold=True) / _STEPS,
        launch_s=seconds(partial(probes.multiply, machine.processors, 0), calls=50),
        footprints=tuple(footprints),
        read=read,
        write=curve(partial(probes.write, table)),
        gather=tuple(curve(partial(probes.read, table, row_bytes=size)) for size in GATHER_BYTES),
    )
