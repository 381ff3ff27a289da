"""Worker processes, seen from the runner. Whatever goes wrong in one becomes a `RowFailedError`."""

import os
import pickle
import re
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from tempfile import TemporaryFile
from time import monotonic
from typing import Any

import cloudpickle
import psutil

_LEAST_FREE_MEMORY = 0.02  # of the total; below it the system would start to thrash
# A peer that allocates its result would otherwise be timed taking page faults on every call. The
# last two stop scraps of aligned blocks from pinning them, so that the next call gets the same one.
_KEEP_FREED_MEMORY = ":".join(
    f"glibc.malloc.{setting}"
    for setting in (
        "mmap_max=0",
        "trim_threshold=0xffffffffff",
        "hugetlb=1",
        "tcache_count=0",
        "mxfast=0",
    )
)


def thread_variables(threads: int, libraries: list[str]) -> dict[str, str]:
    return {f"{library}_NUM_THREADS": str(threads) for library in libraries}


@dataclass
class RowFailedError(Exception):
    columns: dict[str, Any]  # at least status and reason

    def __str__(self) -> str:
        return str(self.columns["reason"])


class Worker:
    """A process that starts when it is first asked something, and again after it has died.

    Between requests it is suspended: an idle thread pool spins, and would slow the next contestant.
    """

    def __init__(self, threads: int) -> None:
        self.threads = threads
        self.process: psutil.Popen | None = None
        self.holds: set[object] = set()  # what the living process has been told already

    def ask(self, timeout_s: float, method: str, *arguments: Any) -> Any:
        try:
            request = cloudpickle.dumps((method, *arguments))
        except (TypeError, ValueError, pickle.PicklingError) as error:
            reason = f"it cannot be sent to a worker ({error}): put it in a file, as a plugin"
            raise RowFailedError({"status": "crashed", "reason": reason}) from error
        process = self.process or self._start()
        with self._watched(process, timeout_s) as verdicts:
            try:
                process.resume()
                pickle.dump(request, process.stdin)
                process.stdin.flush()
                answer, failure = pickle.load(process.stdout)
                process.suspend()
            except (EOFError, OSError, pickle.UnpicklingError, psutil.NoSuchProcess):
                answer, failure = None, self._post_mortem(process)
        failure = verdicts[0] if verdicts else failure
        if failure is None:
            return answer
        if failure["status"] not in ("wrong", "unsupported"):
            self.stop()  # a CUDA context stays broken after a fault, and a heap may be too
        raise RowFailedError(failure)

    def stop(self) -> None:
        process, self.process = self.process, None
        self.holds.clear()
        if process:
            _kill(process)
            process.wait()
            for file in (process.stdin, process.stdout, self.log):
                with suppress(OSError):
                    file.close()

    def _start(self) -> psutil.Popen:
        environment = {
            "GLIBC_TUNABLES": _KEEP_FREED_MEMORY,
            **os.environ,
            **thread_variables(self.threads, ["OMP", "MKL", "OPENBLAS", "NUMBA"]),
            "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),
        }
        self.log = TemporaryFile()  # noqa: SIM115 (it lives as long as the process)
        self.process = psutil.Popen(
            [sys.executable, "-P", "-m", "workdepth.bench.server"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.log,
            env=environment,
            process_group=0,  # so that Ctrl-C is no crash, and what a kernel starts ends with it
        )
        return self.process

    @contextmanager
    def _watched(self, process: psutil.Popen, timeout_s: float) -> Iterator[list[dict[str, str]]]:
        """Kill the process if it hangs or eats the memory, and say so in the list."""
        answered, deadline = threading.Event(), monotonic() + timeout_s
        verdicts: list[dict[str, str]] = []

        def watch() -> None:
            while not verdicts and process.poll() is None and not answered.wait(0.1):
                memory = psutil.virtual_memory()
                if monotonic() > deadline:
                    verdicts.append(
                        {"status": "timed_out", "reason": f"no answer in {timeout_s:g} s"}
                    )
                elif memory.available < _LEAST_FREE_MEMORY * memory.total:
                    verdicts.append({"status": "out_of_memory", "reason": "it filled the memory"})
            if verdicts or process.poll() is not None:
                _kill(process)

        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        try:
            yield verdicts
        finally:
            answered.set()
            watcher.join()

    def _post_mortem(self, process: psutil.Popen) -> dict[str, str]:
        code = process.wait() or 0
        self.log.seek(0)
        log = self.log.read().decode(errors="replace").strip()
        if code >= 0:
            last_words = log.rpartition("\n")[2][:300]
            return {
                "status": "crashed",
                "reason": f"the process exited with {code}. {last_words}".strip(),
            }
        name = signal.Signals(-code).name
        if name == "SIGKILL":
            return {"status": "out_of_memory", "reason": "killed by the system (SIGKILL)"}
        places = re.findall(r'File ".*?([^/]+)", line (\d+)', log.rpartition("Fatal Python")[2])
        where = f" at {':'.join(places[0])}" if places else ""
        return {"status": "crashed", "reason": f"{name}: {signal.strsignal(-code)}{where}"}


def _kill(process: psutil.Popen) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)


class Workers(dict[tuple[str, str, int], Worker]):
    """One worker for each (pool, device, threads), so that no two thread pools share a process."""

    def __missing__(self, key: tuple[str, str, int]) -> Worker:
        return self.setdefault(key, Worker(key[2]))

    def close(self) -> None:
        for worker in self.values():
            worker.stop()
