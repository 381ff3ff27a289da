"""A case's inputs as the references read them."""

from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .checking import widened

NEGATIVE_SLOPE = 0.2


@dataclass(frozen=True)
class Entries:
    """A sparse matrix as its entries, in stored order."""

    shape: tuple[int, int]
    rows: NDArray[np.int32]
    columns: NDArray[np.int32]
    values: NDArray[Any]

    @classmethod
    def of(cls, matrix: Any) -> "Entries":
        coo = matrix.tocoo(copy=False)
        rows, columns = (np.asarray(each, np.int32) for each in coo.coords)
        return cls(coo.shape, rows, columns, coo.data)

    @cached_property
    def positions(self) -> NDArray[np.int32]:
        return np.arange(len(self.rows), dtype=np.int32)


def rows_of(array: NDArray[Any]) -> NDArray[Any]:
    return widened(array).reshape(len(array), prod(array.shape[1:]))
