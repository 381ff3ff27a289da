"""The axes of a sweep and the values that each can take. Light enough for `--help`."""

from typing import Any

DTYPES = ("float32", "float64", "float16", "bfloat16")
CHOICES: dict[str, tuple[Any, ...]] = {
    "device": ("cpu", "cuda"),
    "reduce": ("sum", "mean", "max", "min"),
    "weighted": (True, False),
    "phase": ("forward", "forward-backward"),
    "dtype": DTYPES,
    "layout": ("csr", "coo", "ell"),
    "dense_layout": ("row-major", "column-major"),
    "order": ("given", "random", "degree", "rcm", "community"),
    "cache": ("warm", "cold"),
    "precision": (*DTYPES, "tf32"),
}
# The axes that take whole numbers, with the least and the most.
RANGES = {
    "width": (1, 1 << 20),
    "heads": (1, 1024),
    "layers": (1, 1024),
    "parts": (1, 1 << 16),
    "threads": (1, 1024),
    "seed": (0, 2**63 - 1),
}
# The axes that only some operations have, with the value that the others' rows hold.
OPTIONAL = {
    "width": 1,
    "heads": 1,
    "layers": 1,
    "parts": 1,
    "reduce": "sum",
    "weighted": False,
    "phase": "forward",
}


def listed(value: Any) -> list[Any]:
    """An axis may be given one value or several."""
    is_many = hasattr(value, "__iter__") and not isinstance(value, str | dict)
    return list(value) if is_many and not hasattr(value, "tocoo") else [value]
