"""Figures: the particle-tracking network."""

from workdepth.figures.chart import Chart

CHARTS: tuple[Chart, ...] = ()
