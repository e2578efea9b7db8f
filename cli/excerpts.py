"""Long text on one line."""

from beadlog.cli.output import one_line


def shortened(text: str, limit: int = 120) -> str:
    line = one_line(text)
    return line if len(line) <= limit else line[: limit - 1] + "…"
