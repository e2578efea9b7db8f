"""Joins a page's files into one that loads nothing and runs only its own script.

Users' text reaches a page as JSON, which the script shows as text and never as markup.
"""

import posixpath
import re
from base64 import b64encode
from collections.abc import Iterator
from hashlib import sha256
from html import escape
from importlib.resources import files
from typing import Any

from msgspec import json

# The scripts and styles import each other by relative path, and in no other way.
_IMPORT = re.compile(r'^(?:import \{[^}]*\} from|@import) "(\.[^"]+)";\n', re.MULTILINE)
_EXPORT = re.compile(r"^export ", re.MULTILINE)
_SLOT = re.compile(r"\$([a-z]+)")


def assembled(name: str, title: str, data: Any, **texts: str) -> str:
    """The page in `web/NAME`. `texts` fill the `$slots` of its `body.html`."""
    script = _EXPORT.sub("", "".join(_with_imports(f"{name}/main.js", set())))
    style = "".join(_with_imports(f"{name}/main.css", set()))
    digest = b64encode(sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{digest}'"
    body = _SLOT.sub(lambda slot: escape(texts[slot[1]]), _read(f"{name}/body.html"))
    encoded = json.encode(data).decode().replace("<", "\\u003c")
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<title>{escape(title)}</title>
<style>{style}</style>
{body}<script type="application/json" id="data">{encoded}</script>
<script type="module">{script}</script>
</html>
"""


def _with_imports(path: str, included: set[str]) -> Iterator[str]:
    """Each file once, after those that it imports."""
    if path in included:
        return
    included.add(path)
    source = _read(path)
    for relative in _IMPORT.findall(source):
        imported = posixpath.normpath(posixpath.join(posixpath.dirname(path), relative))
        yield from _with_imports(imported, included)
    yield _IMPORT.sub("", source)


def _read(path: str) -> str:
    return files(__package__).joinpath("web", *path.split("/")).read_text("utf-8")
