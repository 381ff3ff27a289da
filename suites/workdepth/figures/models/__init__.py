"""Figures: graph neural networks."""

from functools import partial

from workdepth.figures.chart import Chart

from . import crossing, scaling, split

CHARTS: tuple[Chart, ...] = (
    *(
        Chart(
            f"models-{scan.name}", f"Models: time against {symbol}", partial(scaling.draw, symbol)
        )
        for symbol, scan in scaling.SCANS.items()
    ),
    Chart("models-split", "Models: sparse and dense time", split.draw),
    Chart("models-powers", "Explicit powers against repeated SpMM", crossing.powers),
    Chart("models-inverses", "Explicit inverses against iterative solves", crossing.inverses),
)
