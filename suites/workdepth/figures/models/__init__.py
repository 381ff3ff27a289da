"""Figures: graph neural networks."""

from workdepth.figures.chart import Chart

CHARTS: tuple[Chart, ...] = ()
