"""A profile that was edited by hand is used whole or refused."""

import json

import pytest

from workdepth.errors import UsageError
from workdepth.forecast.profiles import DATASHEETS, find_profile


@pytest.mark.parametrize(
    "edit", [{"bandwidth": "n/a"}, {"flops": float("nan")}, {"launch_s": None}, {"device": "CPU"}]
)
def test_a_bad_value_is_named(edit, tmp_path):
    fields = DATASHEETS["h100"] | {"device": "cuda", "source": "datasheet"}
    (path := tmp_path / "profile.json").write_text(json.dumps(fields))
    assert find_profile(str(path), None) == find_profile("h100", None)
    path.write_text(json.dumps(fields | edit))
    with pytest.raises(UsageError, match=f"{next(iter(edit))} must be"):
        find_profile(str(path), None)
