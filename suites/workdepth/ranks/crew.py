"""Rank 0 runs the sweep, and every rank answers its requests, as a worker does in a plain run."""

import faulthandler
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from time import sleep
from typing import Any

import cloudpickle

from workdepth.bench.agenda import Ranks
from workdepth.bench.trial import WrongResultError, outcome_of
from workdepth.bench.workers import RowFailedError
from workdepth.errors import UsageError
from workdepth.implementations.registry import Unsupported

from .server import RankServer
from .team import Team

Reply = tuple[Any, dict[str, Any] | None]  # an answer, or the columns of a failed row
_IDLE_S = 1e-3  # between looks for a request, so that rank 0 has the cores meanwhile
_LAST_WORDS_S = 0.2  # for mpiexec to pass the message on, before it ends every process


class Crew:
    def __init__(self) -> None:
        self.team = Team()
        self.leads = self.team.rank == 0
        self.ranks = Ranks(self.team.size, self.team.sharing())
        self.server = RankServer(self.team, self.ranks)

    def ask(self, timeout_s: float, method: str, *arguments: Any) -> Any:
        """Have every rank call a method of its server, and return rank 0's answer."""
        replies = self._answer(cloudpickle.dumps((timeout_s, method, arguments)))
        for _, failure in replies:
            if failure:
                raise RowFailedError(failure)
        return replies[0][0]

    def follow(self) -> None:
        while self._answer(None):
            pass

    def dismiss(self) -> None:
        self._answer(None)

    def _answer(self, request: bytes | None) -> list[Reply]:
        """Each rank's answer or failure; none when the crew is dismissed."""
        with self._aborting():
            self.team.barrier(partial(sleep, _IDLE_S))
            if (request := self.team.comm.bcast(request)) is None:
                return []
            timeout_s, method, arguments = cloudpickle.loads(request)
            # A rank that exits ends the job, and this timer needs no interpreter lock.
            faulthandler.dump_traceback_later(timeout_s, exit=True, file=2)
            reply: Reply
            try:
                reply = getattr(self.server, method)(*arguments), None
            except (WrongResultError, Unsupported) as error:  # which all ranks raise together
                reply = None, outcome_of(error)
            replies = self.team.swap([reply] * self.team.size)
            faulthandler.cancel_dump_traceback_later()
            return replies

    @contextmanager
    def _aborting(self) -> Iterator[None]:
        """A rank that only raised would leave the others waiting for it for ever."""
        try:
            yield
        except BaseException as error:
            if not isinstance(error, UsageError | KeyboardInterrupt):
                traceback.print_exc()
            sys.stderr.write(
                f"error: rank {self.team.rank} of {self.team.size}: {type(error).__name__}:"
                f" {error}\nThe finished rows are kept, and the same command goes on.\n"
            )
            sys.stderr.flush()
            sleep(_LAST_WORDS_S)
            self.team.comm.Abort(1)
