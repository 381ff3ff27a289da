"""Figures: runs on several ranks."""

from workdepth.figures.chart import Chart

from . import scaling

CHARTS: tuple[Chart, ...] = (
    Chart("ranks-time", "Time against the number of ranks", scaling.time),
    Chart("ranks-bytes", "Bytes sent among ranks, counted and predicted", scaling.sent),
    Chart("ranks-stale", "What stale neighbours save, and their error", scaling.staleness),
)
