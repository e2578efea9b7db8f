"""How commands on issues report what they did or were refused."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

from beadlog.projections.tracker.vocabulary import EDGE_TYPES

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
    touch: bool = False,
) -> None:
    done, refused = app.tracker.each(ids, call)
    if done and touch:
        app.touch(done[0]["id"])
    if done:
        app.output.result(done, *(() if app.output.is_json else map(line, done)))
    app.output.refusals(verb, len(ids), refused)


def warn_of_unknown_types(app: App, edge_types: Iterable[str]) -> None:
    """Any type is stored, but `blocked-by` or `parent_child` was surely meant to have an effect."""
    for name in sorted(set(edge_types).difference(EDGE_TYPES)):
        app.output.warn(
            f"{name!r} is not a built-in dependency type, so it blocks nothing and makes no child; "
            "those types are blocks and parent-child"
        )


def warn_of_spaces(app: App, labels: Sequence[str]) -> None:
    for label in labels:
        if " " in label.strip():
            app.output.warn(f"the label {label!r} has a space in it; commas separate labels")
