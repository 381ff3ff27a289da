"""Say exactly which machine and which code produced a row."""

import json
import platform
import re
from collections.abc import Iterable
from functools import cache
from hashlib import sha256
from importlib import metadata
from pathlib import Path
from typing import Any

import workdepth_kernels
from workdepth.errors import UsageError
from workdepth.implementations.registry import Implementation

from .rigs import get_rig

_LIBRARIES = re.compile(
    r"numpy|scipy|numba(-cuda)?|llvmlite|torch(-geometric)?|mkl|igraph|pymetis|mpi4py|sparse-dot-mkl|triton"
    r"|cupy.*|nvmath-python|nvidia-(cusparse|cuda-nvrtc|cudnn).*"
)


def digest(content: Any) -> str:
    return sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:10]


@cache
def host() -> dict[str, Any]:
    """The hardware and library versions. The host's name is not part of it."""
    installed = {(d.name or "").lower().replace("_", "-"): d for d in metadata.distributions()}
    versions = {
        name: installed[name].version for name in sorted(installed) if _LIBRARIES.fullmatch(name)
    }
    return {
        "cpu": get_rig("cpu").describe(),
        "versions": {"python": platform.python_version()} | versions,
    }


def machine(gpu: dict[str, Any] | None) -> dict[str, Any]:
    return host() | ({"gpu": gpu} if gpu else {})


def machine_name(description: dict[str, Any]) -> str:
    name = description.get("gpu", description["cpu"])["name"]
    return "-".join([*re.findall(r"[a-z0-9]+", name.lower()), digest(description)[:6]])


@cache
def kernel_hash() -> str:
    return _hash_files(_sources(Path(workdepth_kernels.__file__).parent))


@cache
def _harness_hash() -> str:
    bench = Path(__file__).parent
    return _hash_files(_sources(bench) + _sources(bench.with_name("workloads")))


@cache
def code_hash(implementation: Implementation) -> str:
    """Changes with the implementation's sources, and with the code that checks and times it."""
    kernels = kernel_hash() if implementation.role in ("ours", "baseline") else ""
    if missing := [path for path in implementation.sources if not path.is_file()]:
        raise UsageError(
            f"{implementation.name}: its source {missing[0]} is missing; build it first"
        )
    own = _hash_files(implementation.sources), implementation.bytecode.hex()
    return "c" + digest([_harness_hash(), kernels, own])  # a letter, so that it is never a number


def _sources(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.suffix in (".py", ".cu", ".cuh"))


def _hash_files(paths: Iterable[Path]) -> str:
    return digest([sha256(path.read_bytes()).hexdigest() for path in paths])
