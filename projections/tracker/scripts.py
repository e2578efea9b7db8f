"""The small language of `bd batch`: one operation a line, and all of them one transaction."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from beadlog.eventstore.errors import Refusal
from beadlog.projections.tracker.operations import checks
from beadlog.projections.tracker.rules.guards import EVERY_GUARD
from beadlog.projections.tracker.service import Tracker
from beadlog.projections.tracker.session import Session
from beadlog.projections.tracker.vocabulary import checked_priority
from beadlog.projections.values.dropped import Dropped

FORMS = (
    "close ID [REASON]",
    "update ID KEY=VALUE...",
    "create TYPE PRIORITY TITLE",
    "dep add A B [TYPE]",
    "dep remove A B",
)
_UPDATE_KEYS = ("status", "priority", "title", "assignee", "force")
_QUOTED = r'"((?:[^"\\]|\\.)*+)"'
_WORD = re.compile(rf'(?:[^\s"]++|{_QUOTED})++|"')


class Operation(NamedTuple):
    line: int
    name: str
    run: Callable[[Tracker], str]
    """Gives what it was done to."""


def run_script(tracker: Tracker, script: str, *, dry_run: bool = False) -> list[dict[str, Any]]:
    """Run every line or none. Gives `{line, op, target}` for each; a dry run stores nothing."""
    operations, warnings = [], list[str]()
    for number, line in enumerate(re.split(r"\r\n?|\n", script), 1):
        if line.strip()[:1] not in ("", "#"):
            dropped = Dropped(f"line {number}")
            try:
                operations.append(Operation(number, *_parse(_words(line), dropped)))
            except Refusal as refusal:
                raise _at_line(number, refusal) from None
            warnings += dropped

    def run() -> list[dict[str, Any]]:
        tracker.write(lambda session: session.warnings.extend(warnings))
        results = []
        for line, name, operation in operations:
            try:
                target, changed = tracker.outcome(partial(operation, tracker))
            except Refusal as refusal:
                raise _at_line(line, refusal) from None
            result: dict[str, Any] = {"line": line, "op": name, "target": target}
            results.append(result if changed else result | {"changed": False})
        return results

    if not operations:
        return []
    return tracker.rehearse(run) if dry_run else tracker.batch(run)


def _at_line(number: int, refusal: Refusal) -> Refusal:
    hint = f"nothing was changed; {refusal.hint}"
    return Refusal(f"line {number}: {refusal.message}", hint=hint, code="batch_error")


def _words(line: str) -> list[str]:
    words = [match[0] for match in _WORD.finditer(line)]
    if '"' in words:
        raise Refusal("a double quote is not closed", hint='close it, or write \\" inside quotes')
    return [re.sub(_QUOTED, lambda m: re.sub(r'\\(["\\])', r"\1", m[1]), word) for word in words]


def _parse(words: list[str], dropped: Dropped) -> tuple[str, Callable[[Tracker], str]]:
    match words:
        case ["close", id, *reason]:
            return "close", lambda t: t.write(lambda s: _close(s, id, " ".join(reason)))
        case ["update", id, *pairs] if pairs:
            changes = _changes(pairs, dropped)
            return "update", lambda t: t.update(id, **changes)["id"]
        case ["create", issue_type, priority, *title] if title:
            fields: Any = {"issue_type": issue_type, "priority": checked_priority(priority)}
            return "create", lambda t: t.create(" ".join(title), validation="warn", **fields)["id"]
        case ["dep", "add", id, target, *kind] if len(kind) < 2:
            arrow = "{issue_id}->{depends_on_id}"
            return "dep.add", lambda t: arrow.format(**t.link(id, target, *kind))
        case ["dep", "remove" | "rm", id, target]:
            return "dep.remove", lambda t: "->".join(t.unlink(id, target))
    raise Refusal(
        f"unsupported batch command {' '.join(words)[:80]!r}", hint=f"use: {'; '.join(FORMS)}"
    )


def _close(session: Session, id: str, reason: str) -> str:
    bead = session.board.find(id)
    if other := session.board.by_id(reason.partition(" ")[0]):
        session.warnings.append(
            f"{other.id} was taken as the reason for closing {bead.id}; a line closes one issue"
        )
    checks.close(session, bead, reason or "Closed", advisory=EVERY_GUARD)
    return bead.id


def _changes(pairs: list[str], dropped: Dropped) -> dict[str, Any]:
    changes: list[tuple[str, Any]] = []
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if key not in _UPDATE_KEYS or not equals:
            hint = f"give KEY=VALUE for any of: {', '.join(_UPDATE_KEYS)}"
            raise Refusal(f"update: unsupported key {pair[:80]!r}", hint=hint)
        if key == "force" and value.lower() not in ("true", "false", "1", "0"):
            raise Refusal(f"update: invalid force={value[:40]}", hint="use true or false")
        changes.append((key, value.lower() in ("true", "1") if key == "force" else value))
    return dropped.last_of(changes)
