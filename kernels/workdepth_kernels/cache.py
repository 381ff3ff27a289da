"""Where things that can be made again are kept: graphs, machine profiles, tuned choices."""

import json
import os
from pathlib import Path
from uuid import uuid4

from platformdirs import user_cache_path


def cache_folder(name: str) -> Path:
    """Return the folder `name` under `WORKDEPTH_CACHE` or the user's cache, creating it."""
    folder = Path(os.environ.get("WORKDEPTH_CACHE") or user_cache_path("workdepth")) / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def write_json(path: Path, content: object) -> None:
    """Whole or not at all, so that another process never reads half of it."""
    draft = path.with_name(f".{path.name}.{uuid4().hex}")
    draft.write_text(json.dumps(content, indent=1) + "\n", encoding="utf-8")
    draft.replace(path)
