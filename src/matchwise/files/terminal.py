"""Keep a text's control characters from a terminal, where they could move the cursor or turn the line around."""

import re

CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def inert(text: str) -> str:
    """The text with its controls spelled out as JSON spells them, but for tabs and line feeds."""
    return CONTROLS.sub(lambda found: found[0] if found[0] in "\t\n" else f"\\u{ord(found[0]):04x}", text)
