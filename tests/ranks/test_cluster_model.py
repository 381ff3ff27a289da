"""The model of many devices, against counted partitions and its own limits."""

import json

import pytest

from workdepth import load_graph, prepare
from workdepth.cli.cluster import print_cluster
from workdepth.errors import UsageError
from workdepth.forecast import schedules
from workdepth.forecast.cluster import Cluster, forecast
from workdepth.forecast.profiles import find_profile
from workdepth.graphs.partitions import partition, quality
from workdepth_kernels.cost.structure import structure_of
from workdepth_kernels.problem import Problem

SPMM, H100 = Problem("spmm", 64, weighted=True), find_profile("h100", None)
HUGE = schedules.from_statistics(1e9, 1e11, 2.1)


def by_division(graph, devices, latency_s=2e-6, bandwidth=25e9):
    forecasts = forecast(SPMM, graph, H100, Cluster(devices, latency_s, bandwidth))
    return {each.division: each for each in forecasts}


@pytest.mark.parametrize("devices", [4, 64])
@pytest.mark.parametrize("method", ["random-edge-cut", "random-vertex-cut"])
def test_its_bytes_are_those_of_a_counted_partition(method, devices):
    matrix = load_graph("powerlaw:n=20000,degree=6,alpha=2.5", symmetric=True)
    counted = quality(partition(matrix, devices, method), 4 * 64).bytes_per_layer
    modelled = by_division(structure_of(prepare(matrix)), devices)[method]
    assert modelled.bytes_per_layer == pytest.approx(counted, rel=0.02)


def test_one_device_is_the_plain_prediction():
    graph = schedules.from_statistics(1e6, 1e8, 2.5)
    plain = next(each for each in schedules.forecast(SPMM, graph, H100) if each["is_default"])
    for each in by_division(graph, 1).values():
        assert each.network_s == each.bytes_per_layer == 0
        assert each.predicted_s == pytest.approx(plain["predicted_s"], rel=0.02)


def test_the_network_term_is_latency_plus_bytes_over_bandwidth():
    cut = by_division(HUGE, 1024, 1e-3, 1e9)["random-vertex-cut"]
    assert cut.network_s == pytest.approx(2 * 1023 * 1e-3 + cut.bytes_per_layer / 1024 / 1e9)
    assert by_division(HUGE, 1024, 1.0)["random-vertex-cut"].bound_by == "latency"


def test_a_hub_fills_its_owner_and_slices_copy_the_graph():
    fits = {name: each.fits for name, each in by_division(HUGE, 1024).items()}
    assert fits == {"random-edge-cut": False, "random-vertex-cut": True, "features": False}


@pytest.mark.parametrize(
    "request_", [(0, 1e-6, 1e9), (1025, 1e-6, 1e9), (2, -1, 1e9), (2, 0, 0), (2, 0, float("nan"))]
)
def test_a_cluster_past_the_limits_is_refused(request_):
    with pytest.raises(UsageError, match="expected"):
        Cluster(*request_)


def test_both_outputs_say_that_it_is_a_model(capsys):
    print_cluster(SPMM, HUGE, H100, 1024, 2e-6, 25e9, as_json=True)
    assert all("not a measurement" in each["model"] for each in json.loads(capsys.readouterr().out))
    print_cluster(SPMM, HUGE, H100, 1024, 2e-6, 25e9, as_json=False)
    assert "model, not a measurement" in capsys.readouterr().out
