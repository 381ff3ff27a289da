"""Commands that read results and measure nothing."""

from pathlib import Path
from typing import Annotated

import typer

from .options import AsJson, Folder, option


def plot(folder: Folder) -> None:
    """Draw a run's figures and report again."""
    from workdepth.figures import render

    for path in render(folder):
        print(path)


def compare(
    a: Annotated[str, typer.Argument(help="The baseline: DIR, or DIR:IMPLEMENTATION.")],
    b: Annotated[str, typer.Argument(help="What is judged against it, in the same form.")],
    within: Annotated[
        Path | None, option("A and B are implementations of this run.", "--in")
    ] = None,
    margin: Annotated[
        float | None, option("The least change that counts. By default 0.1.", min=0)
    ] = None,
    fail_if_slower: Annotated[
        bool, option("Exit with 1 if any row of B is slower or broken.", "--fail-if-slower")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Say whether B is faster than A, slower, or within noise."""
    from workdepth.display.summaries import print_comparison
    from workdepth.results import comparison

    sides = comparison.Side.read(a, within), comparison.Side.read(b, within)
    compared = comparison.compare(*sides, comparison.MARGIN if margin is None else margin)
    if as_json:
        print(compared.to_json(orient="records", indent=1, double_precision=15))
    else:
        print_comparison(compared)
        for name, side in zip("ab", sides, strict=True):
            timed = side.rows.loc[side.rows["status"] == "ok", "id"]
            if alone := (~timed.isin(compared[f"id_{name}"])).sum():
                print(f"{alone} timed rows of {name.upper()} have no counterpart.")
    if fail_if_slower and compared["verdict"].isin(["slower", "broken"]).any():
        raise typer.Exit(1)


def merge(
    folders: Annotated[list[Path], typer.Argument(help="The runs to merge.", metavar="DIR...")],
    out: Annotated[Path, option("The folder that receives their rows.")],
) -> None:
    """Join the shards of a sweep into one folder."""
    from workdepth.results import store

    print(f"{len(store.merge(folders, out).table)} rows in {out / 'results.csv'}")


def export(
    folder: Folder,
    file: Annotated[Path, typer.Argument(help="A name that ends in .parquet or .tex.")],
) -> None:
    """Write a run's table as Parquet, or its times as LaTeX tables."""
    from workdepth.results import export, store

    export.export(store.read_results(folder), file)
