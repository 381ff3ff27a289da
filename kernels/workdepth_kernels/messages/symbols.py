"""Stand-ins for a message's numbers, which note down what is done to them."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import reduce
from numbers import Real
from typing import Any, NoReturn

import numpy as np

from .formula import OPERATIONS, Step

_MOST_STEPS, _MOST_BRANCHES, _MOST_MULTIPLIED = 2000, 100, 64


class Undecided(BaseException):
    """Stops a run at a branch, which is then taken both ways."""


@dataclass
class Tape:
    steps: dict[Step, str] = field(default_factory=dict)
    numbers: dict[str, str] = field(default_factory=dict)  # by hex, which tells 0.0 from -0.0
    decided: dict[str, bool] = field(default_factory=dict)  # the branches that this run takes
    branches: int = 0

    def name(self, value: Any) -> str:
        if isinstance(value, Symbol) and value.tape is self:
            return value.name
        if not isinstance(value, float | int | Real | np.bool) and not _is_boxed_number(value):
            raise TypeError(f"expected one number, got {type(value).__name__}")
        return self.numbers.setdefault(float(value).hex(), f"number{len(self.numbers)}")

    def note(self, operation: str, *arguments: Any) -> Symbol:
        if len(self.steps) > _MOST_STEPS:
            raise TypeError(f"it takes more than {_MOST_STEPS:,} steps")
        step = operation, *map(self.name, arguments)
        return Symbol(self, self.steps.setdefault(step, f"value{len(self.steps)}"))


def _is_boxed_number(value: Any) -> bool:
    return isinstance(value, np.ndarray) and not value.ndim and value.dtype.kind in "biuf"


def apply(name: str, *arguments: Any) -> Any:
    """The function that `math`, NumPy, SciPy or torch knows by this name."""
    name = _SYNONYMS.get(name, name)
    if name in _COMPOSED:
        return _COMPOSED[name](*arguments)
    if name not in OPERATIONS:
        _refuse_unknown(name)
    if len(arguments) != OPERATIONS[name]:
        raise TypeError(f"{name} takes {OPERATIONS[name]} argument(s) here, not {len(arguments)}")
    tape = next(each.tape for each in arguments if isinstance(each, Symbol))
    return tape.note(name, *arguments)


def _dispatched(name: str, inputs: tuple[Any, ...], options: dict[str, Any]) -> Any:
    given = [key for key, value in options.items() if value is not False]  # torch adds inplace=
    if given and name in _KNOWN:
        raise TypeError(f"{name} takes no {given[0]}= in a message")
    return apply(name, *inputs)


def _refuse_unknown(name: str) -> NoReturn:
    raise TypeError(
        f"{name} is not among the functions of single numbers that a message may use. A message "
        "sees one feature at a time: for a score from whole rows, compute it with sddmm and pass "
        "it as values"
    )


def _refuse_rows(*_: Any, **__: Any) -> NoReturn:
    raise TypeError(
        "it treats a number as a row, but a message sees one feature at a time. For a score from "
        "whole rows, compute it with sddmm and pass it as values"
    )


def _power(base: Any, exponent: Any) -> Any:
    if isinstance(exponent, Real) and abs(float(exponent)) <= _MOST_MULTIPLIED:
        if float(exponent) == 0.5:
            return apply("sqrt", base)
        if float(exponent).is_integer():
            product = reduce(Symbol.__mul__, [base] * abs(int(float(exponent))) or [1])
            return 1 / product if exponent < 0 else product
    tape = (base if isinstance(base, Symbol) else exponent).tape
    return tape.note("pow", base, exponent)


def _clip(x: Any, low: Any = None, high: Any = None) -> Any:
    x = x if low is None else np.maximum(x, low)
    return x if high is None else np.minimum(x, high)


def _method(name: str, reflected: bool = False) -> Callable[..., Any]:
    return (lambda a, b: apply(name, b, a)) if reflected else lambda *values: apply(name, *values)


class Symbol:
    __slots__ = ("name", "tape")

    def __init__(self, tape: Tape, name: str) -> None:
        self.tape, self.name = tape, name

    __add__, __radd__ = _method("add"), _method("add", True)
    __sub__, __rsub__ = _method("subtract"), _method("subtract", True)
    __mul__, __rmul__ = _method("multiply"), _method("multiply", True)
    __truediv__, __rtruediv__ = _method("divide"), _method("divide", True)
    __pow__, __rpow__ = _method("pow"), _method("pow", True)
    __neg__, __pos__, __abs__ = _method("negative"), _method("positive"), _method("fabs")
    __lt__, __gt__ = _method("less"), _method("greater")
    __le__, __ge__ = _method("less_equal"), _method("greater_equal")
    __eq__, __ne__ = _method("equal"), _method("not_equal")
    __and__ = __rand__ = _method("logical_and")
    __or__ = __ror__ = _method("logical_or")
    __invert__ = _method("logical_not")
    __matmul__ = __rmatmul__ = __getitem__ = __iter__ = __len__ = __array__ = _refuse_rows

    def __bool__(self) -> bool:
        tape = self.tape
        if self.name in tape.decided:
            return tape.decided[self.name]
        tape.branches += 1
        if tape.branches > _MOST_BRANCHES:
            raise TypeError(
                f"it branches in more than {_MOST_BRANCHES} ways. Give a loop a fixed count, and "
                "write choices with np.where, min and max"
            )
        raise Undecided(self)

    def __float__(self) -> NoReturn:
        raise TypeError(
            "this needs a feature's value in Python, but only the kernel has it. In an object's "
            "method, NumPy's functions work where math's do not"
        )

    __index__ = __float__

    def where(self, condition: Any, other: Any) -> Any:
        """As a tensor's method, which takes the condition second."""
        return apply("where", condition, self, other)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name not in _KNOWN:
            _refuse_unknown(name)
        return lambda *others, **options: _dispatched(name, (self, *others), options)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        if method != "__call__":
            _refuse_rows()
        return _dispatched(ufunc.__name__, inputs, options)

    def __array_function__(self, function: Any, _: Any, inputs: Any, options: Any) -> Any:
        return _dispatched(function.__name__, inputs, options)

    @classmethod
    def __torch_function__(cls, function: Any, _: Any, inputs: Any, options: Any = None) -> Any:
        return _dispatched(function.__name__, inputs, options or {})


