"""Find a message's formula by running it on symbols, once for each way through its branches.

Every call traces anew, in some tens of microseconds. So whatever the function reads from outside
is current, nothing holds on to it, and two functions with one formula share a kernel.
"""

import builtins
import dis
import math
import traceback
from collections.abc import Callable
from functools import partial, reduce
from types import BuiltinFunctionType, CellType, FunctionType, ModuleType
from typing import Any

import numpy as np

from .formula import Formula
from .symbols import Symbol, Tape, Undecided, apply

Message = Callable[[Any, Any, Any], Any]
_LIBRARIES = ("numpy", "scipy", "torch", "workdepth_kernels")


def trace(message: Message, dst: Any, src: Any) -> tuple[Formula, dict[str, float]]:
    """`dst` and `src` are each a name or a tuple of names. Also returns the formula's numbers."""
    if not callable(message):
        raise TypeError(f"message: expected a function, got {type(message).__name__}")
    tape = Tape()

    def symbols(names: Any) -> Any:
        return Symbol(tape, names) if isinstance(names, str) else tuple(map(symbols, names))

    def explore(decided: dict[str, bool]) -> Any:
        tape.decided = decided
        try:
            return _on_symbols(message)(*symbols((dst, src, "weight")))
        except Undecided as stop:
            (condition,) = stop.args
        outcomes = [explore(decided | {condition.name: taken}) for taken in (True, False)]
        return tape.note("where", condition, *outcomes)

    try:
        result = tape.name(explore({}))
    except Exception as error:
        raise TypeError(_explained(message, error)) from None
    numbers = {name: float.fromhex(text) for text, name in tape.numbers.items()}
    return Formula(tuple(tape.steps), result), numbers


def _explained(message: Message, error: Exception) -> str:
    """The cause, with the last line of the user's own that ran."""
    lines = [
        (frame.f_code, line)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if not _is_library(frame.f_globals.get("__name__"))
    ]
    cause = str(error).replace("'Symbol'", "'number'")
    if type(error) is not TypeError:
        cause = f"{type(error).__name__}: {cause}"
    if not lines:
        cause += ". A message takes (dst, src, weight) and returns one number"
        if isinstance(message, FunctionType):
            lines = [(message.__code__, message.__code__.co_firstlineno)]
    place = [traceback.FrameSummary(code.co_filename, line, code.co_name) for code, line in lines]
    return "\n".join([f"message: cannot be compiled: {cause}", *traceback.format_list(place[-1:])])


def _is_library(module: str | None) -> bool:
    return (module or "").partition(".")[0] in _LIBRARIES


def _on_symbols(thing: Any) -> Any:
    """`thing` as a message sees it. NumPy asks a symbol what to do, but `math` must be replaced."""
    if isinstance(thing, ModuleType):
        return _Module(thing)
    thing = getattr(thing, "py_func", thing)  # of one that Numba has compiled
    owner = type(getattr(thing, "__self__", thing)).__module__
    is_torchs = isinstance(thing, BuiltinFunctionType) and thing.__name__.startswith("rand")
    if owner.startswith(("random", "numpy.random")) or is_torchs:
        raise TypeError("a message cannot draw random numbers; draw them first, as values")
    if isinstance(thing, FunctionType) and not _is_library(thing.__module__):
        return lambda *arguments, **options: _rebuilt(thing)(*arguments, **options)
    if isinstance(thing, BuiltinFunctionType) and thing.__self__ is math:
        return _or_symbolic(thing, partial(apply, thing.__name__))
    if isinstance(thing, partial):
        return partial(_on_symbols(thing.func), *thing.args, **thing.keywords)
    if hasattr(thing, "__func__"):
        return partial(_on_symbols(thing.__func__), thing.__self__)
    return thing


def _rebuilt(function: FunctionType) -> FunctionType:
    """The same code, with all that it reads from outside passed through `_on_symbols`."""
    if dis.opmap["PUSH_EXC_INFO"] in function.__code__.co_code[::2]:
        raise TypeError(f"{function.__name__} uses try or with, but a kernel raises no exceptions")
    cells = tuple(map(_rebuilt_cell, function.__closure__ or ()))
    defaults = tuple(map(_on_symbols, function.__defaults__ or ()))
    copy = FunctionType(function.__code__, _Globals(function.__globals__), None, defaults, cells)
    copy.__kwdefaults__ = function.__kwdefaults__
    return copy


def _rebuilt_cell(cell: CellType) -> CellType:
    return cell if cell == CellType() else CellType(_on_symbols(cell.cell_contents))


class _Globals(dict[str, Any]):
    def __init__(self, real: dict[str, Any]) -> None:
        super().__init__(__builtins__=_BUILTINS)
        self.real = real

    def __missing__(self, name: str) -> Any:
        return _on_symbols(self.real[name])


class _Module:
    def __init__(self, real: ModuleType) -> None:
        self.__real = real

    def __getattr__(self, name: str) -> Any:
        return _on_symbols(getattr(self.__real, name))


def _or_symbolic(plain: Callable[..., Any], symbolic: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *values: (symbolic if Symbol in map(type, values) else plain)(*values)


def _extreme(plain: Callable[..., Any], of_two: np.ufunc) -> Callable[..., Any]:
    """Python's own would branch, and keep or drop a NaN by its position."""
    of_many = _or_symbolic(lambda *values: plain(values), lambda *values: reduce(of_two, values))
    return lambda first, *others: of_many(first, *others) if others else of_many(*first)


_BUILTINS = vars(builtins) | {
    "max": _extreme(max, np.maximum),
    "min": _extreme(min, np.minimum),
    "float": _or_symbolic(float, lambda x: x),
    "__import__": lambda *arguments: _Module(__import__(*arguments)),
}
