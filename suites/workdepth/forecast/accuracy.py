"""How often the model's choice of schedule, and the simple rule's, was nearly the best."""

import pandas as pd

from workdepth.results.schema import CASE
from workdepth.results.store import Run, profile_key
from workdepth_kernels.cost.choice import by_rule
from workdepth_kernels.cost.profile import Profile

NEARLY = 1.1


def choices(run: Run) -> pd.DataFrame:
    """For each case with several schedules measured: each chooser's time over the best one's."""
    ours, slowdowns = run.table.query("role == 'ours' and status == 'ok'"), []
    for _, rows in ours.groupby(list(CASE)):
        is_default = rows["impl"] == "workdepth"
        times = rows[~is_default].groupby("schedule")["time_s"].min()
        if is_default.any() and {"rows", "cut"} <= set(times.index):
            default = rows[is_default].iloc[0]
            key = profile_key(default["machine"], default["device"], default["threads"])
            rule = by_rule(
                default["max_degree"], default["nnz"], Profile.from_json(run.profiles[key])
            )
            picks = {"the model": default["schedule"], "the simple rule": rule}
            slowdowns.append({name: times[pick] / times.min() for name, pick in picks.items()})
    return pd.DataFrame(slowdowns)
