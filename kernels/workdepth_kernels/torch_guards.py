"""Keep torch's recorders from drawing wrong conclusions. Nothing here imports torch."""

import sys
from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


def records_gradient(array: Any) -> bool:
    return bool(getattr(array, "requires_grad", False) and sys.modules["torch"].is_grad_enabled())


def require_no_gradient(name: str, array: Any, advice: str = "detach it") -> None:
    if records_gradient(array):
        raise ValueError(f"{name}: requires a gradient, which would be lost here; {advice}")


def require_no_tangent(name: str, array: Any) -> None:
    is_tensor = hasattr(array, "requires_grad")
    if is_tensor and sys.modules["torch"].autograd.forward_ad.unpack_dual(array)[1] is not None:
        raise ValueError(f"{name}: has a forward-mode tangent, which would be lost here")


def refuse_jit_trace() -> None:
    if sys.modules["torch"].jit.is_tracing():
        raise RuntimeError("torch.jit.trace would take the result as a constant; use torch.compile")


def mark_changed(tensor: Any) -> None:
    """So that autograd refuses to use a value that it saved from here earlier."""
    if not tensor.is_inference():
        sys.modules["torch"].autograd.graph.increment_version(tensor)


def untraced(function: Callable[P, T]) -> Callable[P, T]:
    """Run it as it stands under `torch.compile`, which would rewrite its NumPy in torch.

    `is_compiling` cannot decide this: it is false in a frame that torch skips for holding no
    tensor, though the frames below that one are still traced.
    """
    disabled = None

    @wraps(function)
    def call(*arguments: P.args, **options: P.kwargs) -> T:
        nonlocal disabled
        if disabled is None and "torch._dynamo" in sys.modules:
            disabled = sys.modules["torch"].compiler.disable(function)
        return (disabled or function)(*arguments, **options)

    return call
