"""Which stages there are, and how long each may take."""

import shutil
import sys
from pathlib import Path

from .stages import Command, Stage


def programme(folder: Path, sweep: str | None, smoke: bool) -> dict[str, Stage]:
    sweep = sweep or ("smoke" if smoke else "gpu")
    checking = {"check": _task("check", "small" if smoke else "all")}
    if not smoke:
        checking["workloads"] = _task("check", "workloads")
    sanitizing = {
        "memcheck": _sanitized("memcheck", "small"),
        "racecheck": _sanitized("racecheck", "small"),
        "memcheck-workloads": _sanitized("memcheck", "workloads"),
    }
    stages = {
        # Nothing is timed yet, so the host's cores are free to make the graphs.
        "check": Stage(checking | {"graphs": _task("generate", sweep)}, 120),
        "sanitize": Stage(sanitizing, 60),
        "calibrate": Stage({"calibrate": _task("calibrate", folder / "profile.json")}, 30),
        "sweep": Stage({"sweep": _task("measure", sweep, folder / "sweep")}, 150, resumes=True),
        "tiles": Stage({"tiles": _task("measure", "tiles", folder / "tiles")}, 45, resumes=True),
    }
    return {name: stages[name] for name in ("check", "sweep")} if smoke else stages


def _task(*arguments: str | Path) -> Command:
    return [sys.executable, "-m", "workdepth.gpu.tasks", *arguments]


def _sanitized(tool: str, extent: str) -> Command:
    program = shutil.which("compute-sanitizer", path="/usr/local/cuda/bin")
    return [
        shutil.which("compute-sanitizer") or program or "compute-sanitizer",
        *("--tool", tool, "--error-exitcode", "1"),
        *("--report-api-errors", "no"),  # libraries probe with calls that they expect to fail
        *("--launch-timeout", "600"),  # Python's imports come before its first CUDA call
        *_task("check", extent, "unpooled"),
    ]
