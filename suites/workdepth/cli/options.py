"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

from workdepth.axes import CHOICES


def option(text: str, *names: str, **settings: Any) -> Any:
    settings.setdefault("show_default", False)
    return typer.Option(*names, help=text, **settings)


def axis(name: str) -> Any:
    return option(f"{', '.join(CHOICES[name])}.", metavar="NAME")


Folder = Annotated[Path, typer.Argument(help="A run's folder.", metavar="DIR")]
Plugins = Annotated[list[Path] | None, option("A Python file of your own kernels.", metavar="FILE")]
Device = Annotated[
    str | None, option("cpu or cuda. By default cuda, where it works.", metavar="NAME")
]
AsJson = Annotated[bool, option("Print JSON.", "--json")]

Symmetric = Annotated[bool | None, option("Add each edge's reverse.", "--symmetric")]
Member = Annotated[str | None, option("The file in an archive, or the array in an .npz.")]
Bipartite = Annotated[bool | None, option("Whether sources and targets are separate sets of ids.")]
SizeLine = Annotated[bool | None, option("Whether an edge list opens with its size.")]
Header = Annotated[bool | None, option("Whether an edge list opens with column names.")]
Columns = Annotated[str | None, option("source,target[,weight], by name or position from 1.")]
Names = Annotated[bool | None, option("Take every id as a name.", "--names")]


def given(context: typer.Context, *but: str) -> dict[str, Any]:
    """The options that the user gave, by name."""
    options = context.params.items()
    return {
        name: value for name, value in options if name not in but and value not in (None, (), [])
    }
