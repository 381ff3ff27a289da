"""Which file and constants make the kernels for a problem. Needs neither CuPy nor a GPU."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from ..cost.cuda_tiles import WARP, Team, team
from ..problem import Config, Problem
from .source import read

BLOCK = 128
_MOST_GRID_Y = 65_535


@dataclass(frozen=True)
class Variant:
    problem: Problem
    config: Config

    @cached_property
    def team(self) -> Team:
        shape = team(self.problem, self.config)
        return replace(shape, workers=1) if self.config.schedule == "atomic" else shape

    @property
    def tile(self) -> int:
        """An atomic worker's entries. Workers cannot share a row, so each takes part of a chunk."""
        return self.config.chunk // team(self.problem, self.config).workers

    @property
    def height(self) -> int:
        """The pieces that sliced ELL interleaves: a warp's, so that it reads whole lines."""
        return WARP // self.team.size if self.config.schedule == "ell" else 1

    @property
    def passes(self) -> int:
        return self.team.passes(self.problem.width)

    @property
    def heads(self) -> tuple[int, int]:
        """GAT's heads, and the vectors in each."""
        problem = self.problem
        return problem.heads, problem.width // problem.heads // self.team.vector

    @property
    def state_width(self) -> int:
        """The accumulator values in one partial result."""
        width = self.problem.width
        extra = {"gat": 2 * width // self.team.vector, "softmax": width}
        return width + extra.get(self.problem.op, 0)

    @property
    def kernel(self) -> str:
        """The kernel that reads the inputs. Its file also has any that follow it."""
        if self.problem.op in ("spmm", "segment"):
            return "reduce_tiles" if self.config.schedule == "atomic" else "reduce_pieces"
        return f"{self.problem.op}_pieces"

    @cached_property
    def code(self) -> str:
        problem = self.problem
        file, constants = problem.op, dict[str, int]()
        if problem.op == "sddmm":
            constants = {"IS_SLICED": self.passes > 1}
        elif problem.op in ("spmm", "segment"):
            file = "atomic" if self.config.schedule == "atomic" else "reduce"
            constants = {
                "STRIDE": self.height,
                "HAS_COLUMNS": problem.gathers,
                "HAS_WEIGHTS": problem.weighted,
                **{f"IS_{name.upper()}": problem.reduce == name for name in ("mean", "max", "min")},
            }
        return self._source(file, constants)

    def _source(self, file: str, constants: Mapping[str, int | str]) -> str:
        problem, shape = self.problem, self.team
        return read(
            Path(__file__).with_name(f"{file}.cu"),
            Item=problem.dtype,
            Acc=problem.accumulator,
            VECTOR=shape.vector,
            LANES=shape.lanes,
            REPEAT=shape.repeat,
            WORKERS=shape.workers,
            GATHERS=shape.gathers,
            BLOCK=BLOCK,
            **constants,
        )

    def grid(self, pieces: int) -> tuple[int, int, int]:
        """A team for each piece along x, and the passes along y and z."""
        layers = -(-self.passes // _MOST_GRID_Y)
        return -(-pieces * self.team.size // BLOCK), -(-self.passes // layers), layers


@dataclass(frozen=True)
class TrainingVariant(Variant):
    """A kernel that only training needs, on the team of the problem whose walk it shares."""

    name: str  # of its file

    @property
    def state_width(self) -> int:
        width = self.problem.width
        vectors = width // self.team.vector
        extra = {"winners": width, "attention": width + 4 * vectors, "attention_columns": vectors}
        return width + extra.get(self.name, 0)

    @property
    def kernel(self) -> str:
        return f"{self.name}_pieces"

    @cached_property
    def code(self) -> str:
        problem = self.problem
        reduce = "sum" if self.name == "routed" else problem.reduce
        constants: dict[str, int | str] = {
            "Label": problem.label,
            "IS_SLICED": problem.op == "sddmm" and self.passes > 1,
            "HAS_COLUMNS": problem.gathers,
            "HAS_WEIGHTS": problem.weighted,
            **{f"IS_{name.upper()}": reduce == name for name in ("mean", "max", "min")},
        }
        return self._source(self.name, constants)
