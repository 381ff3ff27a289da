"""The device, its streams and its events. Work is done at once, so nothing ever waits."""

import itertools
import threading

from . import graph, memory, runtime
from .memory import MemoryPointer, UnownedMemory

__all__ = ["MemoryPointer", "UnownedMemory", "memory", "runtime"]

_stream_pointers = itertools.count(16)


def set_allocator(allocator=None):
    """There is no pool to turn off."""


class Device:
    pci_bus_id = "ffff:ff:1f.0"

    def __init__(self, device=None):
        self.id = int(device or 0)

    def __enter__(self):
        return self.use()

    def __exit__(self, *exception):
        pass

    def use(self):
        runtime.getDeviceProperties(self.id)
        return self

    def synchronize(self):
        pass


class Stream:
    def __init__(self, null=False, non_blocking=False):
        self.ptr = 0 if null else next(_stream_pointers)

    @classmethod
    def from_external(cls, foreign):
        stream = cls()
        _, stream.ptr = foreign.__cuda_stream__()
        return stream

    def __enter__(self):
        _current.streams.append(self)
        return self

    def __exit__(self, *exception):
        _current.streams.pop()

    def synchronize(self):
        graph.refuse_in_capture("waiting")

    def begin_capture(self):
        graph.begin(self)

    def end_capture(self):
        return graph.end(self)


Stream.null = Stream(null=True)


class _Current(threading.local):
    def __init__(self):
        self.streams = [Stream.null]


_current = _Current()


def get_current_stream():
    return _current.streams[-1]


class Event:
    """Reads a made-up clock, which advances by a fixed step for each launch or copy."""

    done = True

    def __init__(self, block=False, disable_timing=False):
        self.reading = None

    def record(self, stream=None):
        self.reading = runtime.made_up_clock.milliseconds

    def synchronize(self):
        pass


def get_elapsed_time(start_event, end_event):
    if start_event.reading is None or end_event.reading is None:
        raise runtime.CUDARuntimeError("cudaErrorInvalidResourceHandle: an event was not recorded")
    return end_event.reading - start_event.reading
