"""The cuSPARSE adapters against the strict stand-in, and that against the real bindings."""

import gc
import importlib
import inspect
from enum import EnumType

import pytest
from scipy import sparse

from workdepth.bench.case import Arrays
from workdepth.bench.catalogue import OPERATIONS
from workdepth.bench.rigs import get_rig
from workdepth.bench.spec import Spec
from workdepth.bench.trial import Trial, WrongResultError
from workdepth.implementations.cusparse_calls import DATA_TYPES, Cusparse
from workdepth.implementations.loading import implementations
from workdepth.implementations.registry import Unsupported

PEERS = [each for each in implementations() if each.name.startswith("cusparse")]
GRAPH = sparse.vstack(
    [sparse.csr_array((2, 45)), [[1] * 45], sparse.random_array((9, 45), density=0.2, rng=0)], "csr"
)


def trials(peer, dtype, width, reduce="sum", dense_layout="row-major"):
    heads, layout = 2 if peer.op == "gat" else 1, peer.supports["layout"][0]
    spec = Spec(
        *("cuda", 1, peer.op, "made-up", 0, width * heads, heads, 1, 1, reduce, peer.op == "spmm"),
        *("forward", dtype, layout, dense_layout, "given", "warm"),
    )
    for exact in True, False:
        arrays = Arrays(spec, OPERATIONS[spec.op].dataset(spec, GRAPH, exact), get_rig("cuda"))
        for entrant in peer.entrants:
            yield Trial(entrant, arrays)  # which checks the result


@pytest.mark.parametrize("width", [1, 6])
@pytest.mark.parametrize("peer", PEERS, ids=lambda each: f"{each.name}-{each.op}")
def test_each_algorithm_is_right_on_all_that_is_declared(standin, peer, width):
    for dtype in peer.supports["dtype"]:
        for reduce in peer.supports["reduce"]:
            for dense_layout in peer.supports["dense_layout"]:
                made = list(trials(peer, dtype, width, reduce, dense_layout))
                assert len(made) == 2 * len(peer.entrants)


def test_the_staged_softmax_gives_a_hub_a_whole_block(standin, monkeypatch):
    monkeypatch.setattr("workdepth.implementations.cusparse_peers.HUB_ENTRIES", 40)
    assert next(trials(next(each for each in PEERS if each.op == "gat"), "float32", 3)).digests


def test_rows_that_a_call_leaves_unwritten_are_wrong_though_they_should_be_0(standin, monkeypatch):
    api = Cusparse().api
    multiply = api.sp_mm

    def sparing_the_empty_rows(*arguments):
        (out,) = api.descriptors[arguments[7]].arrays()
        before = out[:2].copy()
        multiply(*arguments)
        out[:2] = before

    monkeypatch.setattr(api, "sp_mm", sparing_the_empty_rows)
    with pytest.raises(WrongResultError, match=r"8 of 48 values are wrong"):
        next(trials(PEERS[0], "float32", 4))


def test_a_refusal_is_unsupported_and_any_other_error_is_not(standin):
    with pytest.raises(Unsupported, match="NOT_SUPPORTED"):
        next(trials(next(each for each in PEERS if each.op == "sddmm"), "bfloat16", 4))
    library = Cusparse()
    dense = library.dense(standin.zeros((2, 2)))
    with pytest.raises(library.api.cuSPARSEError, match="INVALID_VALUE"):
        library.spmm(dense, dense, dense, "DEFAULT")


def test_descriptors_live_as_long_as_their_call_and_no_longer(standin):
    gc.collect()
    alive = Cusparse().api.descriptors
    before, call = len(alive), next(trials(PEERS[0], "float32", 4, "mean")).call
    gc.collect()
    call()
    assert len(alive) == before + 3
    del call
    assert len(alive) == before


def test_the_stand_in_has_the_real_bindings_signatures_and_numbers(request):
    real = pytest.importorskip("nvmath.bindings.cusparse")
    types = importlib.import_module("nvmath").CudaDataType
    names = {"float32": "32F", "float64": "64F", "float16": "16F", "bfloat16": "16BF"}
    assert {dtype: types[f"CUDA_R_{name}"] for dtype, name in names.items()} == DATA_TYPES
    request.getfixturevalue("standin")
    fake = importlib.import_module("nvmath.bindings.cusparse")
    assert fake is not real
    for name, ours in vars(fake).items():
        if name.startswith("_") or getattr(ours, "__module__", None) != fake.__name__:
            continue
        theirs = getattr(real, name)
        if isinstance(ours, EnumType):
            assert all(theirs[member.name] == member for member in ours)
        elif inspect.isfunction(ours):
            assert [*inspect.signature(ours).parameters] == [*inspect.signature(theirs).parameters]
    assert real.cuSPARSEError(10).status == fake.cuSPARSEError(10).status
