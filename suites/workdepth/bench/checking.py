"""Decide whether a result is right."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .operation import Verdict
from .reference import Floats, Reference, compiled

# The relative error of rounding to each precision. TF32 hardware may truncate.
ROUNDOFF = {
    "float64": 2.0**-53,
    "float32": 2.0**-24,
    "tf32": 2.0**-10,
    "float16": 2.0**-11,
    "bfloat16": 2.0**-8,
}
_SMALLEST = {"float16": 2.0**-24}  # the spacing of subnormal numbers, where it matters
_LARGEST = {"float16": 65520.0}  # from here on, rounding gives infinity


def widened(array: NDArray[Any]) -> Floats:
    """The same values in a type that Numba knows."""
    return np.require(array, np.float64 if array.dtype == np.float64 else np.float32, ["C", "A"])


def working_precision(dtype: str, declared: str | None) -> str:
    """The coarser of a case's type and what an implementation declares."""
    return max(dtype, declared or dtype, key=ROUNDOFF.__getitem__)


def check(
    result: NDArray[Any],
    shape: tuple[int, ...],
    reference: Reference,
    dtype: str,
    precision: str | None = None,
    exact: bool = False,
) -> Verdict:
    """Require |result - expected| <= bound for every value.

    The bound is the textbook one for a sum in any order: roundings * roundoff * magnitude, plus
    one rounding of the inputs to a declared `precision` and one of the result. On a long row that
    would hide a lost entry, so on `exact` inputs, small integers, sums must have no error at all,
    and averages less than one entry's worth.
    """
    if result.shape != shape:
        return Verdict(np.nan, f"the result has shape {result.shape}, not {shape}")
    if result.dtype.name != dtype:
        return Verdict(np.nan, f"the result has type {result.dtype}, not {dtype}")
    expected, magnitude, roundings, divisors = reference
    working = ROUNDOFF[working_precision(dtype, precision)]
    summing = min(working, ROUNDOFF["float32"])
    # Twice the bound: the reference rounds too.
    relative = 2 * roundings * summing + (2 * working if working > summing else 0)
    absolute = np.full(len(relative), np.inf)
    if exact:
        absolute = np.divide(0.4, divisors, out=np.zeros(len(relative)), where=divisors > 0)
    got = widened(result).reshape(expected.shape)
    floor = 8 * working if exact and divisors.any() else 0.0
    limits = ROUNDOFF[dtype], _SMALLEST.get(dtype, 1e-37), _LARGEST.get(dtype, np.inf)
    worst, wrong, first = _compare(got, expected, magnitude, relative, absolute, floor, *limits)
    if not wrong:
        return Verdict(worst)
    index = tuple(map(int, np.unravel_index(first, shape)))
    return Verdict(
        worst,
        f"{wrong:,} of {got.size:,} values are wrong{' on small integers' if exact else ''};"
        f" at {list(index)} got {got.flat[first]:.9g}, expected {expected.flat[first]:.9g}",
    )


@compiled
def _compare(
    got: Floats,
    expected: Floats,
    magnitude: Floats,
    relative: Floats,
    absolute: Floats,
    floor: float,
    roundoff: float,
    smallest: float,
    largest: float,
) -> tuple[float, int, int]:
    """The largest relative error, the number of wrong values, and where the first lies."""
    worst, wrong, first = 0.0, 0, 0
    for row in range(got.shape[0]):
        for i in range(got.shape[1]):
            value, wanted, size = got[row, i], expected[row, i], magnitude[row, i]
            error = abs(value - wanted)
            bound = max(min(relative[row] * size, absolute[row]), floor * size)
            # Written so that a NaN fails: it passes any test of `error > bound`.
            if not error <= bound + roundoff * abs(wanted) + smallest or np.isinf(wanted):
                rounded = wanted * np.inf if abs(wanted) >= largest else wanted
                if value == rounded or (np.isnan(value) and np.isnan(wanted)):
                    continue
                first = first if wrong else row * got.shape[1] + i
                wrong += 1
            if error > worst * size or np.isnan(error):
                worst = error / size
    return worst, wrong, first
