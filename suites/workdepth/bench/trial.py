"""One implementation on one case, in this process: set it up, check it, sample it."""

import gc
import traceback
import zlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from functools import reduce
from operator import or_
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from workdepth.implementations.registry import Entrant, Unsupported
from workdepth_kernels.cost import model
from workdepth_kernels.cost.counts import Cost
from workdepth_kernels.cost.profile import Profile
from workdepth_kernels.devices import is_torch

from .case import Arrays, Case
from .catalogue import OPERATIONS
from .checking import working_precision
from .operation import Metrics
from .rigs import Sample
from .sampling import BURST_S, WARM_UP_S, calls_per_sample


class WrongResultError(Exception):
    def __init__(self, fault: str, max_error: float = np.nan) -> None:
        super().__init__(fault)
        self.max_error = max_error


def outcome_of(error: BaseException) -> dict[str, Any]:
    """The status and reason of a row whose implementation raised this."""
    if isinstance(error, WrongResultError):
        return {"status": "wrong", "reason": str(error), "max_error": error.max_error}
    if isinstance(error, Unsupported):
        return {"status": "unsupported", "reason": str(error)}
    place = traceback.extract_tb(error.__traceback__)[-1]
    reason = (
        f"{type(error).__name__}: {str(error)[:300]} ({Path(place.filename).name}:{place.lineno})"
    )
    # CuPy and torch have their own errors for it, and torch's on the CPU is a RuntimeError.
    is_memory = (
        isinstance(error, MemoryError) or "OutOfMemory" in reason or "allocate memory" in reason
    )
    return {"status": "out_of_memory" if is_memory else "crashed", "reason": reason}


class Trial:
    """Raises `WrongResultError` on creation unless the first result is right."""

    def __init__(self, entrant: Entrant, arrays: Arrays) -> None:
        self.entrant, self.rig, self.case = entrant, arrays.rig, Case(arrays, entrant.params)
        self.returned: Mapping[str, Any] = {}
        self.metrics: Metrics = {}
        arrays.out.fill(np.nan)
        with self.rig.watch_memory() as memory:
            start = perf_counter()
            self.call = entrant.implementation.set_up(self.case)
            if not callable(self.call):
                raise TypeError("the body is set-up, and must return the call to be timed")
            self.rig.synchronize()
            self.setup_s = perf_counter() - start
        self.setup_bytes, self.max_error, self.digests = memory.kept, 0.0, set[int]()
        self.ready_s = self.setup_s + self._checked_call()  # lazy libraries compile in this call
        self.call_s = 0.0

    def burst(self) -> list[Sample]:
        """Warm up, then sample for one turn."""
        cold, samples = self.case.cache == "cold", list[Sample]()
        gc.disable()
        try:
            start = perf_counter()
            while self.call_s < 10 * BURST_S:  # a longer call warms itself
                self.call_s = self.rig.sample(self.call, 1, False).time_s
                if perf_counter() - start > WARM_UP_S:
                    break
            calls, start = 1 if cold else calls_per_sample(self.call_s), perf_counter()
            while not samples or perf_counter() - start < BURST_S:
                samples.append(self.rig.sample(self.call, calls, cold))
        finally:
            gc.enable()
        return samples

    def conclude(self, profile: Profile) -> dict[str, Any]:
        """Check the result once more, and give this row's columns that are not timings."""
        clock_hz = self.rig.clock_hz()
        self._checked_call()
        with self.rig.watch_memory() as memory:
            self.call()
            self.rig.synchronize()
        return self._prediction(profile) | {
            "setup_s": self.setup_s,
            "setup_bytes": self.setup_bytes,
            "peak_bytes": memory.peak,
            "max_error": self.max_error,
            "repeatable": len(self.digests) == 1,
            "clock_hz": clock_hz,
            "metrics": reduce(or_, (report() for report in self.case.reports), {**self.metrics}),
        }

    def _checked_call(self) -> float:
        case, dataset = self.case, self.case.arrays.dataset
        case.out.fill(np.nan)  # so that a value that is never written is never right
        for result in self.returned.values():
            _spoil(result)
        self.rig.synchronize()
        start = perf_counter()
        returned = self.call()
        self.rig.synchronize()
        elapsed = perf_counter() - start
        if self.entrant.implementation.role == "plugin" and (changed := case.arrays.restore()):
            raise WrongResultError(f"it changed its input {', '.join(changed)}")
        self.returned = _named(case.out if returned is None else returned)
        results = {
            name: np.require(self.rig.download(result), requirements="C")
            for name, result in self.returned.items()
        }
        digest = hash(
            tuple(zlib.crc32(each.reshape(-1).view(np.uint8).data) for each in results.values())
        )
        if digest not in self.digests:
            precision = working_precision(case.dtype, self.entrant.implementation.precision)
            verdict = OPERATIONS[case.op].judge(results, dataset, case.spec, precision)
            if verdict.fault:
                later = "on a later call, " if self.digests else ""
                raise WrongResultError(later + verdict.fault, verdict.max_error)
            self.max_error = max(self.max_error, verdict.max_error)
            self.metrics = verdict.metrics
            self.digests.add(digest)
        return elapsed

    def _prediction(self, profile: Profile) -> dict[str, Any]:
        case, implementation = self.case, self.entrant.implementation
        if implementation.cost is None:
            return {}
        cost, cold = implementation.cost(case), case.cache == "cold"
        if isinstance(cost, model.Prediction):
            return asdict(cost)
        if implementation.role == "ours" and isinstance(cost, tuple):
            structure, config = cost
            transposed = case.dense_layout == "column-major"
            prediction = model.predict(case.problem, structure, config, profile, cold, transposed)
            return asdict(prediction) | asdict(config)
        if not isinstance(cost, Cost):
            return {"reason": "no prediction: cost= must return a workdepth.Cost"}
        return asdict(model.from_cost(cost, case.problem, profile, cold))


def _named(returned: Any) -> Mapping[str, Any]:
    results = returned if isinstance(returned, Mapping) else {"out": returned}
    for result in results.values():
        if not hasattr(result, "shape"):
            kind = type(result).__name__
            raise WrongResultError(
                f"the call returned {kind}: return the result, or None for case.out"
            )
    return results


def _spoil(result: Any) -> None:
    """Overwrite an earlier result, so that handing it back again is not taken for computing it.

    Not with NaN, which a library may multiply by a beta of 0.
    """
    # It may be read-only, or of a type with no -777.
    with suppress(AttributeError, OverflowError, ValueError):
        (result.detach().fill_ if is_torch(result) else result.fill)(-777)
