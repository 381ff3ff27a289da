"""A run's folder: read it, or add to it without losing or mixing anything."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock, Timeout

from workdepth.errors import UsageError

from . import tables
from .schema import ADDED, COLUMNS, DEGREE_COLUMNS, METRIC_COLUMNS, SAMPLE_COLUMNS, SCHEMA

Json = dict[str, Any]


@dataclass(frozen=True)
class Run:
    folder: Path
    table: pd.DataFrame
    machines: dict[str, Json]  # by the table's `machine`: hardware and library versions
    profiles: dict[str, Json]  # by `profile_key`: the fields of a cost Profile
    graphs: dict[str, Json]  # by the table's `graph`: its description, source and fingerprint

    @property
    def samples(self) -> pd.DataFrame:
        samples = tables.read(self.folder / "samples.csv", SAMPLE_COLUMNS)
        return samples[samples["id"].isin(self.table["id"])]

    @property
    def metrics(self) -> pd.DataFrame:
        """The workloads' own measurements, in long form. `step` is missing for a lone number."""
        metrics = tables.read(self.folder / "metrics.csv", METRIC_COLUMNS)
        return metrics[metrics["id"].isin(self.table["id"])]

    def with_metrics(self, *names: str) -> pd.DataFrame:
        """The rows that have all these lone metrics, with a column for each."""
        metrics = self.metrics
        wide = metrics[metrics["step"].isna()].pivot(index="id", columns="metric", values="value")
        wanted = wide.reindex(columns=list(names)).dropna()
        return self.table.drop(columns=list(names), errors="ignore").join(
            wanted, on="id", how="inner"
        )

    @property
    def degrees(self) -> pd.DataFrame:
        """How many rows, and how many columns, of each graph have each degree."""
        return tables.read(self.folder / "degrees.csv", DEGREE_COLUMNS).drop_duplicates()


def profile_key(machine: str, device: str, threads: int) -> str:
    return f"{machine}/{device}/{threads}"


def read_run(folder: str | Path) -> Run:
    folder = Path(folder)
    folder = folder.parent if folder.name == "results.csv" else folder
    if not (folder / "results.csv").is_file():
        raise UsageError(f"{folder}: holds no results.csv")
    return _read(folder)


def read_results(folder: str | Path) -> pd.DataFrame:
    """The table of a run's folder, with its columns typed."""
    return read_run(folder).table


def _read(folder: Path) -> Run:
    path = folder / "run.json"
    try:
        about = json.loads(path.read_text(encoding="utf-8")) if path.exists() else {}
    except ValueError as error:
        raise UsageError(f"{path}: is damaged: {error}") from error
    if about.get("schema", SCHEMA) > SCHEMA:
        raise UsageError(f"{folder}: was written by a later version of workdepth; upgrade")
    sections = (about.get(name, {}) for name in ("machines", "profiles", "graphs"))
    return Run(folder, tables.read(folder / "results.csv", COLUMNS, ADDED), *sections)


class Store:
    """Adds to a folder that `open_store` has locked. `run` is what the folder held then."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.run = folder, _read(folder)
        for name in ("results.csv", "samples.csv", "metrics.csv", "degrees.csv"):
            tables.mend(folder / name)
        self._is_of_earlier_schema = tables.lacks_columns(folder / "results.csv", COLUMNS)
        # Samples and metrics are written before their row, so a kill can leave some without one.
        tables.replace(folder / "samples.csv", SAMPLE_COLUMNS, self.run.samples)
        if (folder / "metrics.csv").exists():
            tables.replace(folder / "metrics.csv", METRIC_COLUMNS, self.run.metrics)

    def require_same(self, what: str, stored: Mapping[str, str], now: Mapping[str, str]) -> None:
        """Refuse to continue a run if a name that it holds has come to mean something else."""
        if changed := [name for name in stored.keys() & now.keys() if stored[name] != now[name]]:
            more = f" and {len(changed) - 1} more" if len(changed) > 1 else ""
            raise UsageError(
                f"{self.folder} holds results from different {what} for {min(changed)}{more}."
                " They are kept: choose another --out"
            )

    def describe(self, **sections: dict[str, Json]) -> None:
        """Add machines, profiles or graphs. What is already described stays as it is."""
        about: Json = {"schema": SCHEMA}
        for name in ("machines", "profiles", "graphs"):
            about[name] = getattr(self.run, name)
            for key, description in sections.get(name, {}).items():
                about[name].setdefault(key, description)
        draft = self.folder / ".run.json"
        draft.write_text(json.dumps(about, indent=1) + "\n", encoding="utf-8")
        draft.replace(self.folder / "run.json")

    def keep_only(self, table: pd.DataFrame) -> None:
        tables.replace(self.folder / "results.csv", COLUMNS, table)
        self._is_of_earlier_schema = False

    def add_degrees(self, degrees: Sequence[Json]) -> None:
        tables.append(self.folder / "degrees.csv", DEGREE_COLUMNS, degrees)

    def add(
        self, rows: Sequence[Json], samples: Sequence[Json], metrics: Sequence[Json] = ()
    ) -> None:
        if self._is_of_earlier_schema:
            self.keep_only(self.run.table)
        if metrics:
            tables.append(self.folder / "metrics.csv", METRIC_COLUMNS, metrics)
        if samples:
            tables.append(self.folder / "samples.csv", SAMPLE_COLUMNS, samples)
        tables.append(self.folder / "results.csv", COLUMNS, rows)


@contextmanager
def open_store(folder: Path) -> Iterator[Store]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / ".lock", blocking=False)
        lock.acquire()
    except Timeout:
        raise UsageError(
            f"{folder}: another run is writing there; give each its own --out"
        ) from None
    except OSError as error:
        raise UsageError(f"{folder}: cannot hold results: {error.strerror}") from error
    try:
        yield Store(folder)
    finally:
        lock.release()


def merge(sources: Sequence[Path], folder: Path) -> Run:
    """Add the rows of several runs, such as the shards of a sweep, to one folder."""
    for run in [read_run(source) for source in sources]:
        with open_store(folder) as store:
            held = store.run
            store.require_same("code", code_hashes(held.table), code_hashes(run.table))
            store.require_same("contents", fingerprints(held.graphs), fingerprints(run.graphs))
            repeated = run.table.merge(held.table, on="id", suffixes=("", "_held"))
            if not repeated["time_s"].equals(repeated["time_s_held"]):
                raise UsageError(f"{run.folder}: measures cases that {folder} has too; use compare")
            new = replace(run, table=run.table[~run.table["id"].isin(held.table["id"])])
            degrees = run.degrees
            store.add_degrees(tables.records(degrees[~degrees["graph"].isin(held.graphs)]))
            store.describe(machines=run.machines, profiles=run.profiles, graphs=run.graphs)
            store.add(*map(tables.records, (new.table, new.samples, new.metrics)))
    return read_run(folder)


def code_name(impl: str, op: str, device: str) -> str:
    return f"{impl} ({op} on {device})"


def code_hashes(table: pd.DataFrame) -> dict[str, str]:
    names = map(code_name, table["impl"], table["op"], table["device"])
    return dict(zip(names, table["code_hash"], strict=True))


def fingerprints(graphs: Mapping[str, Json]) -> dict[str, str]:
    return {name: graph["fingerprint"] for name, graph in graphs.items()}
