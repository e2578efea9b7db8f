"""Finds what may be issue ids in free text."""

import re

_ID = re.compile(r"(?<![\w-])\w++(?:[-.]\w++)++")


def ids_in(text: str) -> list[str]:
    """Whole words only: `bd-1` is not in `bd-12` or `bd-1.2`."""
    return _ID.findall(text)
