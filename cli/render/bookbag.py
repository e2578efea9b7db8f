"""The bookbag's records as text."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from beadlog.cli.output import one_line
from beadlog.cli.render.history import proof_note
from beadlog.projections.bookbag.events import JUDGES
from beadlog.projections.bookbag.names import key_of
from beadlog.projections.bookbag.records import Record, findings_in
from beadlog.projections.values import jsontext

if TYPE_CHECKING:
    from beadlog.projections.bookbag.acceptance import Acceptance

_MARKS = {"accepted": "✓", "rejected": "✗", "pending": "○"}


def name(record: Record) -> str:
    return one_line(str(key_of(str(record.get("bead", "")), str(record.get("repo") or ""))))


def row(record: Record, judges: tuple[str, ...] = JUDGES) -> str:
    words = "  ".join(_word(record, judge) for judge in judges)
    outcome = record["outcome"]
    return f"{_MARKS[outcome]} {name(record)}  {outcome}  {words}  {record['submission'][:12]}"


def as_file(record: Record) -> str:
    from msgspec import json

    return json.format(jsontext.dump(record), indent=2)


def acceptance(result: Acceptance) -> Iterator[str]:
    if result["accepted"]:
        how = " by override" if result["is_override"] else ""
        commit = f", commit {result['commit'][:12]}" if result["commit"] else ""
        yield one_line(
            f"✓ {name(dict(result))} is accepted{how} ({result['submission'][:12]}{commit})"
        )
        if not result["has_roster"]:
            yield "Note: there is no roster, so no name was checked"
    yield from (f"Note: {one_line(note)}" for note in result["notes"])


def rounds(history: list[Record], *, has_roster: bool) -> Iterator[str]:
    for round in history:
        standing = "current" if round["is_current"] else "superseded"
        yield f"Round {round['round']} ({standing}): {round['outcome']}"
        for event in round["events"]:
            flags = {"imported": event["is_imported"], "no longer counts": not event["stands"]}
            notes = "".join(f" ({note})" for note, is_on in flags.items() if is_on)
            who = event["actor"] + proof_note(event, has_roster=has_roster)
            line = f"{event['hash'][:12]} {event['time']} {who}: {_gist(round, event)}"
            yield "  " + one_line(line) + notes
            yield from (f"      {_finding(each)}" for each in findings_in(event, "findings"))


def _word(record: Record, judge: str) -> str:
    word, score = record.get(f"{judge}_verdict"), record.get(f"{judge}_score")
    return one_line(f"{judge} {word or '-'}{_score(score) if word else ''}")


def _score(score: Any) -> str:
    return "" if score is None else f" {jsontext.dump(score).removesuffix('.0')}"


def _gist(round: Record, event: Record) -> str:
    if event["type"] == "submitted":
        output = one_line(str(round.get("output", ""))[:200])
        return f'submitted "{output[:60]}{"…" if len(output) > 60 else ""}"'
    if event["type"] == "judged":
        return f"{event['judge']} {event.get('verdict') or 'withdrawn'}{_score(event.get('score'))}"
    if event["type"] == "annotated":
        return f"set {', '.join(event['fields']) or '[redacted]'}"
    how = " by override" if event.get("decision_override") else ""
    why = f": {event['decision_reason']}" if event.get("decision_reason") else ""
    return f"{'accepted' if event['accepted'] else 'rejected'}{how}{why}"


def _finding(finding: Any) -> str:
    if not isinstance(finding, dict):
        return one_line(str(finding))
    return one_line(f"{finding.get('severity', '')}: {finding.get('description', '')}")
