"""How commands on issues report what they did or were refused."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from beadlog.cli.output import told

if TYPE_CHECKING:
    from beadlog.cli.app import App
    from beadlog.projections.tracker.shapes import Issue


def apply_to_each(
    app: App,
    verb: str,
    ids: Sequence[str],
    call: Callable[[str], Issue],
    line: Callable[[Issue], str],
    *,
    state: str = "is so already",
    touch: bool = False,
) -> None:
    done, refused = app.tracker.each(ids, lambda id: app.tracker.outcome(lambda: call(id)))
    if done and touch:
        app.touch(done[0].value["id"])
    if done:
        app.output.changes(
            [told(changed, issue, line(issue), f"{issue['id']} {state}") for issue, changed in done]
        )
    app.output.refusals(verb, len(ids), refused)


def split_labels(given: str) -> list[str]:
    """The labels in an argument. With none, the operation gets what it will refuse."""
    return list(dict.fromkeys(filter(None, map(str.strip, given.split(","))))) or [""]


def refuse_word_for_id(app: App, issue_id: str, text: Sequence[str]) -> None:
    """As in `bd comment add ID Hello`, where `add` stands in the place of the id."""
    if text and issue_id.isalpha():
        app.tracker.read(lambda board: board.refuse_stray_words([issue_id], text[0]))
