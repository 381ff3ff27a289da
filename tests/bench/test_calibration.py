"""Calibration is a timing, so these tests ask only what holds however busy the machine is."""

import json
from dataclasses import replace
from functools import cache
from unittest.mock import Mock

import numpy as np
import pytest

from workdepth.bench import rigs
from workdepth.bench.rigs import load
from workdepth_kernels.cost.profile import Profile
from workdepth_kernels.cpu.device import CpuDevice
from workdepth_kernels.cpu.host import reported_profile


@pytest.fixture
def uncalibrated(monkeypatch, tmp_path):
    monkeypatch.setenv("WORKDEPTH_CACHE", str(tmp_path))


def test_calibrating_keeps_the_constants_that_predict_then_uses(workdepth, uncalibrated):
    predict = "predict", "powerlaw:n=1e5", "--device", "cpu", "--json"
    assert json.loads(workdepth(*predict).stdout)[0]["profile"] == "reported"
    workdepth("calibrate", "--device", "cpu")
    kept = Profile.from_json(json.loads(reported_profile().path.read_text()))
    curves = np.array([kept.read, kept.write, *kept.gather])
    assert curves.shape == (5, len(kept.footprints)) and (curves > 0).all()
    for row in json.loads(workdepth(*predict).stdout):
        assert row["profile"] == kept.source != "reported" and 0 < row["predicted_s"] < np.inf


@pytest.mark.parametrize(("percent", "source"), [(0, "measured"), (100, "disturbed")])
def test_only_a_busy_machine_is_measured_again(uncalibrated, monkeypatch, percent, source):
    rig = Mock(calibrate=Mock(return_value=replace(reported_profile(), source="measured")))
    monkeypatch.setattr(rigs, "get_rig", lambda device: rig)
    monkeypatch.setattr(rigs, "get_device", cache(lambda device: CpuDevice()))
    monkeypatch.setattr(load.psutil, "cpu_percent", lambda: percent)
    monkeypatch.setattr(load, "process_time", lambda: 0)
    for _ in range(2):  # as two runs would
        assert rigs.measured_profile.__wrapped__("cpu").source == source
    assert rig.calibrate.call_count == (2 if percent else 1)
