"""Fixtures that decide what `import cupy` gives, in this process and in those that it starts."""

import importlib
import os
import shutil
import sys
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import pytest

from workdepth.bench.rigs import get_rig
from workdepth_kernels.devices import get_device

FOLDER = str(Path(__file__).parent)

_standin_modules = {}  # kept between tests, with the kernels that they have compiled


@pytest.fixture
def standin():
    """The host stand-in, as the module `cupy`."""
    if sys.platform != "linux" or not shutil.which("g++"):
        pytest.skip("the host stand-in needs Linux and g++")
    with _standin_as_cupy():
        yield importlib.import_module("cupy")


@pytest.fixture(params=["standin", pytest.param("gpu", marks=pytest.mark.gpu)])
def cuda(request):
    """The module `cupy`: first the host stand-in, then the real one if there is a GPU."""
    if request.param == "standin":
        return request.getfixturevalue("standin")
    if reason := _why_no_gpu():
        pytest.skip(reason)
    return importlib.import_module("cupy")


@contextmanager
def _standin_as_cupy():
    real = _swap_modules(_standin_modules)
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.syspath_prepend(FOLDER)
            patch.setenv("PYTHONPATH", FOLDER, prepend=os.pathsep)
            yield
    finally:
        _standin_modules.update(_swap_modules(real))


def _swap_modules(incoming):
    names = [name for name in sys.modules if name.partition(".")[0] in ("cupy", "cupyx", "nvmath")]
    outgoing = {name: sys.modules.pop(name) for name in names}
    sys.modules.update(incoming)
    get_device.cache_clear()
    get_rig.cache_clear()
    return outgoing


@cache
def _why_no_gpu():
    try:
        import cupy

        return None if cupy.cuda.runtime.getDeviceCount() else "there is no CUDA device"
    except ImportError:
        return "CuPy is not installed"
    except RuntimeError as error:
        return f"there is no CUDA device: {error}"
