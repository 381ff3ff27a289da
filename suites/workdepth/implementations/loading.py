"""Find the implementations: the built-in ones, installed packages', and those in plug-in files."""

import sys
import traceback
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from hashlib import sha256
from importlib import import_module, metadata
from pathlib import Path
from pkgutil import iter_modules
from types import ModuleType

from workdepth.errors import UsageError

from .models_ours import stand_ins
from .registry import ROLES, Implementation, collecting, registered

ENTRY_POINT_GROUP = "workdepth.implementations"


def implementations(plugin_files: Iterable[str | Path] = ()) -> list[Implementation]:
    _import_installed()
    found = registered()
    for path in dict.fromkeys(Path(file).resolve() for file in plugin_files):
        found += _run_plugin(path)
    keys = [each.key for each in found]
    if repeated := [key for key in keys if keys.count(key) > 1]:
        raise UsageError(f"two implementations of {repeated[0][0]} are named {repeated[0][2]!r}")
    plugins = [each for each in found if each.role == "plugin" and not each.on_ranks]
    found += [model for each in plugins for model in stand_ins(each) if model.key not in keys]
    return sorted(found, key=lambda each: ROLES.index(each.role))


@cache
def from_file(path: Path, key: tuple[str, str, str]) -> Implementation:
    return next(each for each in _run_plugin(path) if each.key == key)


@cache
def _import_installed() -> None:
    for module in iter_modules([str(Path(__file__).parent)]):
        import_module(f"{__package__}.{module.name}")
    for entry_point in metadata.entry_points(group=ENTRY_POINT_GROUP):
        entry_point.load()


def _run_plugin(path: Path) -> list[Implementation]:
    if not path.is_file():
        raise UsageError(f"plugin {path}: no such Python file")
    module = ModuleType(f"workdepth_plugin_{sha256(bytes(path)).hexdigest()[:12]}")
    module.__file__, sys.modules[module.__name__] = str(path), module
    sys.path.append(str(path.parent))  # it may import its neighbours
    try:
        with collecting() as found:
            # From its source: cached bytecode misses an edit made within the same second.
            exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), module.__dict__)
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f", line {frame.lineno}" for frame in frames if frame.filename == str(path)]
        raise UsageError(
            f"plugin {path}{''.join(lines[-1:])}: {type(error).__name__}: {error}"
        ) from error
    if not found:
        raise UsageError(f"plugin {path}: has no function marked with @workdepth.implementation")
    files = path, *_imported_from(path.parent)
    return [
        replace(
            each, plugin_file=path, sources=(*files, *(path.parent / file for file in each.sources))
        )
        for each in found
    ]


def _imported_from(folder: Path) -> list[Path]:
    """The loaded modules that are files or packages in this folder."""
    files = {
        name: getattr(module, "__dict__", {}).get("__file__")
        for name, module in [*sys.modules.items()]
    }
    return sorted(
        Path(file)
        for name, file in files.items()
        if file
        and file.startswith(tuple(f"{folder / name.partition('.')[0]}{end}" for end in "./"))
    )
