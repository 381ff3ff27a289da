"""The torch and PyG peers in the types that CUDA has, as far as host tensors can show."""

import pytest

import workdepth as wd
from workdepth.bench.case import Arrays
from workdepth.bench.catalogue import OPERATIONS
from workdepth.bench.rigs import get_rig
from workdepth.bench.spec import Spec
from workdepth.bench.trial import Trial
from workdepth.implementations.loading import implementations

torch = pytest.importorskip("torch")
BOTH = "forward-backward"


def trial(op, name, phase, dtype, reduce="sum", layout="csr"):
    (peer,) = (each for each in implementations() if each.key == (op, "cuda", name))
    spec = Spec(
        *("cpu", 1, op, "made-up", 0, 6, 1, 1, 1, reduce, False),
        *(phase, dtype, layout, "row-major", "given", "warm"),
    )
    assert not peer.refusal(spec)
    dataset = OPERATIONS[op].dataset(spec, wd.load_graph("powerlaw:n=3000,degree=7,alpha=2.4"))
    with torch.enable_grad():  # the peers turn it off for their process
        return Trial(peer.entrants[0], Arrays(spec, dataset, get_rig("cpu")))  # checks the result


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_softmax_has_a_correct_peer_in_half_precision(dtype):
    assert trial("softmax", "torch-staged", "forward", dtype).digests
    assert trial("softmax", "torch-staged-by-hand", BOTH, dtype).digests


def test_unweighted_edges_take_the_features_type():
    pytest.importorskip("torch_geometric")
    assert trial("spmm", "pyg-edge-index", BOTH, "float64").digests


def test_what_torch_lacks_on_cuda_is_unsupported():
    with pytest.raises(wd.Unsupported, match="COO"):
        trial("spmm", "torch-sparse", "forward", "float16", layout="coo")
    with pytest.raises(wd.Unsupported, match="bfloat16"):
        trial("segment", "torch-embedding-bag-autograd", BOTH, "bfloat16", "max")
