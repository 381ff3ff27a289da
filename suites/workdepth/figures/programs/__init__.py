"""Figures: vertex programs."""

from functools import partial

from workdepth.figures.chart import Chart

from . import consistency, scheduling, traffic

CHARTS: tuple[Chart, ...] = (
    Chart("scheduling", "Updates to equal error, by engine", scheduling.draw_ratios),
    Chart("pagerank", "PageRank's error against updates", scheduling.draw_pagerank),
    Chart("als", "ALS's held-out error against updates", scheduling.draw_als),
    Chart("consistency", "Parallelism left by each consistency model", consistency.draw),
    Chart("engine-messages", "Messages by engine", partial(traffic.draw, metric="messages")),
    Chart("engine-bytes", "Bytes by engine", partial(traffic.draw, metric="message_bytes")),
)
