"""Show how far a run has come."""

from pathlib import Path
from typing import Any, Self

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from .text import console


class RunProgress:
    """A bar on a terminal, and a line a case elsewhere. It never draws while a kernel is timed."""

    def __init__(self, quiet: bool) -> None:
        self.console = console(stderr=True)
        self.console.quiet = quiet
        activity = TextColumn("{task.description}", markup=False)
        columns = BarColumn(20), MofNCompleteColumn(), TimeElapsedColumn(), activity
        self.bar = Progress(
            *columns,
            console=self.console,
            auto_refresh=False,
            transient=True,
            disable=not self.console.is_terminal,
        )
        self.task = self.bar.add_task("starting")

    def __enter__(self) -> Self:
        self.bar.start()
        return self

    def __exit__(self, *error: object) -> None:
        self.bar.stop()

    def say(self, text: str) -> None:
        self.console.print(text, soft_wrap=True)

    def begin(self, folder: Path, done: int, total: int) -> None:
        if done:
            self.say(f"{folder} has {done} of these {total} rows; another --out starts anew.")
        self.bar.update(self.task, completed=done, total=total)

    def doing(self, activity: str) -> None:
        self.bar.update(self.task, description=activity, refresh=True)
        if not self.console.is_terminal:
            task = self.bar.tasks[0]
            self.say(f"[{task.completed:.0f}/{task.total}] {activity}")

    def measured(self, row: dict[str, Any]) -> None:
        self.bar.update(self.task, advance=1, refresh=True)
        if row["status"] not in ("ok", "unsupported"):
            self.say(f"{row['impl']}: {row['status']}: {row['reason']}")
