"""Figures: vertex programs."""

from workdepth.figures.chart import Chart

CHARTS: tuple[Chart, ...] = ()
