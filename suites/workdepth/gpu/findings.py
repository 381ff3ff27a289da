"""What the stages' tables say."""

import pandas as pd

from workdepth.display.text import print_table
from workdepth.results import ranking
from workdepth.results.store import Run, profile_key
from workdepth_kernels.cost.profile import Profile

GROUPS = ["op", "dtype", "origin", "data"]


def ratios(table: pd.DataFrame, cache_bytes: int) -> pd.DataFrame:
    """Our default's speed-up over each case's fastest peer, by kind of case."""
    rows = ranking.against_peers(table).query("impl == 'workdepth'")
    data = (rows["least_bytes"] <= cache_bytes).map({True: "fits L2", False: "larger"})
    groups = rows.assign(data=data).groupby(GROUPS)["speedup"]
    return groups.agg(cases="size", speedup=ranking.geometric_mean, worst="min").reset_index()


def print_ratios(run: Run) -> None:
    profile = _profile(run)
    lines = [
        [*kind, f"{speedup:.2f}x", f"{worst:.2f}x"]
        for *kind, speedup, worst in ratios(run.table, profile.cache_bytes).itertuples(index=False)
    ]
    header = [*GROUPS, "cases", "geometric mean", "worst"]
    print_table(f"workdepth over the fastest correct peer, on {profile.name}", header, lines)


def _profile(run: Run) -> Profile:
    first = run.table.iloc[0]
    return Profile.from_json(run.profiles[profile_key(first["machine"], "cuda", first["threads"])])
