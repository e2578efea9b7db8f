"""Keeps one block of ours, between marker lines, in a file that belongs to the user."""

from typing import NamedTuple

from beadlog.eventstore.errors import Refusal


class Markers(NamedTuple):
    """How the two lines start. The original bd puts versions after that."""

    begin: str
    end: str
    closing: str

    def wrap(self, body: str) -> str:
        return f"{self.begin} {self.closing}\n{body}{self.end} {self.closing}\n"

    def split(self, text: str, path: str) -> tuple[str, str] | None:
        """What stands before and after the block, if there is one."""
        lines = text.splitlines(keepends=True)
        begins, ends = (
            [n for n, line in enumerate(lines) if line.lstrip().startswith(marker)]
            for marker in (self.begin, self.end)
        )
        if not begins and not ends:
            return None
        if len(begins) != 1 or len(ends) != 1 or ends < begins:
            raise Refusal(
                f"{path}:{max(begins + ends) + 1}: the BEADS INTEGRATION markers do not pair up",
                hint="leave one BEGIN line and one END line, or none",
            )
        return "".join(lines[: begins[0]]), "".join(lines[ends[0] + 1 :])


SHELL = Markers("# --- BEGIN BEADS INTEGRATION", "# --- END BEADS INTEGRATION", "---")
MARKDOWN = Markers("<!-- BEGIN BEADS INTEGRATION", "<!-- END BEADS INTEGRATION", "-->")
