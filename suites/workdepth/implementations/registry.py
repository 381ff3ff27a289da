"""The one list of implementations. Ours, the peers' and a user's all enter by one decorator."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from hashlib import sha256
from importlib import import_module, metadata, util
from itertools import product
from pathlib import Path
from pkgutil import iter_modules
from typing import TYPE_CHECKING, Any, TypeVar

from workdepth.axes import CHOICES
from workdepth.errors import UsageError

if TYPE_CHECKING:
    from workdepth.bench.case import Case
    from workdepth.bench.spec import Spec

SetUp = Callable[["Case"], Callable[[], Any]]
F = TypeVar("F", bound=SetUp)
ENTRY_POINT_GROUP = "workdepth.implementations"

# The axes on which an implementation may declare more than the plain case.
PLAIN: Mapping[str, tuple[Any, ...]] = {
    "reduce": ("sum",),
    "layout": ("csr",),
    "dense_layout": ("row-major",),
    "weighted": CHOICES["weighted"],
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
    role: str  # ours, peer, baseline or plugin
    pool: str  # implementations in one pool share a worker process
    requires: tuple[str, ...]  # modules
    extra: str  # the extra of this package that installs them
    sources: tuple[Path, ...]  # files whose change makes earlier results stale
    plugin_file: Path | None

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
            return _from_file, (self.plugin_file, self.op, self.device, self.name)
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
_loading: list[tuple[Path, list[Implementation]]] = []  # the plug-in file that is being run


def implementation(
    op: str,
    device: str = "cpu",
    *,
    name: str | None = None,
    precision: str | None = None,
    params: Mapping[str, Sequence[Any]] | None = None,
    cost: Callable[[Case], Any] | None = None,
    sources: Iterable[str | Path] = (),
    role: str = "plugin",
    pool: str | None = None,
    requires: Iterable[str] = (),
    extra: str = "",
    **supports: Any,
) -> Callable[[F], F]:
    """Register a set-up function: it takes a `Case` and returns the call to be timed.

    `supports` widens or narrows the plain case with a value or a list for `reduce`, `layout`,
    `dense_layout`, `weighted` or `dtype`. `precision` is what the kernel rounds its inputs to, if
    coarser than the case's type. `params` are swept, and reach the function as `case.params`.
    `cost` gives a `Cost` for a case. `sources` are further files that the kernel is built from.
    """
    if unknown := supports.keys() - PLAIN.keys():
        raise UsageError(
            f"implementation: unknown option {min(unknown)}; axes are {', '.join(PLAIN)}"
        )
    declared = {
        axis: (v,) if isinstance(v, str | bool) else tuple(v) for axis, v in supports.items()
    }
    stated = {"op": (op,), "device": (device,), "precision": (precision or "float32",), **declared}
    for axis, values in stated.items():
        if odd := [value for value in values if value not in CHOICES[axis]]:
            raise UsageError(f"implementation: {axis} is one of {CHOICES[axis]}, not {odd[0]!r}")

    def register(set_up: F) -> F:
        label = name or set_up.__name__
        plugin_file, found = _loading[-1] if _loading else (None, [])
        own_file = Path(set_up.__code__.co_filename)
        files = (*([own_file] if own_file.is_file() else []), *map(Path, sources))
        entry = Implementation(
            *(label, op, device, set_up, {**PLAIN, **declared}, precision, params or {}, cost),
            *(role, pool or label, tuple(requires), extra, files, plugin_file),
        )
        taken = _registered.get((op, device, label))
        if taken and taken.role != role:
            raise UsageError(f"implementation: the name {label!r} is taken; pass another name=")
        found.append(entry)
        if not plugin_file:  # a file's kernels belong to the run that names it
            _registered[op, device, label] = entry
        return set_up

    return register


def implementations(plugin_files: Iterable[str | Path] = ()) -> list[Implementation]:
    """The built-in implementations, those of installed packages, and those in these files."""
    _import_installed()
    found = [*_registered.values()]
    for path in dict.fromkeys(Path(file).resolve() for file in plugin_files):
        found += _run_plugin(path)
    keys = [(each.op, each.device, each.name) for each in found]
    if repeated := [key for key in keys if keys.count(key) > 1]:
        raise UsageError(f"two implementations of {repeated[0][0]} are named {repeated[0][2]!r}")
    return sorted(found, key=lambda each: ("ours", "plugin", "peer", "baseline").index(each.role))


@cache
def _import_installed() -> None:
    for module in iter_modules([str(Path(__file__).parent)]):
        import_module(f"{__package__}.{module.name}")
    for entry_point in metadata.entry_points(group=ENTRY_POINT_GROUP):
        entry_point.load()


def _run_plugin(path: Path) -> list[Implementation]:
    name = f"workdepth_plugin_{sha256(bytes(path)).hexdigest()[:12]}"
    spec = util.spec_from_file_location(name, path)
    if not path.is_file() or not spec:
        raise UsageError(f"plugin {path}: no such Python file")
    module = sys.modules[name] = util.module_from_spec(spec)
    sys.path.append(str(path.parent))  # it may import its neighbours
    _loading.append((path, []))
    try:
        # From its source: cached bytecode misses an edit made within the same second.
        exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), module.__dict__)
    except Exception as error:
        raise UsageError(f"plugin {path}: {type(error).__name__}: {error}") from error
    finally:
        _, found = _loading.pop()
    if not found:
        raise UsageError(f"plugin {path}: has no function marked with @workdepth.implementation")
    return found


@cache
def _from_file(path: Path, *key: str) -> Implementation:
    return next(each for each in _run_plugin(path) if (each.op, each.device, each.name) == key)
