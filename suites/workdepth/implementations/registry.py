"""The one list of implementations. Ours, the peers' and a user's all enter by one decorator."""

from __future__ import annotations

import marshal
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib import util
from inspect import unwrap
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from workdepth.axes import CHOICES, listed
from workdepth.errors import UsageError

if TYPE_CHECKING:
    from workdepth.bench.case import Case
    from workdepth.bench.spec import Spec

SetUp = Callable[["Case"], Callable[[], Any]]
F = TypeVar("F", bound=SetUp)
ROLES = ("ours", "plugin", "peer", "baseline")

# The axes on which an implementation may declare more than the plain case.
PLAIN: Mapping[str, tuple[Any, ...]] = {
    "reduce": ("sum",),
    "layout": ("csr",),
    "dense_layout": ("row-major",),
    "weighted": CHOICES["weighted"],
    "phase": ("forward",),
    "dtype": ("float32", "float64"),
}


class Unsupported(Exception):  # noqa: N818 (it is an answer, not a fault)
    """Raised by a set-up that cannot do its case. The message becomes the row's reason."""


@dataclass(frozen=True, eq=False)
class Implementation:
    name: str
    op: str
    device: str
    set_up: SetUp
    supports: Mapping[str, tuple[Any, ...]]
    precision: str | None
    params: Mapping[str, Sequence[Any]]
    cost: Callable[[Case], Any] | None
    role: str
    pool: str  # implementations in one pool share a worker process
    requires: tuple[str, ...]  # modules
    extra: str  # the extra of this package that installs them
    sources: tuple[Path, ...]  # files whose change makes earlier results stale
    bytecode: bytes  # in their place, for a function typed at a prompt
    on_ranks: bool = False  # it runs under mpiexec, where no other does
    plugin_file: Path | None = None

    @property
    def key(self) -> tuple[str, str, str]:
        return self.op, self.device, self.name

    def refusal(self, spec: Spec) -> str:
        """Why this implementation is not given the case, or "" if it is."""
        lacks = (axis for axis, has in self.supports.items() if getattr(spec, axis) not in has)
        return "; ".join(f"does not declare {axis} {getattr(spec, axis)}" for axis in lacks)

    @property
    def missing(self) -> list[str]:
        return [name for name in self.requires if not util.find_spec(name.partition(".")[0])]

    @property
    def entrants(self) -> list[Entrant]:
        choices = product(*self.params.values())
        return [Entrant(self, dict(zip(self.params, values, strict=True))) for values in choices]

    def __reduce_ex__(self, protocol: Any) -> Any:
        """A worker runs a plug-in's file itself: what that loads may not survive pickling."""
        if self.plugin_file:
            from .loading import from_file

            return from_file, (self.plugin_file, self.key)
        return super().__reduce_ex__(protocol)


@dataclass(frozen=True, eq=False)
class Entrant:
    """An implementation with one value for each of its parameters: one row of a case."""

    implementation: Implementation
    params: Mapping[str, Any] = field(default_factory=dict)

    @property
    def config(self) -> str:
        return " ".join(f"{name}={value}" for name, value in self.params.items()) or "default"

    @property
    def label(self) -> str:
        return f"{self.implementation.name} {self.config}"


_registered: dict[tuple[str, str, str], Implementation] = {}
_collectors: list[list[Implementation]] = []


def registered() -> list[Implementation]:
    return [*_registered.values()]


@contextmanager
def collecting() -> Iterator[list[Implementation]]:
    """Catch what a plug-in file registers: its kernels belong only to the run that names it."""
    _collectors.append([])
    try:
        yield _collectors[-1]
    finally:
        _collectors.pop()


def implementation(
    op: str,
    device: str = "cpu",
    *,
    name: str | None = None,
    precision: str | None = None,
    params: Mapping[str, Any] | None = None,
    cost: Callable[[Case], Any] | None = None,
    sources: Iterable[str | Path] = (),
    role: str = "plugin",
    pool: str | None = None,
    requires: Iterable[str] = (),
    extra: str = "",
    on_ranks: bool = False,
    **supports: Any,
) -> Callable[[F], F]:
    """Register a set-up function: it takes a `Case` and returns the call to be timed.

    `supports` widens or narrows the plain case with a value or a list for `reduce`, `layout`,
    `dense_layout`, `weighted`, `phase` or `dtype`. `precision` is what the kernel rounds its inputs
    to, if coarser than the case's type. `params` are swept, and reach the function as
    `case.params`. `cost` gives a `Cost` for a case. `sources` are further files that the kernel is
    built from.
    """
    from workdepth.bench.catalogue import OPERATIONS  # whose workloads raise `Unsupported`

    if callable(op):
        raise UsageError('implementation: name the operation, as in @implementation("spmm")')
    if unknown := supports.keys() - PLAIN.keys():
        raise UsageError(f"implementation: no option {min(unknown)}; axes are {', '.join(PLAIN)}")
    declared = {axis: _values(axis, values) for axis, values in supports.items()}
    stated = {"op": (op,), "device": (device,), "precision": (precision or "float32",), **declared}
    for axis, values in stated.items():
        known = tuple(OPERATIONS) if axis == "op" else CHOICES[axis]
        if odd := [value for value in values if value not in known]:
            raise UsageError(f"implementation: {axis} is one of {known}, not {odd[0]!r}")

    def register(set_up: F) -> F:
        function = unwrap(getattr(set_up, "func", set_up))  # through a partial and decorators
        own_file, label = Path(function.__code__.co_filename), name or function.__name__
        entry = Implementation(
            name=label,
            op=op,
            device=device,
            set_up=set_up,
            supports={**PLAIN, **declared},
            precision=precision,
            params={key: _values(key, values) for key, values in (params or {}).items()},
            cost=cost,
            role=role,
            pool=pool or label,
            requires=tuple(requires),
            extra=extra,
            on_ranks=on_ranks,
            sources=(*([own_file] if own_file.is_file() else []), *map(Path, sources)),
            bytecode=b"" if own_file.is_file() else marshal.dumps(function.__code__),
        )
        if (taken := _registered.get(entry.key)) and taken.role != role:
            raise UsageError(f"implementation: the name {label!r} is taken; pass another name=")
        if _collectors:
            _collectors[-1].append(entry)
        else:
            _registered[entry.key] = entry
        return set_up

    return register


def _values(name: str, given: Any) -> tuple[Any, ...]:
    """One value or several, without those that a table could not tell apart."""
    if not (values := listed(given)):
        raise UsageError(f"implementation: {name} has no values")
    return tuple({str(value): value for value in values}.values())
