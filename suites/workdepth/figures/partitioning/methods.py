"""How each way to divide a graph looks: edge cuts are cool, and vertex cuts warm."""

import pandas as pd
from matplotlib.axes import Axes

from workdepth.figures.series import each_series, mark
from workdepth.figures.style import Look

_LOOKS = {
    "random-edge-cut": Look("#0072b2", "s"),
    "metis": Look("#56b4e9", "D", 3.6),
    "random-vertex-cut": Look("#d55e00", "o"),
    "grid": Look("#e69f00", "^", 4.4),
    "greedy": Look("#cc79a7", "v", 4.4),
    "features": Look("#009e73", "P", 4.6),
}


def by_method(rows: pd.DataFrame) -> pd.DataFrame:
    """Dressed rows, with one series for each method."""
    method = rows["impl"].str.removeprefix("ranks-")
    return rows.assign(series=method, look=method.map(_LOOKS).fillna(rows["look"]))


def joined(axes: Axes, rows: pd.DataFrame, x: str, y: str, **spread: tuple[str, str]) -> None:
    """Mark the rows, and guide the eye along each series."""
    mark(axes, rows, x, y, **spread)
    for _, look, own in each_series(rows):
        axes.plot(own[x].to_numpy(float), own[y].to_numpy(float), ":", color=look.colour, lw=0.6)
