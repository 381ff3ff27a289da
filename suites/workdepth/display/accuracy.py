"""How well the predictions and the choices of schedule held."""

from collections.abc import Sequence
from math import isnan

import pandas as pd

from workdepth.errors import UsageError
from workdepth.forecast.accuracy import NEARLY, choices
from workdepth.results.ranking import prediction_error
from workdepth.results.store import Run

from .text import print_table


def print_accuracy(runs: Sequence[Run]) -> None:
    ours = pd.concat(run.table for run in runs).query("role == 'ours' and status == 'ok'")
    predicted = ours.dropna(subset="predicted_s")
    if predicted.empty:
        raise UsageError("no timed row of ours has a prediction there")
    groups = pd.concat([predicted, predicted.assign(op="all")]).groupby(
        ["device", "op"], sort=False
    )
    print_table(
        "Predicted against measured",
        ["device", "op", "rows", "median error", "within 1.5x", "Brent: error", "Brent: within"],
        [
            [*key, len(rows), *_errors(rows, "predicted_s"), *_errors(rows, "brent_s")]
            for key, rows in groups
        ],
    )
    print_table(
        "Choice of schedule",
        ["chooser", "cases", "within 10% of the best", "worst"],
        [
            [name, len(each), f"{(each <= NEARLY).mean():.0%}", f"{each.max():.2f}x"]
            for name, each in pd.concat(map(choices, runs)).items()
        ],
    )


def _errors(rows: pd.DataFrame, column: str) -> list[str]:
    return ["-" if isnan(share) else f"{share:.0%}" for share in prediction_error(rows, column)]
