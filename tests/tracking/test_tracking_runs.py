import numpy as np
import pytest
from scipy import sparse
from tracking_cases import scrambled

import workdepth as wd
from workdepth.bench.case import Arrays, Case
from workdepth.bench.rigs import get_rig
from workdepth.bench.spec import Spec
from workdepth.figures.series import dressed
from workdepth.figures.tracking import CHARTS
from workdepth.implementations import tracking, tracking_dense, tracking_pyg
from workdepth.results.store import read_run
from workdepth.workloads.tracking import dense_scores
from workdepth.workloads.tracking.operation import TRACKING

UNEVEN = sparse.block_diag([wd.load_graph("tracks:tracks=3"), scrambled(9, 14, 0)], "csr")


def case_on(matrix, device="cpu"):
    plain = 1, 1, 1, 1, "sum", False, "forward", "float32", "csr", "row-major", "given", "warm"
    spec = Spec(device, 1, "tracking", "", 0, *plain)
    return Case(Arrays(spec, TRACKING.dataset(spec, matrix), get_rig(device)))


def fault(case, scores):
    return TRACKING.judge({"out": scores}, case.arrays.dataset, case.spec, "float32").fault


@pytest.mark.parametrize(
    "set_up", [tracking_dense.numpy_dense, tracking_dense.torch_dense, tracking_pyg.eager]
)
def test_a_peer_is_right_on_uneven_and_interleaved_events(set_up):
    if set_up is not tracking_dense.numpy_dense:
        pytest.importorskip("torch_geometric")
    order = np.random.default_rng(0).permutation(UNEVEN.shape[0])
    case = case_on(UNEVEN[order][:, order])
    with pytest.MonkeyPatch.context() as patch:
        if set_up is not tracking_dense.numpy_dense:  # a worker's setting, which must not stay here
            patch.setattr("torch.set_grad_enabled", lambda mode: None)
        assert not fault(case, np.asarray(set_up(case)()))


def test_the_dense_form_takes_an_event_with_no_hits():
    assert tracking_dense.numpy_dense(case_on(sparse.csr_array((0, 0))))().shape == (0,)


def test_the_captured_graph_is_a_contestant(cuda):
    case = case_on(UNEVEN, "cuda")
    assert not fault(case, tracking.captured(case)().get())
    assert tracking.predicted(case).predicted_s > 0


def test_the_judge_sees_one_segment_left_out_of_the_sums():
    case = case_on(wd.load_graph("tracks:tracks=100,layers=2"))
    entries = case.host.tocoo()
    fewer = sparse.coo_array((entries.data[1:], (entries.row[1:], entries.col[1:])), entries.shape)
    scores = case.arrays.dataset.answers["out"].copy()
    scores[1:] = dense_scores(fewer, case.x, case.operands)
    assert "off by" in fault(case, scores)


def test_what_does_not_suit_is_unsupported():
    with pytest.raises(wd.Unsupported, match="square"):
        case_on(UNEVEN[:5])
    with pytest.raises(wd.Unsupported, match="GiB"):
        tracking_dense.numpy_dense(case_on(wd.load_graph("star:n=2e4")))


def test_a_run_is_predicted_and_drawn(tmp_path):
    graphs = ["tracks:tracks=3", "tracks", "tracks:events=4"]
    options = {"impl": ["workdepth", "numpy-dense"], "device": "cpu", "order": "random"}
    table = wd.run(
        graph=graphs, op="tracking", out=tmp_path, max_time=0.01, figures=False, **options
    )
    assert list(table["status"]) == ["ok"] * 6
    assert (table.query("role == 'ours'")["predicted_s"] > 0).all()

    run = dressed(read_run(tmp_path))
    latency, rate = (
        next(line for line in chart.draw(run).axes[0].lines if line.get_gid() == "measured")
        for chart in CHARTS
    )
    small, single, batch = run.table.query("role == 'ours'").sort_values("rows")["time_s"]
    assert latency.get_xydata().tolist() == [[30, small], [100, single]]
    assert rate.get_xydata().tolist() == [[1, 1 / single], [4, 4 / batch]]
