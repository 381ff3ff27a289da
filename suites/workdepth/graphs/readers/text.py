"""Lines of text to typed columns, with a line number for whatever is wrong.

A tidy file goes straight through PyArrow's CSV parser. One with comments among its rows, uneven
spacing or a mistake is cleaned line by line first, still in PyArrow.
"""

import io
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NoReturn, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from workdepth.graphs.graph import Array
from workdepth.graphs.options import GraphError

Column: TypeAlias = Any  # a PyArrow array

COMMENT = "[#%]"
NUMBER = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"
BLANK = r'[\s,;"]*$'
ARROW_TYPES = {int: pa.int64(), float: pa.float64(), str: pa.string()}


@dataclass(frozen=True)
class Line:
    number: int
    start: int
    end: int
    text: str


def content_lines(data: bytes, comment: str = COMMENT) -> Iterator[Line]:
    """Yield the lines that are neither blank nor comments."""
    skipped, end = re.compile(rf"\s*({comment})|{BLANK}"), 0
    for number, raw in enumerate(io.BytesIO(data), start=1):
        start, end = end, end + len(raw)
        if not skipped.match(text := raw.decode(errors="replace").strip("\r\n ")):
            yield Line(number, start, end, text)


def all_lines(data: bytes) -> Column:
    try:
        text = pa.array([data], pa.large_binary()).cast(pa.large_string())
    except pa.ArrowInvalid as error:
        raise GraphError("is not UTF-8 text; save it as UTF-8") from error
    return pc.ascii_trim(pc.split_pattern(text, "\n").flatten(), "\r ")


