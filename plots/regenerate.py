"""Redraw `plots/<machine>/<sweep>/` from `results/<machine>/<sweep>/`, with no measuring."""

import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def regenerate(results: Path, plots: Path) -> list[Path]:
    from workdepth.figures import save_figures
    from workdepth.results.store import read_run

    drawn = []
    for table in sorted(results.glob("*/*/results.csv")):
        saved = save_figures(read_run(table), plots / table.parent.relative_to(results), ["png"])
        drawn += [paths["png"] for paths in saved.values()]
    for path in drawn:
        _reduce_colours(path)
    # A machine with no tables in this checkout keeps its figures.
    for machine in {path.parents[1] for path in drawn}:
        for stale in set(machine.glob("*/*.png")) - set(drawn):
            stale.unlink()
    return drawn


def _reduce_colours(path: Path) -> None:
    """A palette makes the file a third of the size, which counts in a repository."""
    from PIL import Image  # comes with matplotlib

    with Image.open(path) as image:
        reduced = image.convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE)
    reduced.save(path)


if __name__ == "__main__":
    sys.path.insert(0, str(ROOT / "suites"))  # this checkout's figures, installed or not
    if not (drawn := regenerate(ROOT / "results", ROOT / "plots")):
        sys.exit(
            f"{ROOT / 'results'}: holds no <machine>/<sweep>/results.csv with anything to draw"
        )
    print(*(path.relative_to(ROOT) for path in drawn), sep="\n")
