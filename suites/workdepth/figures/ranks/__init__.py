"""Figures: runs on several ranks."""

from workdepth.figures.chart import Chart

CHARTS: tuple[Chart, ...] = ()
