"""A figure: a legend, a grid of panels and a note.

It is laid out in inches from the sizes of its text. A layout engine would draw everything twice.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import ceil
from textwrap import fill
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path

from .panels import Panel
from .scales import Scale
from .series import each_series
from .style import INK

Pens = Mapping[str, Mapping[str, Any]]  # the legend's entries, with their arguments to Line2D
_LINE, _LETTER = 0.125, 0.056  # a line's height and a letter's usual width
_EDGE, _TICKS, _KEY = 0.15, 0.6, 0.45  # the page's margin, an axis's labels, a legend's symbol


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
        pens: Pens,
        *notes: str,
    ) -> Figure:
        columns = min(len(panels), 2 if len(panels) == 4 else self.columns, self.columns)
        lines = ceil(len(panels) / columns)
        left, gap = (_widest(self.names) + _EDGE, 0.2) if self.names else (_TICKS + 0.05, _TICKS)
        page = 7.2 if columns > 1 else 4.2 + left
        width = (page - left - _EDGE - gap * (columns - 1)) / columns
        height = self.height * (1.4 if len(panels) < 3 and not self.names else 1)

        titles = [fill(panel.title, int((width + gap / 2) / _LETTER)) for panel in panels]
        note = fill(" ".join(filter(None, notes)), int((page - 2 * _EDGE) / _LETTER * 1.1))
        keys = max(1, min(len(pens), int((page - 2 * _EDGE) / (_widest(pens) + _KEY))))
        top = _EDGE + ceil(len(pens) / keys) * 1.25 * _LINE
        above = max(map(_tall, titles)) + 0.1
        pitch = above + height + 0.25
        length = top + lines * pitch + _tall(note) + 0.3

        figure = Figure((page, length))
        for place, (panel, title) in enumerate(zip(panels, titles, strict=True)):
            line, column = divmod(place, columns)
            x, y = left + column * (width + gap), length - top - line * pitch - above - height
            axes = figure.add_axes((x / page, y / length, width / page, height / length))
            axes.set_title(title)
            self._fill(axes, panel.rows, draw_panel, column == 0, place + columns >= len(panels))
        figure.text(_EDGE / page, 0.08 / length, note, color="#555555", size=6.5, va="bottom")
        _legend(figure, pens, keys)
        return figure

    def _fill(
        self,
        axes: Axes,
        rows: pd.DataFrame,
        draw_panel: Callable[[Axes, pd.DataFrame], None],
        is_leftmost: bool,
        is_lowest: bool,
    ) -> None:
        axes.set(xscale="log" if self.x.say else "linear", yscale="log" if self.y.say else "linear")
        draw_panel(axes, rows)
        axes.autoscale_view()
        self.x.tick(axes.xaxis)
        self.y.tick(axes.yaxis)
        if self.names:
            axes.set_ylim(len(self.names) - 0.5, -0.5)
            axes.set_yticks(range(len(self.names)), self.names if is_leftmost else [])
        # A label that is given its place does not measure every tick to find one.
        inch = axes.figure.dpi / axes.bbox.size
        axes.set(xlabel=self.x.label * is_lowest, ylabel=self.y.label * is_leftmost)
        axes.xaxis.set_label_coords(0.5, -0.2 * inch[1])
        axes.yaxis.set_label_coords(-0.46 * inch[0], 0.5)


def pens_of(panels: Sequence[Panel], **extra: Any) -> dict[str, dict[str, Any]]:
    """The legend's entry for each series in these panels."""
    rows = pd.concat([panel.rows[["role", "series", "look"]] for panel in panels])
    return {name: look.pen | extra for name, look, _ in each_series(rows)}


def _legend(figure: Figure, pens: Pens, columns: int) -> None:
    if pens:
        handles = [Line2D([], [], **{"color": INK, **pen}) for pen in pens.values()]
        spacing = {"columnspacing": 1.2, "handletextpad": 0.4, "labelspacing": 0.55}
        legend = figure.legend(handles, ["?"] * len(pens), loc=9, ncols=columns, **spacing)
        for text, name in zip(legend.get_texts(), pens, strict=True):
            text.set_text(name)  # as a label, a name that starts with _ can be dropped


def _widest(texts: Iterable[str]) -> float:
    measure, font = text_to_path.get_text_width_height_descent, FontProperties()
    return max((measure(text, font, False)[0] for text in texts), default=0) / 72


def _tall(text: str) -> float:
    return len(text.splitlines()) * _LINE
