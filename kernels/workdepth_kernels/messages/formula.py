"""A message as straight-line code, with nothing of Python left in it."""

from typing import NamedTuple

# These have the same names in Python's `math` and in C's.
_OF_ONE = (
    *("exp", "expm1", "tanh", "log", "log1p", "sqrt", "fabs", "floor", "ceil", "erf", "erfc"),
    *("sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "asinh", "acosh", "atanh"),
)
_OF_TWO = ("pow", "atan2", "hypot", "copysign")
# A comparison gives 0 or 1, so that every value has the operands' type.
COMPARISONS = {"less": "<", "less_equal": "<=", "equal": "=="}
ARITHMETIC = {"add": "+", "subtract": "-", "multiply": "*", "divide": "/"}
# Every operation, with the number of its arguments.
OPERATIONS = {
    **dict.fromkeys(_OF_ONE, 1),
    **dict.fromkeys((*_OF_TWO, *COMPARISONS, *ARITHMETIC, "maximum", "minimum"), 2),
    "where": 3,
}

Step = tuple[str, ...]  # an operation, then the names of its arguments


class Formula(NamedTuple):
    """The inputs are named dst0, ..., src0, ..., weight and number0, ...; step i gives value{i}.

    Numbers are arguments of the kernel, so a message whose numbers change needs no new one.
    """

    steps: tuple[Step, ...]
    result: str

    def reads(self, kind: str) -> list[str]:
        """The names of one kind that are used, in the order in which a kernel is given them."""
        names = {self.result, *(name for step in self.steps for name in step[1:])}
        return sorted(name for name in names if name.startswith(kind))
