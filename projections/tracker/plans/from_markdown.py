"""Reads `create -f`: an issue for each `## Title`, with its fields under `###` headings."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from beadlog.eventstore.errors import Refusal
from beadlog.projections.tracker.plans.plan import Link, Node, Plan, located, numbered_lines
from beadlog.projections.tracker.vocabulary import BLOCKS, EDGE_TYPES, EXTERNAL, checked_priority
from beadlog.projections.values.dropped import Dropped

_FIELDS = {
    **{name: name for name in ("description", "design", "notes", "priority", "assignee", "labels")},
    "type": "issue_type",
    "acceptance criteria": "acceptance_criteria",
    "acceptance": "acceptance_criteria",
    "dependencies": "dependencies",
    "deps": "dependencies",
}
_HEADING = re.compile(r" {0,3}(#{2,3})\s+(\S.*)")
_FENCE = re.compile(r" {0,3}(`{3,}(?=[^`]*$)|~{3,})(.*)")
_RULE = re.compile(r"\s*(-{3,}|\*{3,}|_{3,})?\s*")
_ABOVE_ALL = "lines above the first `## Title`, which belong to no issue,"


class _Section(NamedTuple):
    field: str
    """`title` starts an issue, and the lines below it are its description."""
    heading: str
    place: str
    lines: list[str]


def read_markdown(text: str, name: str) -> Plan:
    nodes: list[Node] = []
    links: list[Link] = []
    dropped = Dropped()
    for section in _sections(text, name, dropped):
        if section.field == "title":
            nodes.append(Node(f"#{len(nodes) + 1}", {"title": section.heading}, section.place))
        with located(section.place):
            if not nodes:
                raise Refusal(f"### {section.heading} is under no issue", hint="add a `## Title`")
            if section.field == "dependencies":
                links += (_link(nodes[-1], each, section.place) for each in _items(_body(section)))
            elif body := _body(section):
                _fill(nodes[-1].fields, section.field, body)
    if not nodes:
        raise Refusal(f"no issues found in {name}", hint="start each issue with a `## Title` line")
    return Plan(nodes, links, [*dropped])


def _sections(text: str, name: str, dropped: Dropped) -> Iterator[_Section]:
    section, fence, fence_place, is_titled = None, "", "", False
    for place, line in numbered_lines(text, name):
        if marks := _FENCE.fullmatch(line):
            if not fence:
                fence, fence_place = marks[1], place
            elif marks[1].startswith(fence) and not marks[2].strip():
                fence = ""
        if not fence and (heading := _HEADING.fullmatch(line)):
            words = re.sub(r"\s#+$", "", heading[2].rstrip()).rstrip()
            label = " ".join(words.lower().strip(":* ").split())
            field = "title" if heading[1] == "##" else _FIELDS.get(label)
            if field is not None or section is not None:
                if section is not None:
                    yield section
                # Any other heading, such as Steps to Reproduce, is part of the description.
                section = _Section(field or "description", words, place, [] if field else [line])
            else:
                dropped.left_out(_ABOVE_ALL, place)
        elif section is not None:
            section.lines.append(line)
        elif line.startswith("# ") and not is_titled:
            is_titled = True  # The file's own title.
        elif not _RULE.fullmatch(line):
            dropped.left_out(_ABOVE_ALL, place)
    if fence:
        raise Refusal(f"{fence_place}: this code block never ends", hint=f"close it with {fence}")
    if section is not None:
        yield section


def _body(section: _Section) -> str:
    """Without the blank lines and rules that set it apart from the next."""
    lines = list(section.lines)
    while lines and _RULE.fullmatch(lines[-1]):
        lines.pop()
    return "\n".join(lines).strip()


def _fill(fields: dict[str, Any], field: str, body: str) -> None:
    if field == "labels":
        fields["labels"] = [*fields.get("labels", ()), *_items(body)]
    elif field not in ("priority", "issue_type", "assignee"):
        field = "description" if field == "title" else field
        fields[field] = f"{fields[field]}\n\n{body}" if field in fields else body
    elif field in fields or "\n" in body:
        raise Refusal(f"more than one {field} is given", hint="keep one, alone under its heading")
    else:
        fields[field] = checked_priority(body) if field == "priority" else body


def _items(body: str) -> list[str]:
    """Separated by commas or spaces, or a bulleted list."""
    words = re.sub(r":\s+", ":", body).replace(",", " ").split()
    return [word.strip("`") for word in words if word not in ("-", "*", "+")]


def _link(node: Node, spelling: str, place: str) -> Link:
    """Unlike `--deps`, `blocks:ID` is not reversed here: bd reads these files so."""
    kind, colon, target = spelling.partition(":")
    if not colon or spelling.startswith(EXTERNAL):
        return Link(node.key, spelling, BLOCKS, place)
    kind = BLOCKS if kind in ("depends-on", "blocked-by") else kind
    if kind not in EDGE_TYPES:
        raise Refusal(f"unknown dependency type {kind[:40]!r}", hint="use ID or TYPE:ID")
    return Link(node.key, target, kind, place)
