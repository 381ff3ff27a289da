"""Logarithmic axes with a few round ticks, in plain words and with their units."""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil, floor, log10

from matplotlib.axis import Axis
from matplotlib.ticker import FixedLocator, FuncFormatter, NullLocator

from . import words

_MOST_TICKS = 6


@dataclass(frozen=True)
class Scale:
    label: str
    say: Callable[[float], str] | None = words.count  # None leaves a linear axis to the figure
    doubling: bool = False  # ticks at powers of two

    def tick(self, axis: Axis) -> None:
        """Choose the ticks of an axis whose data are drawn."""
        if say := self.say:
            axis.set_major_locator(FixedLocator(self.ticks(*axis.get_view_interval())))
            axis.set_major_formatter(FuncFormatter(lambda value, _: say(value)))
            axis.set_minor_locator(NullLocator())

    def ticks(self, low: float, high: float) -> list[float]:
        """The finest ladder of round numbers that leaves room for its labels."""
        decades = range(floor(log10(low)), ceil(log10(high)) + 1)
        fine = [[n / 10 for n in range(10, 100)], range(1, 10), (1, 2, 5), (1, 3), (1,)]
        ladders = [[step * 10.0**power for power in decades for step in steps] for steps in fine]
        ladders += [[10.0**power for power in decades if power % n == 0] for n in (2, 3, 6, 60)]
        if self.doubling:
            ladders = [[2.0**power for power in range(0, 64, n)] for n in (1, 2, 4, 16)]
        inside = ([tick for tick in ladder if low <= tick <= high] for ladder in ladders)
        return next((ticks for ticks in inside if len(ticks) <= _MOST_TICKS), [])


TIME = Scale("Time per call", words.seconds)
