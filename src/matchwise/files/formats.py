"""Reads the JSON files beside a model that say which format they have."""

import json
import os
from pathlib import Path
from typing import Any

from matchwise.errors import MatchwiseError

# What a damaged file raises, as it is read or as its fields are used.
SIGNS_OF_DAMAGE = (OSError, ValueError, TypeError, KeyError, AttributeError)


def read_fields(path: str | os.PathLike[str], newest_format: int) -> dict[str, Any]:
    """All but `format`. A later release's file is refused, and is not taken for a damaged one."""
    content = json.loads(Path(path).read_text(encoding="utf-8-sig"))
    if (found := content.pop("format")) > newest_format:
        raise MatchwiseError(f"{path} has format {found}, and this matchwise reads up to {newest_format}. Upgrade it.")
    return content
