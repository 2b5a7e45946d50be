"""Where results that are slow to make are kept between runs, and under what key."""

import hashlib
import json
import os
from pathlib import Path

from platformdirs import user_cache_path

from matchwise.errors import MatchwiseError


class CacheError(MatchwiseError):
    """The cache cannot be used. A job for which it is only a saving goes on without it."""


def digest(content: object) -> str:
    """Of anything that JSON can hold."""
    return hashlib.blake2b(json.dumps(content, sort_keys=True).encode(), digest_size=16).hexdigest()


def cache_folder(job: str) -> Path:
    """One job's folder, under `MATCHWISE_CACHE` or else the user's cache. It exists and can be written."""
    # Earlier versions kept the cache here on every system, and it holds answers that an LLM was paid for.
    earlier = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "matchwise").expanduser()
    usual = earlier if os.path.isdir(earlier) else user_cache_path("matchwise", appauthor=False)  # noqa: PTH112
    folder = Path(os.environ.get("MATCHWISE_CACHE") or usual, job).expanduser()
    try:
        # Caches tell about the user's texts, so other accounts are kept out.
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise CacheError(
            f"Cannot make the cache folder {folder}: {error.strerror}. Set MATCHWISE_CACHE to a writable folder."
        ) from error
    if not os.access(folder, os.W_OK):
        raise CacheError(f"Cannot write to the cache folder {folder}. Set MATCHWISE_CACHE to a writable folder.")
    return folder
