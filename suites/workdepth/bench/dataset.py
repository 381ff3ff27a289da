"""A case's inputs and right answers: made once from the case's seed, and shared through files."""

import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from workdepth.graphs.graph import Matrix


@dataclass(frozen=True)
class Dataset:
    matrix: Matrix
    operands: dict[str, NDArray[Any]]  # which an implementation finds on its device, as case.NAME
    answers: dict[str, NDArray[Any]]  # which only the operation's judge sees
    out_shape: tuple[int, ...] = (0,)  # of case.out, where the result is one array
    exact: bool = False  # small integers, on which sums have no rounding

    def save(self, folder: Path) -> None:
        buffers: list[pickle.PickleBuffer] = []
        (folder / "outline").write_bytes(pickle.dumps(self, 5, buffer_callback=buffers.append))
        for place, buffer in enumerate(buffers):
            np.save(folder / f"{place:04}.npy", np.frombuffer(buffer.raw(), np.uint8))

    @staticmethod
    def load(folder: Path) -> "Dataset":
        """Mapped, not read: all workers share one copy of the answers."""
        buffers = [np.load(path, mmap_mode="c") for path in sorted(folder.glob("*.npy"))]
        dataset: Dataset = pickle.loads((folder / "outline").read_bytes(), buffers=buffers)
        return dataset
