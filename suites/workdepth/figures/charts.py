"""Every figure, in the order of the report. A new one is a module and an entry here."""

from . import (
    degrees,
    layouts,
    models,
    partitioning,
    performance_profile,
    prediction,
    programs,
    ranks,
    roofline,
    sampling,
    size,
    skew,
    speedup,
    tracking,
    width,
)
from .chart import Chart

CHARTS = (
    *models.CHARTS,
    *sampling.CHARTS,
    *programs.CHARTS,
    *partitioning.CHARTS,
    *ranks.CHARTS,
    *tracking.CHARTS,
    Chart("prediction", "Measured against predicted", prediction.draw),
    Chart("skew", "Time against skew, at a fixed size", skew.draw),
    Chart("width", "Time against width", width.draw),
    Chart("size", "Time against size", size.draw),
    Chart("speedup", "Speed-up over the fastest peer", speedup.draw),
    Chart("profile", "Performance profile", performance_profile.draw),
    Chart("roofline", "Roofline", roofline.draw),
    Chart("layouts", "Layouts and vertex orders", layouts.draw),
    Chart("degrees", "Degree distributions", degrees.draw),
)
