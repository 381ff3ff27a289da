import pytest

from workdepth.bench.awkward import AWKWARD, HEAVY
from workdepth.bench.examples import DTYPES, faults


@pytest.mark.parametrize("dtype", DTYPES["cuda"])
@pytest.mark.parametrize("label", [label for label in AWKWARD if label not in HEAVY])
def test_awkward_inputs(cuda, label, dtype):
    assert [fault for example in AWKWARD[label]() for fault in faults(example, "cuda", dtype)] == []


@pytest.mark.gpu
@pytest.mark.parametrize("cuda", ["gpu"], indirect=True)
@pytest.mark.parametrize("dtype", DTYPES["cuda"])
@pytest.mark.parametrize("label", sorted(HEAVY))
def test_inputs_too_large_for_the_stand_in(cuda, label, dtype):
    assert [fault for example in AWKWARD[label]() for fault in faults(example, "cuda", dtype)] == []


def test_a_star_with_a_million_leaves_merges_through_three_levels(standin):
    example = next(AWKWARD["star_with_a_million_leaves"]())
    assert list(faults(example, "cuda", "float32", ["cut"])) == []
