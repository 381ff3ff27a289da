import psutil
import pytest

from workdepth.bench.awkward import AWKWARD
from workdepth.bench.examples import DTYPES, faults


@pytest.mark.parametrize("dtype", DTYPES["cpu"])
@pytest.mark.parametrize("label", AWKWARD)
def test_awkward_inputs(label, dtype):
    if label == "rows_times_width_past_32_bits" and psutil.virtual_memory().available < 12e9:
        pytest.skip("needs 12 GB of free memory")
    assert [fault for example in AWKWARD[label]() for fault in faults(example, "cpu", dtype)] == []


def test_half_precision_is_widened_and_rounded_once():
    examples = AWKWARD["half_precision_accumulates_in_single"]()
    assert [fault for example in examples for fault in faults(example, "cpu", "float16")] == []
