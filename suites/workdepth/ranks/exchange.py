"""Move rows between the ranks' devices, through the host, while they compute."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from workdepth_kernels.devices import device_name, host_array

from .team import Team


class Exchange:
    """Sends `outgoing[peer]` into that peer's `incoming[rank]`. Both are views of device arrays.

    With `deferred`, `incoming` keeps its old values until `finish`.
    """

    def __init__(
        self,
        team: Team,
        xp: Any,
        outgoing: Sequence[Any],
        incoming: Sequence[Any],
        deferred: bool = False,
    ) -> None:
        self.team, self.xp, self.own = team, xp, (incoming[team.rank], outgoing[team.rank])
        self.outgoing, self.incoming = (
            {peer: view for peer, view in enumerate(views) if view.size and peer != team.rank}
            for views in (outgoing, incoming)
        )
        self.staged = {
            peer: np.empty(view.shape, view.dtype)
            for peer, view in self.incoming.items()
            if deferred or device_name(view) != "cpu" or not view.flags.c_contiguous
        }
        self.requests: list[Any] = []

    def start(self) -> None:
        # Kept, because MPI reads them until `finish`.
        self.sending = {
            peer: np.ascontiguousarray(host_array(view)) for peer, view in self.outgoing.items()
        }
        self.requests = self.team.post(self.sending, self.incoming | self.staged)
        self.xp.copyto(*self.own)

    def finish(self) -> None:
        """Does nothing unless an exchange has started."""
        if requests := self.requests:
            self.team.wait(requests)
            self.requests = []
            for peer, arrived in self.staged.items():
                self.incoming[peer][...] = self.xp.asarray(arrived)

    def run(self) -> None:
        self.start()
        self.finish()
