"""Optional packages: what to install for each, and whether there is a GPU to install them for."""

import re
import shlex
import shutil
import subprocess
from importlib import util

from .errors import UsageError

_FOR_CUDA = ["cupy-cuda{0}x[ctk]", "numba-cuda[cu{0}]", "nvidia-ml-py", "nvmath-python"]
PACKAGES = {
    "cuda12": [name.format(12) for name in _FOR_CUDA],
    "cuda13": [name.format(13) for name in _FOR_CUDA],
    "torch": ["torch"],
    "pyg": ["torch", "torch-geometric"],
    "mkl": ["mkl", "sparse-dot-mkl"],
    "metis": ["pymetis"],
    "mpi": ["mpi4py", "threadpoolctl"],
}


def install_line(extra: str) -> str:
    if extra == "cuda":
        extra = f"cuda{driver_cuda_version() or 13}"
    return shlex.join(["python", "-m", "pip", "install", *PACKAGES.get(extra, extra.split())])


def driver_cuda_version() -> int | None:
    """12 or 13, by what the NVIDIA driver can run; None where there is no NVIDIA GPU."""
    if not (program := shutil.which("nvidia-smi")):
        return None
    answer = subprocess.run(
        [program], capture_output=True, text=True, errors="replace", check=False
    )
    if answer.returncode:
        return None
    version = re.search(r"CUDA (?:\w+ )?Version\s*: (\d+)", answer.stdout)
    return 13 if version and int(version[1]) >= 13 else 12


def cuda_obstacle() -> str:
    """Why CUDA cannot be used here, or "" if it can."""
    if not util.find_spec("cupy"):
        found = (
            "An NVIDIA GPU is here, but"
            if driver_cuda_version()
            else "No NVIDIA GPU was found, and"
        )
        return f"{found} CuPy is not installed. Install it with: {install_line('cuda')}"
    try:
        import cupy

        return "" if cupy.cuda.runtime.getDeviceCount() else "CuPy finds no GPU"
    except (ImportError, RuntimeError) as error:
        return f"CuPy finds no GPU: {error}"


def choose_device(wanted: str | None = None) -> tuple[str, str]:
    """The device to use, and a notice where a GPU goes unused. By default CUDA, where it works."""
    if wanted not in (None, "cpu", "cuda"):
        raise UsageError(f"device: expected cpu or cuda, got {wanted!r}")
    if wanted == "cpu":
        return "cpu", ""
    if not (obstacle := cuda_obstacle()):
        return "cuda", ""
    if wanted == "cuda":
        raise UsageError(f"device cuda: {obstacle}")
    return "cpu", f"Using the CPU. {obstacle}" if driver_cuda_version() else ""
