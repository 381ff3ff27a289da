"""The polynomial and rational models, at the default settings of `workdepth.nn`."""

from collections.abc import Sequence
from typing import Any

from .local import W
from .model import Model, Tensor, log, matrix
from .sparse import SOLVED_TO, Sparse


def _series(a: Sparse, name: str, coefficients: Sequence[Any], h: Tensor) -> Tensor:
    """Σ coefficients[s] A^s H, where None stands for a term that is left out."""
    total = None
    for s, c in enumerate(coefficients):
        h = a.product(name, h) if s else h
        if c is not None:
            term = h if isinstance(c, int) and c == 1 else c * h
            total = term if total is None else total + term
    return total


def _polynomial(text: str, name: str, over: str, coefficients: Any, learnt: Any = None) -> Model:
    return Model(
        text,
        lambda nn, spec: getattr(nn, name)(spec.width, spec.width, spec.layers),
        lambda a, p, h: a.linear(_series(a, over, coefficients(p, a.power), h), p[W]),
        {W: matrix} | ({"theta": lambda s: ((learnt(s),), 1.0)} if learnt else {}),
        work=lambda s: s.m * s.n * log(s.layers) + s.n * s.k**2,
        depth=lambda s: log(s.k) + log(s.layers) * log(s.d),
        is_global=True,
    )


def _quadratic(text: str, name: str, coefficients: Sequence[float | None]) -> Model:
    return Model(
        text,
        lambda nn, spec: getattr(nn, name)(spec.width, spec.width),
        lambda a, p, h: a.linear(_series(a, "stochastic", coefficients, h), p[W]),
        {W: matrix},
        work=lambda s: s.m * s.n + s.n * s.k**2,
        depth=lambda s: log(s.k) + log(s.d),
        axes=("width", "phase"),
        is_global=True,
    )


def _rational(text: str, name: str, a: float, b: float) -> Model:
    def layer(nn: Any, spec: Any) -> Any:
        return getattr(nn, name)(spec.width, spec.width, tolerance=SOLVED_TO[spec.dtype])

    return Model(
        text,
        layer,
        lambda sparse, p, h: sparse.linear(sparse.solve(a, h), b * p[W]),
        {W: matrix},
        work=lambda s: s.n**3 + s.n * s.k**2,
        depth=lambda s: log(s.n) ** 2 + log(s.k),
        axes=("width", "phase"),
        is_global=True,
    )


FILTERS = {
    "sgc": _polynomial("SGC: A^s H W", "SGC", "symmetric", lambda p, s: [None] * s + [1]),
    "deepwalk": _polynomial(
        "DeepWalk: sum A^s H W, for s = 0..T", "DeepWalk", "stochastic", lambda p, t: [1] * (t + 1)
    ),
    "chebnet": _polynomial(
        "ChebNet: sum theta[s] A^s H W, for s = 0..T",
        "ChebNet",
        "stochastic",
        lambda p, t: [*p["theta"]],
        learnt=lambda s: s.layers + 1,
    ),
    "dcnn": _polynomial(
        "DCNN and GDC: sum theta[s] A^s H W, for s = 1..T",
        "DCNN",
        "stochastic",
        lambda p, t: [None, *p["theta"]],
        learnt=lambda s: s.layers,
    ),
    "node2vec": _quadratic("Node2Vec: (2 I + A / 2 + A^2 / 2) H W", "Node2Vec", [2, 0.5, 0.5]),
    "line": _quadratic("LINE and SDNE: (A + A^2 / 2) H W", "LINE", [None, 1, 0.5]),
    "auto-regress": _rational("Auto-Regress: (2 I - A)^-1 H W", "AutoRegress", 0.5, 0.5),
    "ppnp": _rational("PPNP: 0.2 (I - 0.8 A)^-1 H W", "PPNP", 0.8, 0.2),
    "arma": _rational("ARMA and ParWalks: (I - 0.6 A)^-1 H W", "ARMA", 0.6, 1.0),
}
