"""Work out from its first lines how an edge list is laid out: separator, titles, header."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from statistics import mode

from workdepth.graphs.options import GraphError, ReadOptions, either
from workdepth.graphs.readers.columns import NOT_WEIGHT, SOURCE, TARGET, WEIGHT, named, plain
from workdepth.graphs.readers.text import NUMBER, Line

SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", " ": "spaces"}
MOST_TITLE_LINES = 10

Row = Sequence[str]


@dataclass(frozen=True)
class Layout:
    delimiter: str
    titles: Sequence[Line]
    names: Row
    lines: Sequence[Line]  # the sampled lines after the titles and the header
    rows: Sequence[Row]  # their fields

    @property
    def width(self) -> int:
        return len(self.names) or _usual_width(self.rows)

    @property
    def numeric(self) -> list[bool]:
        return _numeric_columns(self.rows, self.width)


def is_number(field: str) -> bool:
    return re.fullmatch(NUMBER, field.replace(",", ".")) is not None


def find_layout(lines: Sequence[Line], options: ReadOptions) -> Layout:
    def promise(delimiter: str) -> tuple[bool, int]:
        rows = [row for line in lines if len(row := _split(line, delimiter)) > 1]
        splits_most = 2 * len(rows) >= len(lines)
        numbered = sum(is_number(row[0]) and is_number(row[1]) for row in rows)
        return splits_most or numbered > 0, numbered

    delimiter = max(SEPARATORS, key=promise)
    rows = [_split(line, delimiter) for line in lines]
    if not any(len(row) > 1 for row in rows):
        raise GraphError(f"line {lines[0].number}: {lines[0].text[:60]!r} is not a pair of ids")
    titles, has_header = _preamble(rows, options)
    first = titles + has_header
    names = rows[titles] if has_header else ()
    return Layout(delimiter, lines[:titles], names, lines[first:], rows[first:])


def _split(line: Line, delimiter: str) -> Row:
    text = re.sub(r'\s+#\s[^"]*$', "", line.text)
    text = " ".join(text.split()) if delimiter == " " else text
    fields = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))
    return [field.strip() for field in fields]


def _usual_width(rows: Sequence[Row]) -> int:
    # The first line has no say, since it may give the size.
    return mode([len(row) for row in rows[1:] if len(row) > 1] or [max(map(len, rows))])


def _numeric_columns(rows: Sequence[Row], width: int) -> list[bool]:
    columns = ([row[i] for row in rows if i < len(row) and row[i]] for i in range(width))
    return [2 * sum(map(is_number, column)) >= max(len(column), 1) for column in columns]


def _preamble(rows: Sequence[Row], options: ReadOptions) -> tuple[int, bool]:
    """Count the title lines, and say whether a header follows them."""
    width = _usual_width(rows)
    opening = list(takewhile(lambda row: _is_words(row, width), rows[:MOST_TITLE_LINES]))
    may_be_edges = options.names or options.header is False or _share_a_vertex(opening, width)
    if opening and not may_be_edges and all(_numeric_columns(rows[len(opening) :], width)[:2]):
        # A row of units may follow the header. It is then a mistake to report, not the header.
        if known := [i for i, row in enumerate(opening) if _names_columns(row, width)]:
            return known[-1], True
        has_header = len(opening[-1]) == width and sum(map(bool, opening[-1])) > 1
        return len(opening) - has_header, has_header

    titles = next((i for i, row in enumerate(rows) if any(row[1:]) or i >= len(opening)), 0)
    if options.header is False:
        return titles, False
    for i, row in enumerate(opening):
        if len(row) == width and (ends := _header_words(row, rows[i + 1 :])):
            if options.header or not any(end in later for later in rows[i + 1 :] for end in ends):
                return i, True
            if i == titles:
                raise GraphError(
                    f"{' and '.join(ends)} may name columns or vertices; "
                    f"say which with {either('header')}"
                )
    first, numeric = rows[titles], _numeric_columns(rows[titles + 1 :], width)
    over_numbers = any(numeric[2:] if options.names else numeric)
    words_over_numbers = over_numbers and not any(map(is_number, first)) and all(first[1:])
    unnamed_index = not first[0] and len(first) > 2  # as a data frame writes its row numbers
    lone_header = titles == len(rows) - 1 and width > 2 and _names_columns(first, width)
    return titles, bool(options.header) or words_over_numbers or unnamed_index or lone_header


def _names_columns(row: Row, width: int) -> bool:
    """Whether the row is of full width, with two or more of the usual names."""
    usual = {i for kind in (SOURCE, TARGET, WEIGHT, NOT_WEIGHT) for i in named(kind, row)}
    return len(row) == width and len(usual) > 1


def _is_words(row: Row, width: int) -> bool:
    """Half a pair of numbers is not a title, but a mistake to report."""
    return not any(map(is_number, row[: 2 if len(row) == width else 1]))


def _share_a_vertex(rows: Sequence[Row], width: int) -> bool:
    ends = [end for row in rows if len(row) == width for end in set(row[:2]) if end]
    return len(set(ends)) < len(ends)


def _header_words(row: Row, later: Sequence[Row]) -> Row:
    """Find `source,target` or `gene1,gene2`, unless the vertices too are named in that way."""
    vertices = {plain(field) for fields in later for field in fields if not is_number(field)}
    ends = [row[i] for i in named(SOURCE, row)[:1] + named(TARGET, row)[:1]]
    if len(ends) == 2:
        lettered = all(len(end) == 1 for end in ends) and any(len(v) == 1 for v in vertices)
        return () if lettered else ends
    pair = re.fullmatch(r"(\D{2,})(1 (\1)2|a \1b)", f"{plain(row[0])} {plain(row[1])}")
    return row[:2] if pair and not any(v.startswith(pair[1]) for v in vertices) else ()
