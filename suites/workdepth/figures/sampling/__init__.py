"""Figures: mini-batch sampling."""

from workdepth.figures.chart import Chart

from .growth import against_fanout, against_layers

CHARTS: tuple[Chart, ...] = (
    Chart("epoch-layers", "An epoch's work against depth", against_layers),
    Chart("epoch-fanout", "An epoch's work against fan-out", against_fanout),
)
