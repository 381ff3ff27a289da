"""Figures: graph partitioning."""

from workdepth.figures.chart import Chart

CHARTS: tuple[Chart, ...] = ()
