"""A case as one rank sees it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from workdepth.bench.spec import Spec
from workdepth.graphs.graph import Array, Matrix
from workdepth.graphs.partitions import Partition
from workdepth.implementations.registry import Unsupported

from .division import Division, Entries
from .jobs import JOBS, Call
from .placing import place, predicted_messages
from .reference import BlockMatrix, own_block
from .shard import Shard
from .slices import Slices, traded_values
from .team import Team


class Posed:
    """This rank's portion of the operation's matrix, and its block of the answer."""

    def __init__(self, team: Team, spec: Spec, portion: Matrix) -> None:
        self.team, self.spec, self.portion, self.job = team, spec, portion, JOBS[spec.op]
        rows, cols = portion.shape
        if self.job.is_square and (rows != cols or not rows):
            raise Unsupported(f"{spec.op} needs a square matrix with at least one vertex")
        row, column = portion.tocoo().coords
        stored_loops = team.total(np.bincount(row[row == column], minlength=rows))
        vertices = own_block(team, rows if self.job.is_looped else 0).astype(row.dtype)
        self.loops = vertices[stored_loops[vertices] == 0]
        row, column = np.append(row, self.loops), np.append(column, self.loops)
        self.degree = team.total(np.bincount(row, minlength=rows))
        pattern = Entries((rows, cols), row, column, np.ones(len(row)))
        self.entries = self.job.matrix(spec, pattern, self.degree)
        self.answer = self.solved(None)

    def solved(self, is_late: Array | None) -> Array:
        """The reference. `is_late` marks the entries that read the layer before's values."""
        late = None if is_late is None else BlockMatrix(self.team, self.entries.where(is_late))
        matrix = BlockMatrix(self.team, self.entries)
        return self.job.reference(self.spec, matrix, late, self.degree)

    def parts(self, cut: Partition) -> Array:
        """The part of each entry. A self-loop that was added lies with its vertex."""
        return np.append(cut.entry_part, cut.vertex_part[self.loops])


@dataclass
class RankCase:
    """What an implementation is given on a rank."""

    posed: Posed
    params: Mapping[str, Any]
    division: Division = field(init=False)
    cut: Partition | None = None
    is_stale: bool = False

    def over_parts(self, method: str, pipeline: str) -> Call:
        posed = self.posed
        team, (rows, cols) = posed.team, posed.entries.shape
        self.cut = place(team, posed.portion, method, posed.spec.seed)
        owner, self.is_stale = self.cut.vertex_part, pipeline == "macro"
        mine = posed.entries.routed(team, posed.parts(self.cut))
        owners = owner[:rows], owner[len(owner) - cols :]
        return self._program(Shard(team, posed.spec, mine, owners, pipeline))

    def over_features(self) -> Call:
        return self._program(Slices(self.posed.team, self.posed.spec, self.posed.entries))

    def answer(self) -> Array:
        """This rank's block of what the call should give. A macro-pipeline's is stale too."""
        if not (self.cut and self.is_stale):
            return self.posed.answer
        posed = self.posed
        return posed.solved(posed.parts(self.cut) != self.cut.vertex_part[posed.entries.column])

    def predicted_bytes(self) -> int:
        """For one layer, from the partition alone."""
        team, spec, rows = self.posed.team, self.posed.spec, self.posed.entries.shape[0]
        if self.cut:
            values = predicted_messages(team, self.cut) * spec.width
        else:  # over feature slices, only a dense product sends anything
            values = traded_values(team, rows, spec.width) if spec.op == "gcn" else 0
        return values * spec.problem.item_bytes

    def _program(self, division: Division) -> Call:
        self.division = division
        return self.posed.job.program(division, self.posed.degree)
