"""The size of text in inches, known before it is drawn."""

import re
from collections.abc import Iterable, Iterator
from functools import cache

from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from .style import FONT_SIZE

LINE = 1.25 * FONT_SIZE / 72
_PHRASE = 1.0


@cache
def _advance(letter: str) -> float:
    font, measure = FontProperties(size=FONT_SIZE), text_to_path.get_text_width_height_descent
    return (measure(f"|{letter}|", font, False)[0] - measure("||", font, False)[0]) / 72


def widest(texts: Iterable[str]) -> float:
    return max((sum(map(_advance, text)) for text in texts), default=0)


def height(text: str) -> float:
    return len(text.splitlines()) * LINE


def wrap(text: str, width: float) -> str:
    lines = [""]
    for piece in _unbroken(text, width):
        if widest([(lines[-1] + piece).rstrip()]) > width:
            lines.append("")
        lines[-1] += piece
    return "\n".join(line.strip() for line in lines)


def _unbroken(text: str, width: float) -> Iterator[str]:
    """Short phrases such as `width 32`, else words, and the letters of a word wider than a line."""
    for phrase in re.findall(r"[^,]*,? ?", text):
        is_short = widest([phrase]) <= min(width, _PHRASE)
        for word in [phrase] if is_short else re.findall(r"[^ ]* ?", phrase):
            yield from [word] if widest([word]) <= width else word
