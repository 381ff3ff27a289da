"""Build CUDA source into a shared library with g++, once for each distinct text."""

import ctypes
import hashlib
import os
import re
import subprocess
import tempfile
from functools import cache
from pathlib import Path

_INCLUDE = Path(__file__).with_name("include")
_COMMON = "-std=c++17", "-shared", "-fPIC", "-pipe", "-fno-exceptions", "-fno-strict-aliasing"
_KERNEL = (
    *("-O1", "-nostdinc", "-nostdlib", "-fvisibility-inlines-hidden", "-fno-gnu-unique"),
    *("-fsanitize=alignment", "-Wl,-Bsymbolic", f"-I{_INCLUDE}", "-include", "entry.h"),
)


class CompileError(Exception):
    pass


@cache
def scheduler():
    """The library that runs grids. A call holds the interpreter's lock, as its state is global."""
    path = _build((_INCLUDE / "fibers.cpp").read_text(), ("-O2",))
    library = ctypes.PyDLL(path, ctypes.RTLD_GLOBAL)
    library.launch.restype = ctypes.c_char_p
    return library


@cache
def compile_kernels(code, options):
    """A library that exports `described_NAME`, a Description, for each kernel."""
    scheduler()
    descriptions = "".join(
        f"STANDIN_DESCRIBE({name}, {bounds or 1024})\n" for bounds, name in _kernels(code)
    )
    defines = tuple(option for option in options if option.startswith("-D"))
    return ctypes.PyDLL(_build(f"{code}\n{descriptions}", _KERNEL + defines))


def _kernels(code):
    """The launch bounds and name of each kernel, which may be declared through a macro."""
    code = re.sub(r"//.*", "", code)
    for macro, meaning in re.findall(r"#define (\w+) (.*__global__.*)", code):
        code = re.sub(rf"(?m)^{macro}\b", meaning, code.replace(f"#define {macro} {meaning}", ""))
    bounds = r"(?:__launch_bounds__\(([^)]*)\)\s*)?"
    return re.findall(rf'extern "C"\s+__global__\s+void\s+{bounds}(\w+)\s*\(', code)


def _build(code, flags):
    folder = Path(tempfile.gettempdir(), f"workdepth-standin-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    digest = hashlib.sha256(repr((code, _COMMON, flags, _headers())).encode()).hexdigest()
    library = folder / f"{digest[:32]}.so"
    if not library.exists():
        with tempfile.TemporaryDirectory(dir=folder) as private:
            built = Path(private, library.name)
            command = ["g++", *_COMMON, *flags, "-x", "c++", "-", "-o", built]
            result = subprocess.run(command, input=code, text=True, capture_output=True)
            if result.returncode:
                raise CompileError(result.stderr)
            built.replace(library)  # whole or not at all, since processes share the folder
    return str(library)


@cache
def _headers():
    return [path.read_text() for path in sorted(_INCLUDE.glob("*.h"))]
