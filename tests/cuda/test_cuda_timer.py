"""The timer's rules, on a made-up device."""

from dataclasses import dataclass

import pytest

from workdepth.bench.rigs.cuda_timer import LONGEST_DELAY_S, Habits, Lap, rehearse, sample

EVENTS_S, WAKE_S = 2.5e-6, 1e-5


@dataclass
class Contestant:
    launch_s: float
    kernel_s: float
    own_stream: bool = False
    synchronises: bool = False

    def __call__(self, calls, delay_s):
        assert calls >= 1 and 0 <= delay_s <= LONGEST_DELAY_S
        host, busy_until = 0.0, 0.0 if self.own_stream else delay_s
        for _ in range(calls):
            host += self.launch_s
            busy_until = max(busy_until, host) + self.kernel_s
            host = busy_until if self.synchronises else host
        stop = max(delay_s, host, 0 if self.own_stream else busy_until) + EVENTS_S
        idle = max(stop, busy_until) + WAKE_S
        return Lap(host, stop - delay_s, idle - delay_s, host >= delay_s)


def timed(contestant, calls):
    return sample(contestant, rehearse(contestant), calls)


@pytest.mark.parametrize("launch_s", [5e-6, 6e-5, 3e-4])
def test_launches_are_not_timed_however_slow(launch_s):
    assert timed(Contestant(launch_s, 2e-6), 100) == pytest.approx((2e-6, launch_s), rel=0.05)


def test_a_single_short_call_is_not_taken_for_nothing():
    assert timed(Contestant(5e-5, 1.5e-6), 1).time_s == pytest.approx(1.5e-6 + EVENTS_S)


@pytest.mark.parametrize("kernel_s", [2e-4, 5e-3, 0.1])
def test_a_call_that_synchronises_is_not_charged_for_the_delay(kernel_s):
    expected = kernel_s, kernel_s
    assert timed(Contestant(5e-6, kernel_s, synchronises=True), 2) == pytest.approx(expected, 0.03)


@pytest.mark.parametrize("synchronises", [False, True])
@pytest.mark.parametrize("kernel_s", [3e-6, 5e-5, 2e-3, 0.03])
@pytest.mark.parametrize("calls", [1, 20])
def test_work_on_another_stream_cannot_hide_behind_the_delay(kernel_s, synchronises, calls):
    time_s = timed(Contestant(1e-5, kernel_s, True, synchronises), calls).time_s
    assert kernel_s <= time_s <= kernel_s + 3e-5


def test_one_disturbed_lap_decides_nothing():
    steady, disturbed = Contestant(1e-5, 5e-6), [Lap(0.01, 0.01, 0.02, True)]
    habits = rehearse(lambda *lap: disturbed.pop() if disturbed else steady(*lap))
    assert habits == Habits(1e-5, strays=False)
