"""Read and check a sweep: a TOML file of axes, which options override."""

import difflib
import os
import tomllib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, get_type_hints

from workdepth.axes import CHOICES, RANGES, listed
from workdepth.errors import UsageError
from workdepth.graphs import ReadOptions, beside

from .catalogue import OPERATIONS
from .sampling import Effort

BUILT_IN = {
    path.stem: path for path in sorted((Path(__file__).parents[1] / "sweeps").glob("*.toml"))
}
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

# None stands for a value that depends on the machine or on the case.
DEFAULTS: Mapping[str, tuple[Any, ...]] = {
    "graph": (),
    "op": ("spmm",),
    "width": (64,),
    "heads": (None,),
    "layers": (2,),
    "parts": (4,),
    "reduce": ("sum",),
    "weighted": (True,),
    "phase": ("forward",),
    "dtype": ("float32",),
    "layout": ("csr",),
    "dense_layout": ("row-major",),
    "order": ("given",),
    "cache": ("warm",),
    "device": (None,),
    "threads": (CORES,),
    "seed": (0,),
    "impl": (),
}
_EFFORT_KEYS = {"timeout": "timeout_s", "max_time": "max_time_s", "tolerance": "tolerance"}
_READ_KEYS = [field.name for field in fields(ReadOptions)]

Axes = Mapping[str, tuple[Any, ...]]


@dataclass(frozen=True)
class GraphSource:
    source: str
    options: ReadOptions
    name: str = ""  # for tables, if not the source's own


@dataclass(frozen=True)
class Sweep:
    name: str
    description: str
    parts: tuple[Axes, ...]  # each is crossed in full
    plugins: tuple[Path, ...]
    effort: Effort


def load_sweep(sweep: str | Path = "quick", **overrides: Any) -> Sweep:
    """`overrides` are axes, `plugin`, limits and reading options. None leaves the file's value."""
    path = BUILT_IN.get(str(sweep), Path(sweep))
    try:
        written = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        known = ", ".join(BUILT_IN)
        raise UsageError(
            f"sweep {sweep}: {error.strerror}; the built-in ones are {known}"
        ) from None
    except ValueError as error:
        raise UsageError(f"sweep {sweep}: {error}") from None
    given = {key: value for key, value in overrides.items() if value is not None}
    settings = ["plugin", *_EFFORT_KEYS, *_READ_KEYS]
    _require_known("option", given, [*DEFAULTS, *settings])
    _require_known(f"sweep {sweep}: key", written, [*DEFAULTS, *settings, "description", "part"])
    reading = {key: value for key, value in (written | given).items() if key in _READ_KEYS}
    parts = []
    for part in listed(written.get("part", {})):
        if not isinstance(part, dict):
            raise UsageError(f"sweep {sweep}: part: expected [[part]] tables")
        _require_known(f"sweep {sweep}: [[part]] key", part, DEFAULTS)
        from_file = _axes(f"sweep {sweep}: ", written | part, reading, path.parent)
        parts.append({**DEFAULTS, **from_file, **_axes("", given, reading, Path())})
        if not parts[-1]["graph"]:
            raise UsageError(f"sweep {sweep}: graph: name at least one")
    plugins = [path.parent / str(file) for file in listed(written.get("plugin", []))]
    plugins += map(Path, listed(given.get("plugin", [])))
    limits = {key: value for key, value in (written | given).items() if key in _EFFORT_KEYS}
    for key, value in limits.items():
        if type(value) not in (int, float) or not value > 0:
            raise UsageError(f"{key}: expected a positive number, got {value!r}")
    effort = Effort(**{_EFFORT_KEYS[key]: value for key, value in limits.items()})
    return Sweep(
        path.stem, str(written.get("description", "")), tuple(parts), tuple(plugins), effort
    )


def _axes(where: str, keys: Mapping[str, Any], reading: Mapping[str, Any], folder: Path) -> Axes:
    axes = {}
    for axis in DEFAULTS.keys() & keys.keys():
        if not (values := listed(keys[axis])):
            raise UsageError(f"{where}{axis}: is empty")
        if axis == "graph":
            values = [_graph(f"{where}graph: ", value, reading, folder) for value in values]
        else:
            values = [checked(where, axis, value) for value in values]
        axes[axis] = tuple(dict.fromkeys(values))
    return axes


def checked(where: str, axis: str, value: Any) -> Any:
    if axis in RANGES:
        least, most = RANGES[axis][0], CORES if axis == "threads" else RANGES[axis][1]
        if isinstance(value, bool) or not hasattr(value, "__index__") or not least <= value <= most:
            raise UsageError(
                f"{where}{axis}: expected a whole number from {least} to {most}, got {value!r}"
            )
        return int(value)
    if axis in CHOICES and (
        value not in CHOICES[axis] or type(value) is not type(CHOICES[axis][0])
    ):
        choices = ", ".join(str(choice).lower() for choice in CHOICES[axis])
        raise UsageError(f"{where}{axis}: expected one of {choices}; got {value!r}")
    if axis == "op" and value not in [*OPERATIONS]:
        raise UsageError(f"{where}op: expected one of {', '.join(OPERATIONS)}; got {value!r}")
    if axis == "impl" and not isinstance(value, str):
        raise UsageError(f"{where}impl: expected a name, got {value!r}")
    return value


def _graph(where: str, value: Any, reading: Mapping[str, Any], folder: Path) -> GraphSource:
    """A source, or a table of `source` with a `name` and reading options of its own."""
    keys = {**reading, **(value if isinstance(value, dict) else {"source": value})}
    _require_known(f"{where}key", keys, ["source", "name", *_READ_KEYS])
    source, name = keys.pop("source", None), keys.pop("name", "")
    if not isinstance(source, str | Path):
        hint = "; scipy.sparse.save_npz makes a file of it" if hasattr(source, "tocoo") else ""
        kind = type(source).__name__
        raise UsageError(f"{where}expected a path, a name or a generator spec, got {kind}{hint}")
    for key, wanted in get_type_hints(ReadOptions).items():
        if key in keys and not isinstance(keys[key], wanted):
            raise UsageError(
                f"{where}{key}: expected {getattr(wanted, '__name__', wanted)}, got {keys[key]!r}"
            )
    return GraphSource(beside(folder, source), ReadOptions(**keys), str(name))


def _require_known(what: str, keys: Collection[str], known: Collection[str]) -> None:
    for key in keys:
        if key not in known:
            close = difflib.get_close_matches(key, list(known), 1)
            hint = f"did you mean {close[0]}?" if close else f"known: {', '.join(known)}"
            raise UsageError(f"{what} {key!r} is unknown; {hint}")
