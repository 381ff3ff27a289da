"""Find the machine that a prediction is for."""

import json
import tomllib
from pathlib import Path
from typing import Any

import numpy as np

from workdepth.errors import UsageError
from workdepth.extras import choose_device
from workdepth_kernels.cost.profile import Profile
from workdepth_kernels.devices import get_device

DATASHEETS = tomllib.loads(Path(__file__).with_name("datasheets.toml").read_text(encoding="utf-8"))
CAVEATS = {
    "measured": "measured constants",
    "disturbed": "constants measured on a busy machine; `workdepth calibrate` takes them again",
    "reported": "its reported properties; `workdepth calibrate` measures its constants",
    "datasheet": "datasheet figures, not measurements",
}


def find_profile(source: str | None, device: str | None) -> Profile:
    """This machine's, a datasheet's by name, or the one in a profile file or a run's folder."""
    if source is None:
        return get_device(choose_device(device)[0]).profile()
    path = Path(source) / "run.json" if Path(source).is_dir() else Path(source)
    if source in DATASHEETS:
        found = [Profile(device="cuda", source="datasheet", **DATASHEETS[source])]
    elif not path.is_file():
        raise UsageError(
            f"profile {source}: no such file or run; datasheets are {', '.join(DATASHEETS)}"
        )
    else:
        try:
            content = json.loads(path.read_text(encoding="utf-8-sig"))
            found = [_checked(each) for each in content.get("profiles", {"": content}).values()]
        except (ValueError, TypeError, AttributeError) as error:
            raise UsageError(f"profile {path}: is not a machine profile: {error}") from error
    matching = [profile for profile in found if device in (None, profile.device)]
    if not matching:
        raise UsageError(f"profile {source}: has none for the {device or 'cpu or cuda'}")
    return max(matching, key=lambda profile: (profile.device == "cuda", profile.processors))


def _checked(fields: dict[str, Any]) -> Profile:
    """People edit these files, to ask about another machine."""
    for name, known in {"device": ("cpu", "cuda"), "source": CAVEATS}.items():
        if fields.get(name) not in known:
            raise ValueError(f"{name} must be one of {', '.join(known)}")
    for name in sorted(fields.keys() - {"device", "name", "source"}):
        numbers = np.asarray(fields[name])
        if numbers.dtype.kind not in "if" or not (np.isfinite(numbers) & (numbers >= 0)).all():
            raise ValueError(f"{name} must be a number from 0 up, not {fields[name]!r}")
    return Profile.from_json(fields)