@dataclass(frozen=True)
class Body:
    """The rows of a file: `width` fields to a line, from byte `start` on."""

    data: bytes
    start: int
    width: int
    delimiter: str = " "  # a space stands for any run of white space
    comment: str = COMMENT

    def read(self, kinds: Mapping[int, type], advice: str = "") -> list[Column]:
        """Return the fields at the given positions, each as int, float or str."""
        if (columns := self._read_tidy(kinds)) is not None:
            return columns
        fields = self._read_strings(kinds)
        return [self._convert(f, k, advice) for f, k in zip(fields, kinds.values(), strict=True)]

    def refuse(self, row: int, cause: str) -> NoReturn:
        raise GraphError(f"line {self._cleaned()[1][row]}: {cause}")

    def positions(self, ids: Column, count: int, base: int) -> Array:
        """Turn ids that count from `base` into indices below `count`."""
        indices: Array = np.asarray(ids) - base
        if len(indices) and not 0 <= indices.min() <= indices.max() < count:
            row = int(np.argmax((indices < 0) | (indices >= count)))
            self.refuse(row, out_of_range(indices[row] + base, count, base))
        return indices

    def _parse(self, text: Any, kinds: Mapping[int, type], delimiter: str, **strict: Any) -> Any:
        types = {str(position): ARROW_TYPES[kind] for position, kind in kinds.items()}
        return csv.read_csv(
            pa.BufferReader(text),
            csv.ReadOptions(column_names=map(str, range(self.width)), use_threads=not strict),
            csv.ParseOptions(delimiter=delimiter, **strict),
            csv.ConvertOptions(column_types=types, include_columns=list(types), null_values=[]),
        ).columns

    def _read_tidy(self, kinds: Mapping[int, type]) -> list[Column] | None:
        all_numbers = len(kinds) == self.width and str not in kinds.values()
        # Among names, a comment or a stray quotation mark would parse without complaint.
        if not all_numbers and any(self.data.find(mark, self.start) >= 0 for mark in b'"#%'):
            return None
        tabbed = self.delimiter == " " and b"\t" in self.data[self.start : self.start + 100]
        try:
            rows = pa.py_buffer(self.data)[self.start :]
            columns = self._parse(rows, kinds, "\t" if tabbed else self.delimiter)
        except pa.ArrowInvalid:
            return None
        for i, kind in enumerate(kinds.values()):
            if kind is str:
                columns[i] = pc.utf8_trim_whitespace(columns[i])
            if kind is not int:
                sound = pc.is_finite(columns[i]) if kind is float else pc.not_equal(columns[i], "")
                if not pc.all(sound).as_py():
                    return None
        return list(columns)

    def _cleaned(self) -> tuple[Column, Array]:
        """Return the rows, evenly spaced and free of comments, and the line number of each."""
        lines = all_lines(self.data[self.start :])
        kept = pc.invert(pc.match_substring_regex(lines, rf"^(\s*({self.comment})|{BLANK})"))
        lines = lines.filter(kept)
        if self.data.find(b"#", self.start) >= 0:
            lines = pc.replace_substring_regex(lines, r'\s+#\s[^"]*$', "")
        if self.delimiter == " ":
            words = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(lines))
            lines = pc.binary_join(words, pa.scalar(" ", pa.large_string()))
        elif self.data.find(b' "', self.start) >= 0:
            lines = pc.replace_substring(lines, f'{self.delimiter} "', f'{self.delimiter}"')
        return lines, np.flatnonzero(kept) + self.data.count(b"\n", 0, self.start) + 1

    def _read_strings(self, kinds: Mapping[int, type]) -> list[Column]:
        lines, _ = self._cleaned()
        if not len(lines):
            return [pa.chunked_array([], pa.string()) for _ in kinds]
        if pc.any(
            unclosed := pc.bit_wise_and(pc.count_substring(lines, '"'), 1).cast("bool")
        ).as_py():
            self.refuse(pc.index(unclosed, True).as_py(), "a quotation mark is never closed")
        ragged = []

        def stop_at(row: Any) -> str:
            ragged.append(row)
            return "error"

        whole = pa.LargeListArray.from_arrays([0, len(lines)], lines)
        text = pc.binary_join(whole, pa.scalar("\n", pa.large_string()))[0].as_buffer()
        strings = dict.fromkeys(kinds, str)
        try:
            columns = self._parse(text, strings, self.delimiter, invalid_row_handler=stop_at)
        except pa.ArrowInvalid:
            if not ragged:
                raise
            row = ragged[0]
            self.refuse(row.number - 1, f"expected {self.width} fields in {row.text[:60]!r}")
        return [pc.utf8_trim_whitespace(column) for column in columns]

    def _convert(self, fields: Column, kind: type, advice: str) -> Column:
        def require(sound: Column, cause: str) -> None:
            if (row := pc.index(sound, False).as_py()) >= 0:
                self.refuse(row, cause.format(repr(fields[row].as_py()[:60])))

        require(pc.not_equal(fields, ""), "a field is empty")
        if kind is str:
            return fields
        if kind is int and pc.all(pc.ascii_is_decimal(fields)).as_py():
            require(pc.less(pc.binary_length(fields), 19), "{} has too many digits" + advice)
            return fields.cast(pa.int64())
        spelled = pc.replace_substring(fields, "\N{MINUS SIGN}", "-")
        if kind is float and _has_decimal_commas(spelled):
            spelled = pc.replace_substring(spelled, ",", ".")
        noun = "a whole number" + advice if kind is int else "a number such as 1234.5"
        require(pc.match_substring_regex(spelled, f"^{NUMBER}$"), "{} is not " + noun)
        numbers = spelled.cast(pa.float64())
        require(pc.less(pc.abs(numbers), 2.0**53 if kind is int else np.inf), "{} is too large")
        if kind is int:  # as NumPy's `savetxt` and many data frames write them: 1.0, 1e+05
            require(pc.equal(pc.floor(numbers), numbers), "{} is not " + noun)
        return numbers.cast(ARROW_TYPES[kind])


def _has_decimal_commas(fields: Column) -> bool:
    """Whether some comma cannot be a thousands separator, and no point competes with it."""
    commas = fields.filter(pc.match_substring(fields, ","))
    thousands = pc.match_substring_regex(commas, r"^[+-]?[1-9]\d{0,2}(,\d{3})+$")
    return (
        pc.all(thousands).as_py() is False and not pc.any(pc.match_substring(fields, ".")).as_py()
    )


def out_of_range(vertex: int, count: int, base: int) -> str:
    if vertex < base:
        return f"id {vertex} in a format that counts from {base} ({base}-based)"
    return f"id {vertex} is beyond the {count} vertices declared"


def check_count(declared: int, found: int, noun: str = "entries") -> None:
    if declared != found:
        doubt = "; is it truncated?" if found < declared else ""
        raise GraphError(f"declares {declared:,} {noun} but has {found:,}{doubt}")


def whole_numbers(line: Line, counts: tuple[int, ...], form: str, skip: int = 0) -> list[int]:
    """Read a size line of `form`, which has one of `counts` numbers after `skip` words."""
    words = re.split(r"[\s,;]+", line.text.strip("\t,; "))[skip:]
    if len(words) not in counts or not all(word.isdecimal() for word in words):
        raise GraphError(f"line {line.number}: expected the sizes `{form}`, not {line.text[:60]!r}")
    return [int(word) for word in words]
