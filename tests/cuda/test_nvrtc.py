"""The real compiler takes every family of variants, and keeps all their state in registers."""

import re

import pytest

from workdepth_kernels import SCHEDULES, Config
from workdepth_kernels.cuda.training import TRAINING_BINDERS
from workdepth_kernels.cuda.variants import TrainingVariant, Variant
from workdepth_kernels.problem import ITEM_BYTES, REDUCTIONS, Problem

nvrtc = pytest.importorskip("cuda.bindings.nvrtc")
pathfinder = pytest.importorskip("cuda.pathfinder")

# Whole rows run the same code as cut ones.
FAMILIES = [(op, name) for op, names in SCHEDULES.items() for name in names if name != "rows"]


def build(code, architecture):
    """Compile with the options that CuPy adds. Returns ptxas's report and the PTX."""
    options = [
        f"--gpu-architecture={architecture}",
        f"-I{pathfinder.find_nvidia_header_directory('cudart')}",
        *("--std=c++17", "-ftz=true", "--device-as-default-execution-space", "--ptxas-options=-v"),
    ]
    _, program = nvrtc.nvrtcCreateProgram(code.encode(), b"variant.cu", 0, [], [])
    (status,) = nvrtc.nvrtcCompileProgram(program, len(options), [o.encode() for o in options])

    def text(size, fill):
        buffer = bytearray(size(program)[1])
        fill(program, buffer)
        return buffer.decode()

    log = text(nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog)
    assert status == nvrtc.nvrtcResult.NVRTC_SUCCESS, log
    ptx = text(nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcGetPTX)
    nvrtc.nvrtcDestroyProgram(program)
    return log, ptx


def local_bytes(log):
    sizes = re.findall(r"(\d+) bytes (?:stack frame|spill stores|spill loads)", log)
    assert sizes, log
    return sum(map(int, sizes))


@pytest.mark.parametrize("architecture", ["sm_80", "sm_90"])
@pytest.mark.parametrize(("op", "schedule"), FAMILIES)
def test_no_variant_spills_or_has_a_stack_frame(op, schedule, architecture):
    # The most entries held by a lane, the most vectors, and the most separate values.
    shapes = (8, 8), (1024, 4), (127, 8)
    for turn, dtype in enumerate(ITEM_BYTES):
        for step, (width, gathers) in enumerate(shapes):
            reduce = REDUCTIONS[(turn + step) % 4]
            problem = Problem(op, width, dtype, reduce, weighted=op == "spmm")
            variant = Variant(problem, Config(schedule, 1024, gathers=gathers))
            log, _ = build(variant.code, architecture)
            assert local_bytes(log) == 0, f"{problem}: {log}"


TRAINING = {
    "winners": "spmm",
    "routed": "spmm",
    "winning_dots": "sddmm",
    "spread": "segment",
    "softmax_gradient": "softmax",
    "attention": "gat",
    "attention_rows": "gat",
    "attention_columns": "gat",
}


@pytest.mark.parametrize("name", TRAINING_BINDERS)
@pytest.mark.parametrize(
    ("dtype", "width", "gathers", "architecture"),
    [
        ("float32", 127, 8, "sm_80"),
        ("bfloat16", 8, 8, "sm_90"),
        ("float16", 1024, 4, "sm_80"),
        ("float64", 1024, 4, "sm_90"),
    ],
)
def test_nor_does_any_of_training(name, dtype, width, gathers, architecture):
    problem = Problem(TRAINING[name], width, dtype, "max", weighted=TRAINING[name] == "spmm")
    variant = TrainingVariant(problem, Config("cut", 1024, gathers=gathers), name)
    log, _ = build(variant.code, architecture)
    assert local_bytes(log) == 0, log


def test_a_planted_stack_frame_is_seen():
    code = """extern "C" __global__ void indexed(float* a, int i) {
      float held[64] = {};
      for (int j = 0; j < i; ++j) held[int(a[j])] += 1;
      a[0] = held[i];
    }"""
    assert local_bytes(build(code, "sm_90")[0]) >= 256


@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize("op", ["spmm", "sddmm", "gat", "segment"])
def test_the_main_variants_gather_16_bytes_and_leave_half_the_warps_resident(op, dtype):
    variant = Variant(Problem(op, 128, dtype, weighted=op == "spmm"), Config("cut", gathers=4))
    log, ptx = build(variant.code, "sm_90")
    body = ptx.partition(f".entry {variant.kernel}")[2].partition(".entry")[0]
    assert len(re.findall(r"ld\.global\.nc\.(?:v4\.\w32|v2\.\w64)", body)) >= 4
    registers = re.search(rf"function '{variant.kernel}'.*?Used (\d+) registers", log, re.DOTALL)
    assert int(registers[1]) <= 64
