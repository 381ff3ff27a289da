"""When to stop sampling. Pure rules on numbers, so that they can be tested on made-up ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, sqrt
from statistics import median

BURST_S = 0.012  # one contestant's turn in a round
WARM_UP_S = 0.003
_SAMPLE_S = 4e-4  # calls are batched to last this long, far above the clock's resolution
_MOST_CALLS = 100
_LEAST_ROUNDS, _STEADY_ROUNDS = 3, 7


@dataclass(frozen=True)
class Effort:
    timeout_s: float = 120.0  # for one step: a set-up with its check, or one round
    max_time_s: float = 0.3  # of sampling, per row
    tolerance: float = 0.01  # the standard error of the median, as a share of it


def calls_per_sample(call_s: float) -> int:
    return min(_MOST_CALLS, ceil(_SAMPLE_S / max(call_s, 1e-9)))


def is_enough(rounds: Sequence[Sequence[float]], spent_s: float, effort: Effort) -> bool:
    """Judged on each round's median: samples within a round share whatever disturbed it."""
    if len(rounds) < _LEAST_ROUNDS:
        return False
    if spent_s >= effort.max_time_s:
        return True
    medians = [median(samples) for samples in rounds]
    middle = median(medians)
    deviation = 1.4826 * median(abs(each - middle) for each in medians)  # robust to outliers
    error = 1.2533 * deviation / sqrt(len(medians))
    return len(rounds) >= _STEADY_ROUNDS and error <= effort.tolerance * middle
