"""CUDA C++ as one self-contained text, and the parameters of the kernels in it."""

import re
from dataclasses import dataclass
from pathlib import Path

# Each NumPy type's name in C++.
C_TYPES = {
    "bool": "bool",
    "int8": "signed char",
    "uint8": "unsigned char",
    "int32": "int",
    "uint32": "unsigned",
    "int64": "long long",
    "uint64": "unsigned long long",
    "float16": "__half",
    "bfloat16": "__nv_bfloat16",
    "float32": "float",
    "float64": "double",
}
_HEADERS = {"float16": "cuda_fp16.h", "bfloat16": "cuda_bf16.h"}
_NUMPY_TYPES = {c: name for name, c in C_TYPES.items()} | {
    "unsigned int": "uint32",
    "size_t": "uint64",
}


@dataclass(frozen=True)
class Parameter:
    name: str
    dtype: str | None  # None for a type that NumPy lacks, such as float4 or a struct
    is_pointer: bool


def read(path: Path, **constants: int | bool | str) -> str:
    """The file's text, after a declaration of each constant. A string names a NumPy type.

    Files included in quotes are pasted in, because CuPy's cache would miss a change to one.
    """
    headers = [
        f"#include <{file}>" for dtype, file in _HEADERS.items() if dtype in constants.values()
    ]
    declarations = [_declare(name, value) for name, value in constants.items()]
    return "\n".join([*headers, *declarations, _paste(path, set())])


def parameters(code: str, kernel: str) -> tuple[Parameter, ...]:
    """The parameters of a kernel that returns `void`, or is declared with `KERNEL`."""
    code = re.sub(r"//.*|/\*[\s\S]*?\*/", "", code)
    opening = r"\b(?:KERNEL|void)\s+(?:__launch_bounds__\s*\([^)]*\)\s*)?"
    found = re.search(rf"{opening}{re.escape(kernel)}\s*\(([^)]*)\)", code)
    if found is None:
        raise ValueError(f"{kernel}: the source has no such kernel")
    aliases = dict(re.findall(r"\busing (\w+) = ([\w ]+);", code))

    def parse(declaration: str) -> Parameter:
        words = re.findall(r"\w+", declaration)
        *kind, name = (word for word in words if word not in ("const", "volatile", "__restrict__"))
        c_type = " ".join(kind)
        return Parameter(name, _NUMPY_TYPES.get(aliases.get(c_type, c_type)), "*" in declaration)

    return tuple(parse(text) for text in found[1].split(",") if text.strip() not in ("", "void"))


def _declare(name: str, value: int | bool | str) -> str:
    if isinstance(value, str):
        return f"using {name} = {C_TYPES[value]};"
    return f"constexpr {'bool' if isinstance(value, bool) else 'int'} {name} = {int(value)};"


def _paste(path: Path, pasted: set[Path]) -> str:
    if path in pasted:
        return ""
    pasted.add(path)
    text = path.read_text(encoding="utf-8").replace("#pragma once\n", "")
    return re.sub(
        r'(?m)^#include "(.+)"$', lambda line: _paste(path.parent / line[1], pasted), text
    )
