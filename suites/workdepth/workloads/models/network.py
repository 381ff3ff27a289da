"""Stack layers into the step that is timed. Imports torch."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import torch

from workdepth.bench.case import Case
from workdepth.implementations.registry import Unsupported

from .model import Model, Tensor
from .sparse import Sparse

Map = Callable[[Tensor], Tensor]


@dataclass(frozen=True)
class Network:
    forward: Map
    operands: Mapping[str, Tensor]
    parameters: Mapping[str, Tensor]

    def step(self) -> dict[str, Tensor]:
        """Inference or, with an `upstream` operand, a training step that has no optimiser."""
        upstream = self.operands.get("upstream")
        with torch.set_grad_enabled(upstream is not None):
            out = self.forward(self.operands["x"])
        if upstream is None:
            return {"out": out}
        gradients = torch.autograd.grad(out, [*self.parameters.values()], upstream)
        return {"out": out.detach(), **dict(zip(self.parameters, gradients, strict=True))}

    def compiled(self) -> "Network":
        self.step()  # so that what a first call derives from the graph is not traced
        torch.compiler.reset()  # past a few recompilations it would fall back to eager, silently
        return replace(self, forward=torch.compile(self.forward, dynamic=False))


def stacked(model: Model, layers: Sequence[Map], relu: Map = torch.relu) -> Map:
    activate = torch.tanh if model.is_bounded else relu

    def network(h: Tensor) -> Tensor:
        for place, layer in enumerate(layers):
            h = layer(activate(h) if place else h)
        return h

    return network


def of_formula(model: Model, sparses: Sequence[Sparse], operands: Mapping[str, Tensor]) -> Network:
    """The model's formula, with each layer on its own sparse operations."""
    parameters = {name: each.requires_grad_() for name, each in operands.items() if "." in name}
    layers = [
        partial(model.formula, sparse, model.of_layer(place, parameters))
        for place, sparse in enumerate(sparses)
    ]
    return Network(stacked(model, layers, sparses[0].relu), operands, parameters)


def of_modules(
    model: Model,
    modules: Sequence[Any],
    graph: tuple[Any, ...],
    operands: Mapping[str, Tensor],
    renamed: Mapping[str, str] | None = None,
) -> Network:
    """Modules that are called with the features and `graph`, given the operands' parameters."""
    parameters: dict[str, Tensor] = {}
    names = {name: name for name in model.parameters} | dict(renamed or {})
    for place, module in enumerate(modules):
        state = {names[name]: each for name, each in model.of_layer(place, operands).items()}
        module.to(operands["x"]).load_state_dict(state)
        parameters |= {f"{place}.{name}": module.get_parameter(names[name]) for name in names}
    layers = [partial(_call, module, graph) for module in modules]
    return Network(stacked(model, layers), operands, parameters)


def _call(module: Any, graph: tuple[Any, ...], h: Tensor) -> Tensor:
    return module(h, *graph)


def tensors(case: Case) -> dict[str, Tensor]:
    """The case's operands, in its own memory."""
    if case.device == "cuda" and not torch.cuda.is_available():
        raise Unsupported("this build of torch has no CUDA")
    return {name: torch.from_dlpack(array) for name, array in case.operands.items()}
