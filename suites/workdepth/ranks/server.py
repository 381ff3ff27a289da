"""What a rank keeps between requests: its portion of the graph, the case and the trials."""

from importlib import import_module
from typing import Any

import numba
import numpy as np
from scipy.sparse import csr_array

from workdepth.bench.agenda import Ranks
from workdepth.bench.rigs import Sample
from workdepth.bench.spec import Spec
from workdepth.bench.sweep import CORES
from workdepth.errors import UsageError
from workdepth.extras import cuda_obstacle
from workdepth.graphs.graph import Matrix
from workdepth.graphs.options import GraphError
from workdepth.graphs.portions import Outline, read_portion
from workdepth.implementations.registry import Entrant

from .case import Posed
from .team import Team
from .trial import RankTrial


class RankServer:
    def __init__(self, team: Team, ranks: Ranks) -> None:
        self.team, self.ranks = team, ranks
        # Of the whole graph's shape, with a run of its rows filled. The runs are in rank order.
        self.portion: Matrix = csr_array((0, 0))
        self.posed: Posed | None = None
        self.trials: dict[str, RankTrial] = {}

    def read(self, source: str) -> Outline | str:
        """Read or generate this rank's rows. The whole graph's outline, or why there is none."""
        team, complaint = self.team, ""
        try:
            self.portion = read_portion(source, team.rank, team.size)
        except GraphError as error:
            complaint = str(error)
        if any(complaints := team.swap([complaint] * team.size)):
            return str(max(complaints))
        by_column = np.bincount(self.portion.indices, minlength=self.portion.shape[1])
        return Outline(team.total(self.portion.indptr.astype(np.int64)), team.total(by_column))

    def leave_to_leader(self, shape: tuple[int, int]) -> None:
        """Rank 0 has read the whole graph, and deals it out in each set-up."""
        if self.team.rank:
            self.portion = csr_array(shape)

    def load(self, spec: Spec) -> None:
        if spec.device == "cuda" and (obstacle := cuda_obstacle()):
            raise UsageError(f"each rank needs a GPU, or CUDA_VISIBLE_DEVICES to share: {obstacle}")
        numba.set_num_threads(min(spec.threads, numba.config.NUMBA_NUM_THREADS))
        import_module("threadpoolctl").threadpool_limits(spec.threads, "blas")
        self.posed = Posed(self.team, spec, self.portion)

    def unload(self) -> None:
        self.posed, self.trials = None, {}

    def enter(self, entrant: Entrant) -> float:
        assert self.posed
        self.trials[entrant.label] = RankTrial(entrant, self.posed)
        return 0.0

    def burst(self, entrant: Entrant) -> list[Sample]:
        return self.trials[entrant.label].burst()

    def conclude(self, entrant: Entrant, profile: object) -> dict[str, Any]:
        columns = self.trials.pop(entrant.label).conclude()
        columns["metrics"]["ranks_per_core"] = self.ranks.sharing / CORES
        return columns
