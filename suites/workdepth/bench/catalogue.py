"""Every operation that a sweep can name. None of these imports needs an extra."""

from workdepth.workloads import models, partitioning, programs, sampling, tracking

from .kernels import KERNELS
from .operation import Operation

OPERATIONS: dict[str, Operation] = {
    **{name: kernel.operation for name, kernel in KERNELS.items()},
    **models.OPERATIONS,
    **sampling.OPERATIONS,
    **programs.OPERATIONS,
    **partitioning.OPERATIONS,
    **tracking.OPERATIONS,
}
