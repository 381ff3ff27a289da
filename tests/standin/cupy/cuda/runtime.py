"""A tiny made-up machine, so that small inputs already overflow its cache and fill its lanes."""

# ruff: noqa: N802

from . import memory

_PROPERTIES = {
    "name": b"host stand-in (not a GPU)",
    "major": 9,
    "minor": 0,
    "multiProcessorCount": 2,
    "maxThreadsPerMultiProcessor": 2048,
    "maxThreadsPerBlock": 1024,
    "warpSize": 32,
    "l2CacheSize": 64 << 10,
    "totalGlobalMem": memory.CAPACITY,
    "clockRate": 1_000_000,
    "memoryClockRate": 1_000_000,
    "memoryBusWidth": 64,
    "pciBusID": 0,
    "pciDeviceID": 0,
    "pciDomainID": 0,
}


class CUDARuntimeError(RuntimeError):
    pass


class _MadeUpClock:
    milliseconds = 0.0

    def advance(self):
        self.milliseconds += 1.0


made_up_clock = _MadeUpClock()


def getDeviceCount():
    return 1


def getDevice():
    return 0


def getDeviceProperties(device):
    if device != 0:
        raise CUDARuntimeError("cudaErrorInvalidDevice: invalid device ordinal")
    return dict(_PROPERTIES)


def deviceSynchronize():
    pass


def driverGetVersion():
    return 13000


def runtimeGetVersion():
    return 13000


def memGetInfo():
    return memory.CAPACITY - memory.get_default_memory_pool().used_bytes(), memory.CAPACITY
