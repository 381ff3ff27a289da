"""Figures: mini-batch sampling."""

from workdepth.figures.chart import Chart

CHARTS: tuple[Chart, ...] = ()
