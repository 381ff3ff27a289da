import gc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from tracking_cases import GRAPHS, inputs

from workdepth.workloads.tracking import classifier, dense_scores
from workdepth.workloads.tracking.cuda import source
from workdepth_kernels.cuda.launch import Launcher, load

FILL = 'extern "C" __global__ void fill(float* out) { out[threadIdx.x] = 1; }'


@pytest.mark.parametrize("matrix", GRAPHS.values(), ids=GRAPHS)
def test_each_replay_scores_its_own_coordinates(cuda, matrix):
    (first, weights), (second, _) = inputs(matrix), inputs(matrix, 1)
    classify = classifier(matrix, weights, "cuda")
    gc.collect()
    results = [classify(cuda.asarray(x)) for x in (first, second)]
    for x, scores in zip((first, second), results, strict=True):
        assert_allclose(scores.get(), dense_scores(matrix, x, weights), atol=3e-6, rtol=0)


def test_a_replay_is_one_graph_and_has_no_race(standin, monkeypatch):
    matrix = GRAPHS["10 x 10"]
    x, weights = inputs(matrix)
    classify = classifier(matrix, weights, "cuda")
    expected = classify(standin.asarray(x)).get()
    monkeypatch.delattr(Launcher, "__call__")
    classify.replay().fill(0)
    with standin.reversed_threads():
        assert_array_equal(classify.replay().get(), expected)
    with pytest.raises(TypeError, match="expected a cupy"):
        classify(x)


def test_the_stand_in_records_launches_and_refuses_the_rest(standin):
    fill, out, refused = load(FILL, "fill"), standin.zeros(4, np.float32), RuntimeError
    with standin.cuda.Stream(non_blocking=True) as stream:
        stream.begin_capture()
        fill(1, 4, out)
        for action in out.get, out.copy, stream.synchronize, lambda: standin.empty(1):
            with pytest.raises(refused, match="during a capture"):
                action()
        graph = stream.end_capture()
    assert not out.get().any()
    graph.launch()
    assert out.get().all()
    del out
    with pytest.raises(refused, match="has been freed"):
        graph.launch()


def test_the_real_compiler_keeps_it_in_registers(monkeypatch, request):
    monkeypatch.syspath_prepend(request.path.parents[1] / "cuda")
    from test_nvrtc import build, local_bytes

    log, ptx = build(source(), "sm_90")
    assert local_bytes(log) == 0 and ptx.count(".entry") == 3 and ".f64" not in ptx