_SYNONYMS = {
    **{"abs": "fabs", "absolute": "fabs", "power": "pow", "expit": "sigmoid", "clamp": "clip"},
    **{"sub": "subtract", "mul": "multiply", "div": "divide"},
    **{f"bitwise_{name}": f"logical_{name}" for name in ("and", "or")},
    **{f"arc{name[1:]}": name for name in OPERATIONS if name.startswith(("as", "ac", "at"))},
}
_COMPOSED: dict[str, Callable[..., Any]] = {
    "pow": _power,
    "clip": _clip,
    "positive": lambda x: x,
    "negative": lambda x: -0.0 - x,
    "square": lambda x: x * x,
    "reciprocal": lambda x: 1 / x,
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "relu": lambda x: np.maximum(x, 0),
    "sign": lambda x: np.where(x > 0, 1, np.where(x < 0, -1, x)),
    "exp2": lambda x: 2**x,
    "log2": lambda x: np.log(x) / math.log(2),
    "log10": lambda x: np.log(x) / math.log(10),
    "isnan": lambda x: x != x,
    "isinf": lambda x: abs(x) == math.inf,
    "isfinite": lambda x: abs(x) < math.inf,
    "greater": lambda a, b: apply("less", b, a),
    "greater_equal": lambda a, b: apply("less_equal", b, a),
    "not_equal": lambda a, b: 1 - apply("equal", a, b),
    "logical_not": lambda x: x == 0,
    "logical_and": lambda a, b: (a != 0) * (b != 0),
    "logical_or": lambda a, b: np.maximum(a != 0, b != 0),
}
_KNOWN = {*OPERATIONS, *_COMPOSED, *_SYNONYMS}
