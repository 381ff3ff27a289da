"""Work out from its first lines how an edge list is laid out: separator, titles, header."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import mode

from workdepth.graphs.options import GraphError, ReadOptions
from workdepth.graphs.readers.columns import SOURCE, TARGET, named, plain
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
    opening = range(min(len(rows), MOST_TITLE_LINES))
    if options.header is not False:
        for i in opening:
            if any(map(is_number, rows[i][:1])):
                break
            if len(rows[i]) == width and _names_the_ends(rows[i], rows[i + 1 :]):
                return i, True

    first_numbers = next((i for i in opening if sum(map(is_number, rows[i][:3])) > 1), 0)
    if first_numbers and all(_numeric_columns(rows[first_numbers:], width)[:2]):
        # Among numbers, words are never an edge, but half a pair of ids is a mistake to report.
        def is_words(row: Row) -> bool:
            return not is_number(row[0]) and not (len(row) == width and is_number(row[1]))

        words = next(
            i for i in range(first_numbers + 1) if i == first_numbers or not is_words(rows[i])
        )
        last = rows[words - 1]
        if words and len(last) == width and sum(map(bool, last)) > 1:
            return words - 1, options.header is not False
        return words, bool(options.header) and not words

    titles = next((i for i in opening if sum(map(bool, rows[i])) > 1 or is_number(rows[i][0])), 0)
    first, rest = rows[titles], rows[titles + 1 :]
    if options.header is not None:
        return titles, options.header
    numeric = _numeric_columns(rest, len(first))
    words_over_numbers = any(numeric) and not any(map(is_number, first)) and all(first[1:])
    return titles, words_over_numbers or (not first[0] and len(first) > 2)


def _names_the_ends(row: Row, later: Sequence[Row]) -> bool:
    """Recognise `source,target` or `gene1,gene2`, unless the vertices are named just so."""
    later_fields = {plain(field) for fields in later for field in fields}
    if len(ends := named(SOURCE, row)[:1] + named(TARGET, row)[:1]) == 2:
        lettered = all(len(row[i]) == 1 for i in ends) and any(map(_is_letter, later_fields))
        return not lettered and not any(plain(row[i]) in later_fields for i in ends)
    pair = re.fullmatch(r"(\D{2,})(1 (\1)2|a \1b)", f"{plain(row[0])} {plain(row[1])}")
    return pair is not None and not any(field.startswith(pair[1]) for field in later_fields)


def _is_letter(field: str) -> bool:
    return len(field) == 1 and field.isalpha()
