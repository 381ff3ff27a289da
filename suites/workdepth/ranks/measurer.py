"""The runner and the contest of a plain run, with the ranks in the place of its workers."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from workdepth import graphs
from workdepth.bench.contest import HOUSEKEEPING_S, Contest, Standing
from workdepth.bench.runner import Measurer
from workdepth.bench.workers import RowFailedError
from workdepth.graphs.portions import Outline, has_portions
from workdepth.implementations.registry import Unsupported

from .crew import Crew


@dataclass(kw_only=True)
class RankContest(Contest):
    crew: Crew

    def _probe(self, standing: Standing) -> None:
        """There are no small integers here: the kernels meet those in a plain run."""

    def _ask(self, standing: Standing, method: str, *arguments: Any) -> Any:
        return self.crew.ask(self.effort.timeout_s, method, standing.entrant, *arguments)

    @contextmanager
    def _staged(self, exact: bool) -> Iterator[None]:
        try:
            if not exact:
                self.crew.ask(HOUSEKEEPING_S, "load", self.spec)
        except RowFailedError as failure:
            raise Unsupported(str(failure)) from None
        yield
        self.crew.ask(HOUSEKEEPING_S, "unload")


@dataclass(frozen=True)
class RankMeasurer(Measurer):
    crew: Crew

    def _read(self, name: str) -> Any:
        source = self.agenda.graphs[name]
        orders = {spec.order for spec in self.agenda.cases if spec.graph == name}
        if orders != {"given"} or not has_portions(source.source, source.options):
            return super()._read(name)
        outline = self.crew.ask(HOUSEKEEPING_S, "read", source.source)
        if isinstance(outline, str):
            raise graphs.GraphError(outline)
        graph = outline.graph(source.source)
        self.ledger.note_graph(name, source, graph, outline.by_column)
        return outline

    def _reordered(self, matrix: Any, order: str, seed: int) -> tuple[Any, float]:
        matrix, reorder_s = super()._reordered(matrix, order, seed)
        if not isinstance(matrix, Outline):
            self.crew.server.portion = matrix
            self.crew.ask(HOUSEKEEPING_S, "leave_to_leader", matrix.shape)
        return matrix, reorder_s

    def _contest(self, *fields: Any) -> Contest:
        return RankContest(*fields, crew=self.crew)
