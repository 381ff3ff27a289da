"""The ranks, and the few ways in which they talk. All ranks make each call, in the same order."""

import os
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from mpi4py import MPI
from mpi4py.util import pkl5

from workdepth.graphs.graph import Array


class Team:
    def __init__(self) -> None:
        self.comm = pkl5.Intracomm(MPI.COMM_WORLD)  # whose objects may pass 2 GB
        self.rank: int = self.comm.rank
        self.size: int = self.comm.size
        self.sent_bytes = 0

    def wait(self, requests: list[Any], pause: Callable[[], None] = os.sched_yield) -> None:
        """MPI's own wait spins, and holds a core that the rank it waits for may need."""
        while not MPI.Request.Testall(requests):
            pause()

    def barrier(self, pause: Callable[[], None] = os.sched_yield) -> None:
        self.wait([self.comm.Ibarrier()], pause)

    def total(self, values: Any, op: Any = MPI.SUM) -> Array:
        result = np.array(values)
        self.wait([self.comm.Iallreduce(MPI.IN_PLACE, result, op)])
        return result

    def most(self, values: Any) -> Array:
        return self.total(values, MPI.MAX)

    def post(self, outgoing: dict[int, Array], incoming: dict[int, Array]) -> list[Any]:
        """Start a message to and from each of these peers. Only these bytes are counted."""
        self.sent_bytes += sum(message.nbytes for message in outgoing.values())
        return [
            *(self.comm.Irecv(buffer, peer) for peer, buffer in incoming.items()),
            *(self.comm.Isend(message, peer) for peer, message in outgoing.items()),
        ]

    def swap(self, parcels: Sequence[Any]) -> list[Any]:
        """Give each rank its parcel, and return the one from each."""
        self.barrier()
        return list(self.comm.alltoall(parcels))

    def route(self, destination: Array, *columns: Array) -> list[Array]:
        """Send each line of a table to its rank, and return the columns that arrive."""
        lines = self.lines_for_each(destination)
        return [np.concatenate(self.swap([column[each] for each in lines])) for column in columns]

    def lines_for_each(self, destination: Array) -> list[Array]:
        ends = np.cumsum(np.bincount(destination, minlength=self.size))[:-1]
        return np.split(np.argsort(destination, kind="stable"), ends)

    def blocks(self, length: int) -> list[slice]:
        """Even runs of `length` things, one for each rank."""
        bounds = [length * rank // self.size for rank in range(self.size + 1)]
        return list(map(slice, bounds, bounds[1:]))

    def block_of(self, positions: Array, length: int) -> Array:
        return np.searchsorted([block.stop for block in self.blocks(length)], positions, "right")

    def sharing(self) -> int:
        """The most ranks that may run on the same cores. Bound ranks share none."""
        cores = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else {0}
        node = self.comm.Split_type(MPI.COMM_TYPE_SHARED)
        neighbours = node.allgather(cores)
        node.Free()
        return int(self.most(sum(bool(cores & theirs) for theirs in neighbours)))
