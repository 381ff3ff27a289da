import math
from types import SimpleNamespace

import numpy as np
import pytest

from workdepth.bench.rigs import get_rig
from workdepth.bench.rigs.cuda_probes import BLOCK_BYTES, Probes
from workdepth_kernels.cost.profile import GATHER_BYTES
from workdepth_kernels.devices import numpy_dtype

TICK_S = 1e-3  # the stand-in's made-up time for any launch


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["float64", "float16", "bfloat16"])
def test_arrays_go_up_and_come_back(cuda, dtype, order):
    rig, values = get_rig("cuda"), np.arange(6).reshape(2, 3).astype(numpy_dtype(dtype))
    there = rig.upload(values, order)
    assert there.strides == rig.empty((2, 3), dtype, order).strides == values.copy(order).strides
    back = rig.download(there)
    assert back.dtype == values.dtype and np.array_equal(back, values)


def test_numbas_nameless_bfloat16_gets_its_name_back(standin):
    values = np.arange(3).astype(numpy_dtype("bfloat16"))
    back = get_rig("cuda").download(SimpleNamespace(copy_to_host=lambda: values.view("V2")))
    assert back.dtype.name == "bfloat16" and np.array_equal(back, values)


@pytest.mark.parametrize("cold", [False, True])
def test_neither_the_flush_nor_the_delay_is_timed(standin, cold):
    rig, array, clock = get_rig("cuda"), standin.empty(4), standin.cuda.runtime.made_up_clock

    def call():
        array.fill(0)

    rig.sample(call, 1, cold)
    before = clock.milliseconds
    assert rig.sample(call, 1, cold).time_s == pytest.approx(TICK_S)
    assert clock.milliseconds - before == 2 + cold


def test_memory_that_is_kept_is_seen_and_a_timed_call_is_let_go(standin):
    rig, pool = get_rig("cuda"), standin.get_default_memory_pool()
    with rig.watch_memory() as use:
        array = standin.empty(1 << 20, "uint8")
    assert use.kept == 1 << 20
    rig.sample(lambda held=array: held.fill(0), 1, False)
    del array
    before = pool.used_bytes()
    with rig.watch_memory():
        assert pool.used_bytes() <= before - (1 << 20)


@pytest.mark.parametrize("row_bytes", [0, *GATHER_BYTES])
def test_a_round_of_reading_reaches_each_part_of_the_table(cuda, row_bytes):
    probes, size = Probes(), 2 * BLOCK_BYTES
    for place in [0, size // 4 - 1, *np.random.default_rng(0).integers(size // 4, size=20)]:
        table = cuda.zeros(size // 4, "uint32")
        table[place] = 0xDEADBEEF  # the one total that a thread reports
        probes._sink.fill(0)
        probes.read(table, size, size, row_bytes)
        assert probes._sink.get()[0] == 0xDEADBEEF


def test_calibration_turns_times_into_rates(standin):
    profile = get_rig("cuda").calibrate()
    assert profile.source == "measured"
    assert profile.footprints[0] < profile.cache_bytes < profile.footprints[-1] / 8
    rates = [profile.footprints[-1] / TICK_S] * len(profile.footprints)
    for curve in profile.read, profile.write, *profile.gather:
        assert curve == pytest.approx(rates)
    assert len(profile.gather) == len(GATHER_BYTES) and profile.launch_s == pytest.approx(TICK_S)


def test_what_nvml_cannot_say_is_left_open(standin):
    assert math.isnan(get_rig("cuda").clock_hz())


@pytest.mark.gpu
@pytest.mark.parametrize("cuda", ["gpu"], indirect=True)
@pytest.mark.parametrize("seconds", [2e-5, 2e-3])
def test_a_kernel_on_a_stream_of_its_own_is_timed_in_full(cuda, seconds):
    probes, stream = Probes(), cuda.cuda.Stream(non_blocking=True)

    def call():
        with stream:
            probes.delay(seconds)

    assert get_rig("cuda").sample(call, 4, False).time_s > 0.9 * seconds
