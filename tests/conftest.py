import os
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from standin.standin_fixtures import cuda, standin  # noqa: F401
from workdepth_kernels.cpu.host import reported_profile

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=25,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Keep the tests out of the user's own graphs and profiles.

    Typical constants stand in for measured ones, so that no prediction or choice of schedule
    depends on a clock, or on which test ran first.
    """
    os.environ["WORKDEPTH_CACHE"] = str(tmp_path_factory.mktemp("cache"))
    os.environ.pop("WORKDEPTH_DATA", None)
    for threads in {1, 2, reported_profile().processors}:
        replace(reported_profile(), source="measured", processors=threads).store()


@pytest.fixture(scope="session")
def public_data():
    """Other people's graph files, which may lie beside the checkout but are never part of it."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "graphs").is_dir():
        pytest.skip("the public graph files are not beside this checkout")
    return folder
