"""Figures: what partitions send."""

from workdepth.figures.chart import Chart

from . import communication

CHARTS: tuple[Chart, ...] = (
    Chart("partition-exponent", "Communication against the exponent", communication.by_exponent),
    Chart("partition-parts", "Communication against the number of parts", communication.by_parts),
    Chart("partition-balance", "Balance against the number of parts", communication.balance),
)
