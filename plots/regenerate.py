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
    return drawn


if __name__ == "__main__":
    sys.path.insert(0, str(ROOT / "suites"))  # this checkout's figures, installed or not
    if not (drawn := regenerate(ROOT / "results", ROOT / "plots")):
        sys.exit(
            f"{ROOT / 'results'}: holds no <machine>/<sweep>/results.csv with anything to draw"
        )
    print(*(path.relative_to(ROOT) for path in drawn), sep="\n")
