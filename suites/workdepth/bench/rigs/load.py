"""Notice other programs' use of the processors."""

from time import perf_counter, process_time

import psutil

_DISTURBING_CORES = 0.5  # one core taken by something else stalls every barrier of a thread pool


class Load:
    """What other programs have used since this was made."""

    def __init__(self) -> None:
        psutil.cpu_percent()  # the next call reports from here
        self._start_s, self._own_s = perf_counter(), process_time()

    def disturbance(self) -> str | None:
        """A sentence on the load, if it was enough to spoil a timing. Ask once."""
        own = (process_time() - self._own_s) / (perf_counter() - self._start_s)
        others = psutil.cpu_percent() / 100 * (psutil.cpu_count() or 1) - own
        if others < _DISTURBING_CORES:
            return None
        return f"Other programs keep {others:.1f} cores busy, which disturbs the times."
