"""The command that holds the model to finished runs."""

from pathlib import Path
from typing import Annotated

import typer


def accuracy(
    folders: Annotated[list[Path], typer.Argument(help="Runs.", metavar="DIR...")],
) -> None:
    """Say how well the predictions and the choices of schedule held in finished runs."""
    import pandas as pd

    from workdepth.display.text import print_table
    from workdepth.forecast.accuracy import NEARLY, choices
    from workdepth.results.ranking import prediction_error
    from workdepth.results.store import read_run

    runs = [read_run(folder) for folder in folders]
    ours = pd.concat(run.table for run in runs).query("role == 'ours' and status == 'ok'")
    lines = [
        [
            device,
            op,
            len(rows),
            *(
                f"{share:.0%}"
                for column in ("predicted_s", "brent_s")
                for share in prediction_error(rows, column)
            ),
        ]
        for (device, op), rows in pd.concat([ours, ours.assign(op="all")]).groupby(
            ["device", "op"], sort=False
        )
    ]
    header = [
        "device",
        "op",
        "rows",
        "median error",
        "within 1.5x",
        "Brent: error",
        "Brent: within",
    ]
    print_table("Predicted against measured", header, lines)
    slowdowns = pd.concat(map(choices, runs))
    lines = [
        [name, len(each), f"{(each <= NEARLY).mean():.0%}", f"{each.max():.2f}x"]
        for name, each in slowdowns.items()
    ]
    print_table(
        "Choice of schedule", ["chooser", "cases", "within 10% of the best", "worst"], lines
    )
