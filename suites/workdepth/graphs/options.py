"""What a user can say about a file that the file cannot say itself."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from typing import Self

from workdepth.errors import UsageError


class GraphError(UsageError):
    """A graph cannot be found, read or made. The message names the source and the cause."""


@contextmanager
def blaming(source: object) -> Iterator[None]:
    """Name the source in every complaint, so that no reader has to."""
    try:
        yield
    except GraphError as error:
        raise GraphError(f"{source}: {error}") from error.__cause__


@dataclass(frozen=True)
class ReadOptions:
    """How to read a graph. `None` leaves the choice to the file, or asks if it is ambiguous."""

    symmetric: bool = False
    """Add the reverse of every edge that lacks one."""
    member: str | None = None
    """Which file of an archive, or which array of an `.npz`, holds the graph."""
    bipartite: bool | None = None
    """Whether sources and targets are two separate sets of ids."""
    size_line: bool | None = None
    """Whether an edge list opens with its size: `n m` or `rows cols m`."""
    header: bool | None = None
    """Whether an edge list opens with the names of its columns."""
    columns: str | None = None
    """The columns `source,target[,weight]`, by name or by position from 1."""
    names: bool = False
    """Take every id as a name, even among numbers or after a `#`."""

    def over(self, base: Self) -> Self:
        """Return `base` with every option that is set here."""
        chosen = (f.name for f in fields(self) if getattr(self, f.name) != f.default)
        return replace(base, **{name: getattr(self, name) for name in chosen})


def either(option: str) -> str:
    """Spell a yes-or-no option for the command line and for Python."""
    flag = option.replace("_", "-")
    return f"--{flag} or --no-{flag} ({option}=True or False)"
