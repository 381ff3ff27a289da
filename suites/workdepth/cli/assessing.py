"""The command that holds the model to finished runs."""

from pathlib import Path
from typing import Annotated

import typer


def accuracy(
    folders: Annotated[list[Path], typer.Argument(help="Runs.", metavar="DIR...")],
) -> None:
    """Say how well the predictions and the choices of schedule held in finished runs."""
    from workdepth.display.accuracy import print_accuracy
    from workdepth.results.store import read_run

    print_accuracy([read_run(folder) for folder in folders])
