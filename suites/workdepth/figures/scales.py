"""Logarithmic axes with round ticks, in plain words and with their units."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from math import ceil, floor, log10

from matplotlib.axis import Axis, XAxis
from matplotlib.ticker import FixedLocator, FuncFormatter, NullLocator

from workdepth.display import text

from . import lettering, words

_STEPS = [(1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8), (1, 1.5, 2, 3, 5, 7), (1, 2, 5), (1, 3)]


@dataclass(frozen=True)
class Scale:
    label: str
    say: Callable[[float], str] | None = text.count  # None leaves a linear axis to the figure
    doubling: bool = False  # ticks at powers of two

    @property
    def kind(self) -> str:
        return "log" if self.say else "linear"

    def tick(self, axis: Axis, inches: float) -> None:
        """Give an axis whose data are drawn the finest ladder of ticks whose labels keep apart."""
        if (say := self.say) is None:
            return
        low, high = axis.get_view_interval()
        decade = inches / log10(high / low)
        for ladder in self._ladders(low, high):
            ticks = [tick for tick in ladder if low <= tick <= high]
            room = lettering.widest(map(say, ticks)) + 0.08 if isinstance(axis, XAxis) else 0.24
            if all(decade * log10(b / a) >= room for a, b in pairwise(ticks)):
                break
        axis.set_major_locator(FixedLocator(ticks))
        axis.set_major_formatter(FuncFormatter(lambda value, _: say(value)))
        axis.set_minor_locator(NullLocator())

    def _ladders(self, low: float, high: float) -> Iterator[list[float]]:
        if self.doubling:
            yield from ([2.0**power for power in range(0, 32, skip)] for skip in (1, 2, 4))
        powers = range(floor(log10(low)), ceil(log10(high)) + 1)
        yield from ([step * 10.0**power for power in powers for step in steps] for steps in _STEPS)
        yield from ([10.0**power for power in powers if power % skip == 0] for skip in (1, 2, 3, 6))


TIME = Scale("Time per call", words.seconds)
