"""A worker process. It answers pickled requests on standard input until that closes.

Each request names all that it needs, so a worker that replaces a crashed one can carry on.
"""

import ctypes
import faulthandler
import gc
import os
import pickle
import signal
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

import cloudpickle

from workdepth.implementations.registry import Entrant
from workdepth_kernels.cost.profile import Profile

from .case import Arrays
from .dataset import Dataset
from .rigs import Sample, get_rig, measured_profile
from .spec import Spec
from .trial import Trial, outcome_of

_SIGNAL_ON_PARENT_DEATH = 1  # prctl's PR_SET_PDEATHSIG


class Server:
    def __init__(self) -> None:
        self.arrays: Arrays | None = None
        self.trials: dict[str, Trial] = {}

    def describe(self, device: str) -> dict[str, Any]:
        return get_rig(device).describe()

    def profile(self, device: str) -> Profile:
        return measured_profile(device)

    def require(self, modules: tuple[str, ...]) -> None:
        for module in modules:
            import_module(module)
        gc.freeze()  # later collections need not walk these libraries

    def load(self, spec: Spec, folder: Path) -> None:
        self.unload()
        self.arrays = Arrays(spec, Dataset.load(folder), get_rig(spec.device))

    def unload(self) -> None:
        arrays, self.arrays, self.trials = self.arrays, None, {}
        if arrays:
            with arrays.rig.watch_memory():  # which ends by releasing what is free
                del arrays

    def enter(self, entrant: Entrant) -> float:
        return self._trial(entrant).ready_s

    def probe(self, entrant: Entrant) -> float:
        """As `enter`, keeping nothing."""
        return self.trials.pop(self._trial(entrant).entrant.label).ready_s

    def burst(self, entrant: Entrant) -> list[Sample]:
        return self._trial(entrant).burst()

    def conclude(self, entrant: Entrant, profile: Profile) -> dict[str, Any]:
        return self.trials.pop(self._trial(entrant).entrant.label).conclude(profile)

    def _trial(self, entrant: Entrant) -> Trial:
        assert self.arrays
        if entrant.label not in self.trials:
            self.trials[entrant.label] = Trial(entrant, self.arrays)
        return self.trials[entrant.label]


def serve() -> None:
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a kernel prints goes to the log
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    faulthandler.enable(all_threads=False)
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_SIGNAL_ON_PARENT_DEATH, signal.SIGKILL)
        with suppress(OSError):  # when memory runs out, the system should end us and not the runner
            Path("/proc/self/oom_score_adj").write_text("1000")
    server = Server()
    reply: tuple[Any, dict[str, Any] | None]
    with suppress(EOFError):
        while True:
            request = pickle.load(requests)
            try:
                method, *arguments = cloudpickle.loads(request)
                reply = getattr(server, method)(*arguments), None
            except (Exception, SystemExit) as error:
                reply = None, outcome_of(error)
            pickle.dump(reply, replies)
            replies.flush()


if __name__ == "__main__":
    serve()
