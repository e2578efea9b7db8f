"""Edits one key of a YAML config file, and leaves the user's comments and layout as they are."""

import re
from collections.abc import Iterator, Mapping

import yaml
from msgspec import json

from beadlog.eventstore.errors import Refusal
from beadlog.projections.project.config import parse
from beadlog.projections.project.textfiles import read_if_present, rewrite_text

_PLAIN = re.compile(r"[\w./][\w./@+,-]*(:[\w./@+,-]+)*")


def set_key(path: str, key: str, value: str | None) -> None:
    """Set a key wherever the file spells it, flat or nested, or else at its end. None unsets."""
    set_keys(path, {key: value})


def set_keys(path: str, changes: Mapping[str, str | None]) -> None:
    """Make all the changes, or none."""
    before = read_if_present(path)
    if (after := edited(path, before, changes)) != before:
        rewrite_text(path, after)


def edited(path: str, text: str, changes: Mapping[str, str | None]) -> str:
    for key, value in changes.items():
        wanted = parse(path, text.encode()) | {key: value or ""}
        text = _with_key(text, key, value or None)
        # Anchors, flow style and the like can make a local edit mean something else.
        if not _reads_as(path, text, {k: v for k, v in wanted.items() if v}):
            raise Refusal(f"cannot change {key} in {path} safely", hint="edit the file by hand")
    return text


def _reads_as(path: str, text: str, values: dict[str, str]) -> bool:
    try:
        return parse(path, text.encode()) == values
    except Refusal:
        return False


def _with_key(text: str, key: str, value: str | None) -> str:
    entries = list(_entries(yaml.compose(text, yaml.BaseLoader), key))
    if not entries and value is not None:
        ending = "\n" if text[-1:] not in "\n" else ""
        return f"{text}{ending}{_scalar(key)}: {_scalar(value)}\n"
    for parent, name, old in reversed(entries):
        start, end = old.start_mark.index, _end(text, old)
        if value is None and not parent.flow_style:
            start = text.rfind("\n", 0, name.start_mark.index) + 1
            text = text[:start] + text[end:].partition("\n")[2]
            continue
        new = _scalar(value or "")
        if start == end or old.start_mark.line != name.start_mark.line:
            start, new = name.end_mark.index, ": " + new
        text = text[:start] + new + text[end:]
    return text


def _entries(
    node: yaml.Node | None, key: str
) -> Iterator[tuple[yaml.MappingNode, yaml.Node, yaml.Node]]:
    if not isinstance(node, yaml.MappingNode):
        return
    for name, value in node.value:
        if name.value == key and not isinstance(value, yaml.MappingNode):
            yield node, name, value
        elif key.startswith(f"{name.value}."):
            yield from _entries(value, key[len(name.value) + 1 :])


def _end(text: str, node: yaml.Node) -> int:
    # A block's own end mark lies past the comments and blank lines that follow it.
    if isinstance(node, yaml.SequenceNode) and not node.flow_style:
        return _end(text, node.value[-1])
    start: int = node.start_mark.index
    return start + len(text[start : node.end_mark.index].rstrip())


def _scalar(text: str) -> str:
    if _PLAIN.fullmatch(text):
        return text
    if text.isprintable():
        return json.encode(text).decode()
    return yaml.dump(text, default_style='"', width=2**31).rstrip("\n")
