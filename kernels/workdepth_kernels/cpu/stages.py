"""A stage is one kernel over one plan, cut into tasks of about equal cost, ready to launch."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..plan import Plan
from .launch import CALL, launch

# Costs are in values touched. Below the first, waking a second thread costs more than it saves.
SERIAL_COST = 150_000
_TASK_COST = 60_000
_ENTRY_COST, _PIECE_COST = 12, 30  # beyond the dense row itself

Stage = Callable[..., None]  # takes what `launch` does, after the template and the bounds


def address(array: NDArray[Any] | None) -> int:
    return 0 if array is None else array.ctypes.data


def stage(kernel: Any, bounds: NDArray[np.int64], **fields: Any) -> Stage:
    """Fields are those of `CALL`: numbers, or arrays, which the stage keeps alive."""
    template = np.zeros(1, CALL)
    template["kernel"] = kernel.address
    for name, value in fields.items():
        template[name] = address(value) if value is None or isinstance(value, np.ndarray) else value

    def run(*arguments: float, kept: object = fields) -> None:
        launch(template, bounds, *arguments)

    return run


def plan_fields(plan: Plan) -> dict[str, Any]:
    return {
        "starts": plan.starts,
        "ends": plan.ends,
        "origins": plan.starts,
        "rows": plan.rows,
        "slots": plan.slots,
    }


def task_bounds(lengths: NDArray[np.int32], width: int) -> NDArray[np.int64]:
    """Split pieces into tasks by cost, which follows entries far more than rows."""
    block = max(1, min(8, len(lengths) // 4096))  # a running sum over every piece would be slow
    firsts = np.arange(0, len(lengths), block)
    if not len(firsts):
        return np.zeros(2, np.int64)
    cost = np.add.reduceat(lengths, firsts, dtype=np.int64) * (width + _ENTRY_COST)
    spent = np.cumsum(cost + block * (width + _PIECE_COST))
    if spent[-1] < SERIAL_COST:
        return np.array([0, len(lengths)])
    is_last = np.diff(spent // _TASK_COST, prepend=0) > 0
    return np.unique(np.r_[0, np.minimum(firsts[is_last] + block, len(lengths)), len(lengths)])
