"""Users' text as plain text inside the double quotes of DOT and Mermaid."""

from beadlog.cli.output import one_line, visible

_DOT_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"'})


def dot_name(text: str) -> str:
    return f'"{_plain(text).translate(_DOT_ESCAPES)}"'


def dot_label(*lines: str) -> str:
    """Graphviz reads HTML entities in a label, though not in a name."""
    escaped = (_plain(line).translate(_DOT_ESCAPES).replace("&", "&amp;") for line in lines)
    return '"' + "\\n".join(escaped) + '"'


def mermaid_label(*lines: str) -> str:
    escaped = ("".join(map(_mermaid_character, _plain(line))) for line in lines)
    return '"' + "<br>".join(escaped) + '"'


def _mermaid_character(character: str) -> str:
    return character if character.isalnum() or character in " -.," else f"#{ord(character)};"


def _plain(text: str) -> str:
    return visible(one_line(text))
