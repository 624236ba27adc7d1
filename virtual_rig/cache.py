"""Where built models and trained detectors are kept between runs."""

import os
from pathlib import Path

import platformdirs


def cache_dir(kind: str) -> Path:
    """Return an existing folder for one kind of result. CANISTER_HIL_CACHE moves them all."""
    root = os.environ.get("CANISTER_HIL_CACHE") or platformdirs.user_cache_dir("canister-hil")
    folder = Path(root) / kind
    folder.mkdir(parents=True, exist_ok=True)
    return folder
