"""How a configuration maps onto a GPU's lanes, and which configurations are worth timing."""

from dataclasses import dataclass, replace

from ..problem import Config, Problem
from .profile import Profile

WARP = 32
LOAD_BYTES = 16
L2_LINE_BYTES = 128  # L2 keeps one tag a line, so a narrower slice frees no room in it
PIECE_STEPS = 16  # dependent steps in a full piece, where a warp has lanes enough to split it
MOST_GAT_SLOTS = 2**18


@dataclass(frozen=True)
class Team:
    """The lanes that serve one piece: `workers` groups of `lanes`, which take entries in turn.

    In one step a worker loads `gathers` dense rows, and of each row a lane loads `repeat` vectors
    of `vector` values.
    """

    vector: int
    repeat: int
    lanes: int
    workers: int
    gathers: int

    @property
    def size(self) -> int:
        return self.lanes * self.workers

    @property
    def features(self) -> int:
        """The values of a dense row that one pass over the graph covers."""
        return self.vector * self.repeat * self.lanes

    def passes(self, width: int) -> int:
        return _ceil(width, self.features)


def team(problem: Problem, config: Config) -> Team:
    """The nearest to `config` that fits a warp, and a lane's registers."""
    head = problem.width // problem.heads
    vector = min(head & -head, LOAD_BYTES // problem.item_bytes)  # so it lies within one head
    is_full = vector * problem.item_bytes == LOAD_BYTES
    vectors = _ceil(min(config.features or problem.width, problem.width), vector)
    lanes = _power_above(vectors)
    if config.gathers in (1, 2) and lanes * vector * problem.item_bytes > L2_LINE_BYTES:
        lanes //= 2  # as many loads a lane as with four gathers, and twice the rows a warp
    lanes = min(lanes, WARP)
    # Each vector's state takes registers: SDDMM has none, and softmax has twice the usual.
    if_full, if_short = {"sddmm": (4, 4), "softmax": (1, 2)}.get(problem.op, (2, 4))
    most_repeat = if_full if is_full else if_short
    repeat = _ceil(vectors, lanes * _ceil(vectors, lanes * most_repeat))
    most_loads = 8 if is_full or problem.op == "gat" else 16
    gathers = _power_below(min(config.gathers or 4, 8, most_loads // repeat))
    split = _power_below(config.chunk // (gathers * PIECE_STEPS))
    return Team(vector, repeat, lanes, min(split, WARP // lanes), gathers)


def workers(problem: Problem, config: Config, profile: Profile) -> tuple[int, int, int]:
    """Pieces in progress at once, a piece's entries per dependent step, and passes."""
    shape = team(problem, config)
    # Loads in flight live in registers, and registers limit the resident threads.
    is_light = shape.gathers * shape.repeat <= 4 and problem.op in ("spmm", "segment", "sddmm")
    threads = profile.processors * (1280 if is_light else 896)
    return threads // shape.size, shape.workers * shape.gathers, shape.passes(problem.width)


def propose(
    schedule: str, problem: Problem, rows: int, cols: int, nnz: int, profile: Profile
) -> list[Config]:
    """A best guess, then its neighbours along each tuning value. No two run the same way."""
    if not nnz or not problem.width:
        return [Config(schedule)]
    degree = nnz / rows
    slices = _slices(problem, cols, nnz, profile)
    # More gathers hide a long row's latency, but cost the occupancy that short rows need.
    gathers = 8 if degree >= 32 and problem.op in ("spmm", "sddmm") else 4
    if (
        degree < 6
        and problem.op != "softmax"
        and problem.width * problem.item_bytes > L2_LINE_BYTES
    ):
        gathers = 2
    least_chunk = _power_above(_ceil(2 * nnz, MOST_GAT_SLOTS)) if problem.op == "gat" else 1

    def fitted(features: int, gathers: int = gathers) -> Config:
        config = Config(schedule, _chunk(problem, degree, gathers), 0, features, gathers)
        while config.chunk > 64 and _outlasts_the_rest(problem, config, nnz, profile):
            config = replace(config, chunk=config.chunk // 2)
        config = replace(config, chunk=max(config.chunk, least_chunk))
        return replace(config, window=_window(problem, config, rows, profile))

    best = fitted(slices[0])
    others = [
        *map(fitted, slices[1:]),
        fitted(slices[0], 8 if gathers == 4 else 4),
        replace(best, chunk=best.chunk * 4 if best.chunk < 256 else best.chunk // 4),
        replace(best, window=0),
    ]
    distinct: dict[tuple[Team, int, int], Config] = {}
    for config in best, *others:
        if config.chunk >= least_chunk:
            distinct.setdefault((team(problem, config), config.chunk, config.window), config)
    return list(distinct.values())


def _slices(problem: Problem, cols: int, nnz: int, profile: Profile) -> list[int]:
    """Values of `features` to try, best first."""
    room = profile.cache_bytes // 2  # a large L2 is two halves, and each copies what it reads
    row_bytes = problem.width * problem.item_bytes
    if not problem.gathers or cols * row_bytes <= room or row_bytes % 32:
        return [0]  # nothing is read twice, or all of it fits, or slices would split sectors
    sizes = [size * L2_LINE_BYTES for size in (4, 2, 1) if size * L2_LINE_BYTES < row_bytes]
    if not sizes:
        return [0]
    # A pass reads the indices again. That pays if the slice stays in L2, or its popular rows do.
    fitting = [size for size in sizes if cols * size <= room]
    best = fitting[0] if fitting else L2_LINE_BYTES * (1 if cols * L2_LINE_BYTES <= 4 * room else 2)
    other = best * 2 if best == L2_LINE_BYTES else best // 2
    first, second = (size // problem.item_bytes * (size < row_bytes) for size in (best, other))
    return [first, second, 0] if nnz >= 8 * cols else [0, first]


def _chunk(problem: Problem, degree: float, gathers: int) -> int:
    """The chunk whose team covers an average row in about one step, or two if it gathers."""
    step = max(degree / 2 if problem.gathers else degree, gathers)
    return min(_power_above(int(step * PIECE_STEPS)), 2048)


def _outlasts_the_rest(problem: Problem, config: Config, nnz: int, profile: Profile) -> bool:
    """Whether one full piece takes longer than the whole device needs for all the entries."""
    pieces, step, passes = workers(problem, config, profile)
    return config.chunk > max(nnz * passes / pieces, step * PIECE_STEPS)


def _window(problem: Problem, config: Config, rows: int, profile: Profile) -> int:
    """Sort all rows if they run in a few waves, where the last long one sets the time."""
    if config.schedule == "atomic":
        return 0
    if problem.width * problem.item_bytes < 32:
        return 256  # neighbouring rows share sectors, so they must run close together
    pieces, _, _ = workers(problem, config, profile)
    return _power_above(rows) if rows <= 32 * pieces else 2048


def _ceil(count: int, size: int) -> int:
    return -(-count // size)


def _power_above(count: int) -> int:
    return 1 << max(count - 1, 0).bit_length()


def _power_below(count: int) -> int:
    return 1 << max(count.bit_length() - 1, 0)
