"""Run stages of child processes, so that one that fails or hangs costs the others nothing."""

import os
import shutil
import signal
import subprocess
import tarfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from time import monotonic

Command = Sequence[str | Path]
_TAIL_LINES = 12


@dataclass(frozen=True)
class Stage:
    steps: Mapping[str, Command]  # by name; they run side by side
    limit_s: float
    resumes: bool = False  # it keeps what it has done, so meeting the limit is no failure


@dataclass(frozen=True)
class Outcome:
    step: str
    status: str  # ok, unfinished, not installed, timed out or failed
    seconds: float
    last_words: str = ""

    @property
    def is_failure(self) -> bool:
        return self.status in ("timed out", "failed")


def run_stage(stage: Stage, folder: Path) -> Iterator[Outcome]:
    """Each step's output goes to `folder/STEP.log`."""
    start, running = monotonic(), {}
    with ExitStack() as stack:
        for step, command in stage.steps.items():
            if shutil.which(command[0]):
                running[step] = stack.enter_context(_started(command, folder / f"{step}.log"))
            else:
                yield Outcome(step, "not installed", 0.0, f"{command[0]} is not on the PATH")
        for step, process in running.items():
            try:
                status = "failed" if process.wait(start + stage.limit_s - monotonic()) else "ok"
            except subprocess.TimeoutExpired:
                status = "unfinished" if stage.resumes else "timed out"
            lines = (folder / f"{step}.log").read_text(errors="replace").splitlines()
            shown = _TAIL_LINES if status in ("failed", "timed out") else 1
            yield Outcome(step, status, monotonic() - start, "\n".join(lines[-shown:]))


def pack(folder: Path, archive: Path) -> None:
    """Write all but the hidden files, which are locks and a stopped case's inputs."""

    def visible(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
        return None if any(part[0] == "." for part in Path(member.name).parts) else member

    draft = archive.with_name(f".{archive.name}")
    with tarfile.open(draft, "w:gz") as packed:
        packed.add(folder, "gpu", filter=visible)
    draft.replace(archive)


@contextmanager
def _started(command: Command, log: Path) -> Iterator[subprocess.Popen[bytes]]:
    """The process leads a group of its own, so that its workers end with it."""
    with log.open("wb") as file:
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=file,
            stderr=file,
            env=os.environ | {"PYTHONUNBUFFERED": "1"},
            start_new_session=True,
        )
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
