"""Figures: the particle-tracking network."""

from workdepth.figures.chart import Chart

from . import events

CHARTS: tuple[Chart, ...] = (
    Chart("tracking-latency", "Tracking: the latency of one event", events.latency),
    Chart("tracking-rate", "Tracking: events a second", events.rate),
)
