"""Users' text, made safe to show."""

from __future__ import annotations

import re
from typing import Any

# Control characters, line and paragraph breaks, marks that reorder text, and halves of surrogate pairs.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(name: Any) -> str:
    """A name or a level as text, with an escape in the place of each character that a terminal would obey."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], str(name))
