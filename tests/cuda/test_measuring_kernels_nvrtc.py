"""The real compiler takes the probes and the staged peer's softmax, and keeps what they measure."""

import re
from pathlib import Path

import pytest
from test_nvrtc import build, local_bytes

from workdepth.bench.rigs import cuda_probes
from workdepth.implementations.cusparse_peers import EDGE_SOFTMAX
from workdepth_kernels.cuda.source import read
from workdepth_kernels.problem import ITEM_BYTES, Problem


def test_no_probe_is_optimised_away():
    visits = cuda_probes.VISITS
    log, ptx = build(read(Path(cuda_probes.__file__).with_suffix(".cu"), VISITS=visits), "sm_90")
    bodies = dict(re.findall(r"\.entry (\w+)(.*?)^}", ptx, re.DOTALL | re.MULTILINE))
    assert local_bytes(log) == 0
    assert "%clock64" in bodies["delay"] and "ld.global.cg" in bodies["chase"]
    assert len(re.findall(r"ld\.global\.cg\.v4", bodies["read_table"])) == visits
    assert len(re.findall(r"st\.global\.v4", bodies["write_table"])) == visits
    assert bodies["multiply"].count("fma.") >= 32 * visits


@pytest.mark.parametrize("dtype", ITEM_BYTES)
def test_the_edge_softmax_computes_in_its_accumulator(dtype):
    code = read(EDGE_SOFTMAX, Item=dtype, Acc=Problem("gat", 1, dtype).accumulator)
    log, ptx = build(code, "sm_90")
    assert local_bytes(log) == 0 and (".f64" in ptx) == (dtype == "float64")
