"""Tell whether this process is a rank of an MPI job, and join the others if it is."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import TYPE_CHECKING

from workdepth.errors import UsageError
from workdepth.extras import install_line

if TYPE_CHECKING:
    from .crew import Crew

_SIZE = "OMPI_COMM_WORLD_SIZE", "PMI_SIZE"
_LOCAL_RANK = "OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "SLURM_LOCALID"


def is_launched() -> bool:
    """Whether `mpiexec` started this process. Slurm's tasks get PMI's variables unasked."""
    names = os.environ.keys()
    is_mpiexec = {"OMPI_COMM_WORLD_SIZE", "MPI_LOCALNRANKS"} & names
    return bool(is_mpiexec) or ("PMI_SIZE" in names and "SLURM_PROCID" not in names)


def own_gpu(local_rank: int, visible: str | None) -> str:
    """The one GPU that a rank sees, so that it is every library's device 0."""
    if visible is None:
        return str(local_rank)
    listed = visible.split(",")
    return listed[local_rank % len(listed)]


@contextmanager
def joined(wanted: bool | None = None) -> Iterator["Crew | None"]:
    """None in a plain run. Rank 0 gets the crew at once, and the others when it has finished."""
    if not (is_launched() if wanted is None else wanted):
        yield None
        return
    # Before MPI starts, since it may start CUDA.
    visible = own_gpu(_stated(_LOCAL_RANK) or 0, os.environ.get("CUDA_VISIBLE_DEVICES"))
    os.environ["CUDA_VISIBLE_DEVICES"] = visible
    try:
        for module in ("threadpoolctl", "mpi4py.MPI"):
            import_module(module)
    except (ImportError, RuntimeError) as error:
        raise UsageError(
            f"a run under mpiexec needs mpi4py and threadpoolctl: {error}."
            f" Install them with: {install_line('mpi')}"
            " (or pass --no-ranks, with an --out for each process)"
        ) from None
    from .crew import Crew

    crew = Crew()
    if (started := _stated(_SIZE)) not in (None, crew.team.size):
        raise UsageError(
            f"{started} ranks were started and mpi4py sees {crew.team.size}:"
            " use the mpiexec of the MPI library that mpi4py loads"
        )
    if not crew.leads:
        crew.follow()
    try:
        yield crew
    finally:
        if crew.leads:
            crew.dismiss()


def _stated(names: tuple[str, ...]) -> int | None:
    return next((int(os.environ[name]) for name in names if name in os.environ), None)
