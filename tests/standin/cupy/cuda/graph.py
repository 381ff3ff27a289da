"""Stream capture. Launches are recorded and not run; anything else on the device is refused.

CuPy would let a pool allocate, and would capture a copy. This is stricter.
"""

import threading
import weakref

from .runtime import CUDARuntimeError


class _Capture(threading.local):
    stream = None
    launches = None


_capture = _Capture()


class Graph:
    """As a real graph, it keeps addresses and not the memory at them."""

    def __init__(self, launches):
        self.launches = launches

    def launch(self, stream=None):
        for run, blocks in self.launches:
            if any(block() is None for block in blocks):
                raise CUDARuntimeError("cudaErrorIllegalAddress: a graph's memory has been freed")
            run()


def begin(stream):
    if not stream.ptr or _capture.stream:
        raise CUDARuntimeError("cudaErrorStreamCaptureUnsupported: the default stream, or twice")
    _capture.stream, _capture.launches = stream, []


def end(stream):
    if _capture.stream is not stream:
        raise CUDARuntimeError("cudaErrorIllegalState: the stream is not capturing")
    _capture.stream = None
    return Graph(_capture.launches)


def launch(stream, run, blocks):
    """Run a kernel, or record it if its stream is capturing. `blocks` are the memory it uses."""
    if _capture.stream is stream:
        _capture.launches.append((run, [weakref.ref(block) for block in blocks]))
    else:
        run()


def refuse_in_capture(action):
    if _capture.stream:
        raise CUDARuntimeError(f"cudaErrorStreamCaptureUnsupported: {action} during a capture")
