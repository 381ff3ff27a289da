"""Where things that can be made again are kept: graphs, machine profiles, tuned choices."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder(name: str) -> Path:
    """Return the folder `name` under `WORKDEPTH_CACHE` or the user's cache, creating it."""
    folder = Path(os.environ.get("WORKDEPTH_CACHE") or user_cache_path("workdepth")) / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder
