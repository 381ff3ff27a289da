"""Compile a kernel and launch it with checked arguments. CuPy checks none, and widens scalars."""

import operator
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from ..devices import numpy_dtype
from .source import Parameter, parameters, read

Size = int | tuple[int, ...]


class Launcher:
    """Call as `launcher(grid, block, *arguments)`. It runs on CuPy's current device and stream.

    A pointer takes a contiguous CuPy array of its type, or None. A scalar takes a Python or NumPy
    number, and is converted to the declared type.
    """

    def __init__(self, cupy: ModuleType, code: str, name: str) -> None:
        self.name = name
        self._converters = [_converter(cupy, name, each) for each in parameters(code, name)]
        self._kernel = cupy.RawModule(code=code, options=("--std=c++17",)).get_function(name)

    def __call__(self, grid: Size, block: Size, *arguments: Any) -> None:
        if len(arguments) != len(self._converters):
            expected = len(self._converters)
            raise TypeError(f"{self.name}: expected {expected} arguments, got {len(arguments)}")
        grid = grid if isinstance(grid, tuple) else (grid,)
        block = block if isinstance(block, tuple) else (block,)
        if min(grid) > 0:  # CuPy would run one block of an empty grid
            self._kernel(grid, block, tuple(map(operator.call, self._converters, arguments)))


def load(source: Path | str, name: str) -> Launcher:
    """The `extern "C"` kernel `name` of a .cu file, or of source text. It is compiled once."""
    import cupy

    return _compiled(cupy, read(source) if isinstance(source, Path) else source, name)


_compiled = cache(Launcher)


def _converter(cupy: ModuleType, kernel: str, parameter: Parameter) -> Callable[[Any], Any]:
    label = f"{kernel}: {parameter.name}"
    dtype = None if parameter.dtype is None else numpy_dtype(parameter.dtype)

    def pointer(array: Any) -> Any:
        if array is None:
            return None
        if not isinstance(array, cupy.ndarray):
            raise TypeError(f"{label} must be a CuPy array, got {type(array).__name__}")
        if dtype is not None and array.dtype != dtype:
            raise TypeError(f"{label} must hold {dtype}, got {array.dtype}")
        if not array.flags.forc:
            raise ValueError(f"{label} must be contiguous")
        return array

    if parameter.is_pointer:
        return pointer
    if dtype is None:
        raise TypeError(f"{label} must be a pointer or a plain number")
    exact = operator.index if dtype.kind in "biu" else float

    def scalar(number: Any) -> Any:
        try:
            return dtype.type(exact(number))
        except (TypeError, ValueError, OverflowError):
            raise TypeError(f"{label} must fit {dtype}, got {number!r}") from None

    return scalar
