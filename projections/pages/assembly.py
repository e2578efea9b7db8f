"""Joins a page's files into one that loads nothing and runs only its own script.

Users' text reaches a page as JSON, which the script shows as text and never as markup.
"""

import posixpath
import re
from base64 import b64encode
from collections.abc import Iterable, Iterator, Mapping
from hashlib import sha256
from html import escape
from importlib.resources import files
from typing import Any

from msgspec import json

# The scripts and styles import each other by relative path, and in no other way.
_IMPORT = re.compile(r'^(?:import (\{[^}]*\}) from|@import) "(\.[^"]+)";\n', re.MULTILINE)
_EXPORT = re.compile(r"^export ((?:const|function) (\w+))", re.MULTILINE)
_SLOT = re.compile(r"\$([a-z]+)")


def assembled(name: str, title: str, data: Mapping[str, Any], **texts: str) -> str:
    """The page in `web/NAME`. `texts` fill the `$slots` of its `body.html`."""
    return "".join(in_parts(name, title, data.items(), **texts))


def in_parts(name: str, title: str, data: Iterable[tuple[str, Any]], **texts: str) -> Iterator[str]:
    """As `assembled`. A value that is an iterator becomes an array, and is never held whole."""
    modules = (_module(*each) for each in _with_imports(f"{name}/main.js", set()))
    script = "const modules = {};\n" + "".join(modules)
    style = "".join(_IMPORT.sub("", text) for _, text in _with_imports(f"{name}/main.css", set()))
    digest = b64encode(sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{digest}'"
    body = _SLOT.sub(lambda slot: escape(texts[slot[1]]), _read(f"{name}/body.html"))
    yield f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<title>{escape(title)}</title>
<style>{style}</style>
{body}<script type="application/json" id="data">{{"""
    for number, (key, value) in enumerate(data):
        yield f"{',' if number else ''}{_encoded(key)}:"
        if isinstance(value, Iterator):
            yield "["
            yield from (f"{',' if n else ''}{_encoded(each)}" for n, each in enumerate(value))
            yield "]"
        else:
            yield _encoded(value)
    yield f'}}</script>\n<script type="module">{script}</script>\n</html>\n'


def _encoded(value: Any) -> str:
    return json.encode(value).replace(b"<", rb"\u003c").decode()


def _with_imports(path: str, included: set[str]) -> Iterator[tuple[str, str]]:
    """Each file's path and text, once, and after those that it imports."""
    if path in included:
        return
    included.add(path)
    source = _read(path)
    for _, relative in _IMPORT.findall(source):
        yield from _with_imports(_resolved(path, relative), included)
    yield path, source


def _module(path: str, source: str) -> str:
    """A block, so that the names which it does not export stay its own."""
    exported = ", ".join(name for _, name in _EXPORT.findall(source))
    code = _IMPORT.sub(lambda m: f'const {m[1]} = modules["{_resolved(path, m[2])}"];\n', source)
    code = _EXPORT.sub(r"\1", code)
    return f'{{\n{code}modules["{path}"] = {{ {exported} }};\n}}\n'


def _resolved(path: str, relative: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(path), relative))


def _read(path: str) -> str:
    return files(__package__).joinpath("web", *path.split("/")).read_text("utf-8")
