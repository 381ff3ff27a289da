"""How to time a call on a GPU. Pure rules on laps, so that they can be tested on made-up ones.

Calls are queued behind a delay, so the device finds them all waiting and no launch is timed.
That would hide work on a stream that ignores the default one, so a rehearsal looks for it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from . import Sample

LONGEST_DELAY_S = 0.02
_SPARE_S = 1e-4  # of delay, for recording the events
_STRAGGLE_S = 1e-4  # far longer than it takes to find the device idle
_EMPTY_S = 8e-6  # longer than two events with nothing between, shorter than 16 of any kernel


class Lap(NamedTuple):
    """Some calls back to back."""

    host_s: float  # until the last one returned
    stream_s: float  # between events on the default stream
    device_s: float  # from the first event until every stream was seen to be idle
    outlasted_delay: bool  # the host was still in a call when the delay ended


Runner = Callable[[int, float], Lap]  # makes so many calls behind a delay of so many seconds


@dataclass(frozen=True)
class Habits:
    host_s: float  # of one call, with nothing in its way
    strays: bool  # its work does not lie between the default stream's events


def rehearse(run: Runner) -> Habits:
    laps = [run(1, 0.0) for _ in range(3)]
    host_s = min(lap.host_s for lap in laps)
    straggles = all(lap.device_s - lap.stream_s > _STRAGGLE_S for lap in laps)
    is_unseen = all(run(*_queue(calls, host_s)).stream_s < _EMPTY_S for calls in (1, 16))
    return Habits(host_s, straggles or is_unseen)


def sample(run: Runner, habits: Habits, calls: int) -> Sample:
    calls, delay_s = (calls, 0.0) if habits.strays else _queue(calls, habits.host_s)
    lap = run(calls, delay_s)
    # A call that synchronises has waited out the delay too, which is not its own cost.
    host_s = habits.host_s if delay_s and lap.outlasted_delay else lap.host_s / calls
    return Sample((lap.device_s if habits.strays else lap.stream_s) / calls, host_s)


def _queue(calls: int, host_s: float) -> tuple[int, float]:
    """As many of these calls as a delay can cover twice over, and that delay."""
    covered = min(calls, int((LONGEST_DELAY_S - _SPARE_S) / (2 * max(host_s, 1e-9))))
    return (covered, 2 * covered * host_s + _SPARE_S) if covered else (1, 0.0)
