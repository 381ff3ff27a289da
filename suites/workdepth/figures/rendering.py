"""Write a run's figures and its report."""

from collections.abc import Sequence
from pathlib import Path

from workdepth.errors import UsageError
from workdepth.results.store import Run, read_run

from . import report
from .chart import Chart
from .charts import CHARTS
from .series import dressed
from .style import house_style

# Each format, with the metadata that would make two drawings of one run differ.
FORMATS = {"png": {"Software": None}, "pdf": dict.fromkeys(["CreationDate", "Creator", "Producer"])}


def render(folder: str | Path, into: str | Path | None = None) -> list[Path]:
    """Write `figures/` and `report.html` in a run's folder, or under `into`; return the files."""
    run = read_run(folder)
    target = run.folder if into is None else Path(into)
    try:
        saved = save_figures(run, target / "figures")
        pictures = {chart.title: paths["png"] for chart, paths in saved.items()}
        page = report.write(run, pictures, target / "report.html")
    except OSError as error:
        raise UsageError(f"{target}: cannot hold the figures: {error.strerror}") from error
    return [*(path for paths in saved.values() for path in paths.values()), page]


def save_figures(
    run: Run, folder: Path, formats: Sequence[str] = tuple(FORMATS)
) -> dict[Chart, dict[str, Path]]:
    """Draw each chart that has something to show, and remove earlier files of the others."""
    folder.mkdir(parents=True, exist_ok=True)
    run, saved = dressed(run), {}
    with house_style():
        for chart in CHARTS:
            paths = {suffix: folder / f"{chart.name}.{suffix}" for suffix in formats}
            if figure := chart.draw(run):
                for suffix, path in paths.items():
                    figure.savefig(path, metadata=FORMATS[suffix])
                saved[chart] = paths
            else:
                for path in paths.values():
                    path.unlink(missing_ok=True)
    return saved
