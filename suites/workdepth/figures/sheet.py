"""A figure: a legend, a grid of panels and a note.

It is laid out in inches from the sizes of its text. A layout engine would draw everything twice.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from math import ceil

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from . import lettering
from .panels import Panel
from .scales import Scale
from .series import each_series
from .style import INK, Pen

_PAGE, _PANELS = 7.2, 4.6  # widths: across both columns of a paper, and the least for the panels
_EDGE, _TICKS, _KEY = 0.15, 0.62, 0.36  # the margin, an axis's labels, a symbol in the legend


@dataclass(frozen=True)
class Sheet:
    x: Scale
    y: Scale
    height: float = 1.7  # of a panel
    columns: int = 3
    names: Sequence[str] = ()  # down the left side, in place of numbers

    def draw(
        self,
        panels: Sequence[Panel],
        draw_panel: Callable[[Axes, pd.DataFrame], None],
        legend: Mapping[str, Pen],
        *notes: str,
    ) -> Figure:
        left = lettering.widest(self.names) + _EDGE if self.names else _TICKS + 0.05
        gap = 0.3 if self.names else _TICKS
        columns = min(len(panels), 2 if len(panels) == 4 or left > 2.2 else self.columns)
        page = max(_PAGE if columns > 1 else 0, left + _PANELS)
        width = (page - left - _EDGE - gap * (columns - 1)) / columns
        height = self.height * (1.4 if len(panels) < 3 and not self.names else 1)

        titles = [lettering.wrap(panel.title, width + _EDGE / 2) for panel in panels]
        note = lettering.wrap(" ".join(filter(None, notes)), page - _EDGE)
        keys = max(1, int((page - _EDGE) / (lettering.widest(legend) + _KEY)))
        top = 0.1 + ceil(len(legend) / keys) * 1.3 * lettering.LINE
        pitch = max(map(lettering.height, titles)) + height + 0.35
        length = top + ceil(len(panels) / columns) * pitch + lettering.height(note) + 0.3

        figure = Figure((page, length))
        for place, (panel, title) in enumerate(zip(panels, titles, strict=True)):
            line, column = divmod(place, columns)
            x, y = left + column * (width + gap), length - top - (line + 1) * pitch + 0.25
            axes = figure.add_axes((x / page, y / length, width / page, height / length))
            axes.set(title=title, xscale=self.x.kind, yscale=self.y.kind)
            draw_panel(axes, panel.rows)
            axes.autoscale_view()
            self._label(axes, width, height, column == 0, place + columns >= len(panels))
        figure.text(_EDGE / page, 0.08 / length, note, color="#555555", size=6.5, va="bottom")
        if legend:
            _add_legend(figure, legend, keys)
        return figure

    def _label(self, axes: Axes, width: float, height: float, is_left: bool, is_low: bool) -> None:
        self.x.tick(axes.xaxis, width)
        self.y.tick(axes.yaxis, height)
        if self.names:
            axes.set_ylim(len(self.names) - 0.5, -0.5)
            axes.set_yticks(range(len(self.names)), self.names if is_left else [])
        axes.set(xlabel=self.x.label * is_low, ylabel=self.y.label * is_left)
        # A label that is given its place does not measure every tick to find one.
        axes.xaxis.set_label_coords(0.5, -0.2 / height)
        axes.yaxis.set_label_coords(-0.48 / width, 0.5)


def legend_of(panels: Sequence[Panel], **extra: str) -> dict[str, Pen]:
    """An entry for each series in these panels."""
    rows = pd.concat([panel.rows[["role", "series", "look"]] for panel in panels])
    return {name: look.pen | extra for name, look, _ in each_series(rows)}


def _add_legend(figure: Figure, entries: Mapping[str, Pen], columns: int) -> None:
    handles = [Line2D([], [], **{"color": INK, **pen}) for pen in entries.values()]
    legend = figure.legend(handles, ["?"] * len(entries), loc="upper center", ncols=columns)
    for text, name in zip(legend.get_texts(), entries, strict=True):
        text.set_text(name)  # as a label, a name that starts with _ can be dropped
