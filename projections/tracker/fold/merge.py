"""Folds a subject whose events were concurrent, and finds what a person may want to look at.

A slot is the smallest thing that two clones can disagree on: a field, a label, an edge, a key.
"""

from collections.abc import Iterable, Sequence
from typing import Any, assert_never

from msgspec import Raw

from beadlog.eventstore.event import Lost, Redacted
from beadlog.eventstore.projection import Fact, Saw
from beadlog.projections.tracker import events
from beadlog.projections.tracker.events import FIELD_NAMES, TEXTS
from beadlog.projections.tracker.fold import apply, mentions, twins
from beadlog.projections.tracker.fold.draft import Draft
from beadlog.projections.tracker.fold.merge_notes import Notes, sets_notes
from beadlog.projections.tracker.fold.merge_reading import Reading
from beadlog.projections.tracker.fold.model import Bead, Conflict, Side
from beadlog.projections.tracker.vocabulary import CLOSED, IN_PROGRESS, OPEN
from beadlog.projections.values import jsontext

DELETION, REDACTION = "deleted", "redacted"
_SETTLED = object()
_UNLISTED = frozenset({"updated_at", "started_at", "closed_at"})


def merge_bead(uid: bytes, facts: Sequence[Fact], saw: Saw, *, is_local: bool) -> Bead:
    """`facts` are in fold order."""
    snapshots = [fact for fact in facts if apply.is_snapshot(fact)]
    bead, newest = from_snapshots(uid, snapshots, is_local=is_local)
    reading = Reading(newest, saw)
    read = dict(each for fact in facts for each in reading.add(fact))
    places, knew = sorted(read), reading.records.knew
    facts = [read[place] for place in places]
    notes, draft = Notes(newest, reading.records), Draft(bead)
    last_to_set_notes = next(filter(sets_notes, reversed(facts)), None)
    for place, fact in zip(places, map(mentions.Rewrites(saw).chained, facts), strict=True):
        if type(fact.body) is events.Noted and not notes.is_shown(notes.add(place, fact)):
            bead.updated_at = max(bead.updated_at, fact.header.time)
            continue
        apply.apply(bead, fact, knew, draft)
        if sets_notes(fact):
            notes.set(place, fact)
            if last_to_set_notes and fact.hash == last_to_set_notes.hash:
                apply.append_notes(bead, [line.text for line in notes.shown()])
    draft.finish()
    bead.conflicts = find_conflicts([*twins.as_rival_edits(snapshots, newest), *facts], knew)
    bead.conflicts += _work_lost_to_deletion(facts, saw) + _edits_past_redactions(facts, saw)
    return bead


def from_snapshots(
    uid: bytes, snapshots: Sequence[Fact], *, is_local: bool
) -> tuple[Bead, Fact | None]:
    """The bead before any edit, and the snapshot that gave its fields."""
    if not snapshots:
        return Bead(uid=uid, is_local=is_local), None
    # Among equals the original counts, and then the first import, whose clone keeps `home`.
    newest = max(snapshots, key=lambda f: (f.body.fields.updated_at, not f.body.is_imported))
    bead = apply.born(uid, newest, is_local=is_local)
    for other in snapshots:
        bead.labels = tuple(sorted({*bead.labels, *other.body.labels}))
        known = {(edge.target, edge.type) for edge in bead.edges}
        bead.edges += tuple(e for e in other.body.edges if (e.target, e.type) not in known)
    return bead, newest


def writes(fact: Fact) -> dict[str, Any]:
    """The slots that an event sets, with their values."""
    body = fact.body
    match body:
        case events.Updated():
            names = (n for n in body.names if n in FIELD_NAMES or n in TEXTS)
            return {n: apply.updated_value(fact, n) for n in names if n not in _UNLISTED}
        case events.Claimed():
            return {"status": IN_PROGRESS, "assignee": body.assignee}
        case events.Released():
            return {"status": OPEN, "assignee": ""}
        case events.Closed():
            return {"status": CLOSED, "close_reason": apply.text_of(fact, "reason")}
        case events.Reopened():
            return {"status": OPEN, "close_reason": _SETTLED}
        case events.Renamed():
            return {} if body.is_automatic else {"id": body.id}
        case events.Labelled() if body.dimension and body.added:
            state = {apply.state_slot(body.dimension): body.added[0].partition(":")[2]}
            return state | {apply.label_slot(body.added[0]): True}
        case events.Labelled():
            added = dict.fromkeys(map(apply.label_slot, body.added), True)
            return added | dict.fromkeys(map(apply.label_slot, body.removed), False)
        case events.MetadataChanged():
            texts = fact.text or {}
            values = {f"metadata:{key}": Raw(texts.get(key) or "null") for key in body.set}
            return values | {f"metadata:{key}": Raw("null") for key in body.unset}
        case events.Linked():
            return {apply.edge_slot(body.edge.target, body.edge.type): True}
        case events.Unlinked():
            return {apply.edge_slot(body.target, body.type): False}
        case events.Reparented():
            return {"parent": body.edge.target.hex() if body.edge else ""}
        case events.CommentEdited():
            return {f"comment:{body.key.hex()}": apply.text_of(fact, "text")}
        case events.CommentDeleted():
            return {f"comment:{body.key.hex()}": None}
        case events.SettingChanged():
            is_guess = body.is_default and not body.is_asked_for
            return {} if is_guess else {"value": (fact.text or {}).get("value")}
        case events.ConflictsSettled():
            return dict.fromkeys(body.slots, _SETTLED)
        case events.Created() | events.Deleted() | events.Noted() | events.Commented():
            return {}
        case events.ClaimRenewed() | events.LeaseRenewed() | Redacted() | Lost():
            return {}
    assert_never(body)


def without_settled(conflicts: tuple[Conflict, ...], fact: Fact) -> tuple[Conflict, ...]:
    """What is left after an event that saw every side."""
    written = writes(fact)
    written |= _replaced_keys(written, (conflict.slot for conflict in conflicts))
    return tuple(conflict for conflict in conflicts if conflict.slot not in written)


def _replaced_keys(written: dict[str, Any], slots: Iterable[str]) -> dict[str, Raw]:
    """An import sets the metadata as a whole. This is what it makes of the keys among `slots`."""
    if written.get("metadata", _SETTLED) is _SETTLED:
        return {}
    values = jsontext.members(written["metadata"])
    keys = (slot.removeprefix("metadata:") for slot in slots if slot.startswith("metadata:"))
    return {f"metadata:{key}": Raw(values.get(key, "null")) for key in keys}


def find_conflicts(facts: Sequence[Fact], saw: Saw) -> tuple[Conflict, ...]:
    newest: dict[str, list[tuple[Fact, Any]]] = {}
    for fact in facts:
        written = writes(fact)
        for slot, value in _replaced_keys(written, newest).items():
            unseen = [pair for pair in newest[slot] if not saw(fact.hash, pair[0].hash)]
            newest[slot] = [*unseen, (fact, value)] if unseen else []
        for slot, value in written.items():
            unseen = [pair for pair in newest.get(slot, ()) if not saw(fact.hash, pair[0].hash)]
            if value is not _SETTLED:
                unseen.append((fact, value))
            elif standing := [pair for pair in newest.get(slot, ()) if pair not in unseen][-1:]:
                unseen = [p for p in newest[slot] if p in unseen or p in standing]
            newest[slot] = unseen
    conflicts = []
    for slot, rivals in sorted(newest.items()):
        # Rival claims are listed from `Bead.claims`, for as long as they both stand.
        if len(rivals) > 1 and not all(type(fact.body) is events.Claimed for fact, _ in rivals):
            sides = tuple(_side(fact, value) for fact, value in rivals)
            if len({side.value for side in sides}) > 1:
                conflicts.append(Conflict(slot, sides))
    return tuple(conflicts)


def _work_lost_to_deletion(facts: Sequence[Fact], saw: Saw) -> tuple[Conflict, ...]:
    deletions = [fact for fact in facts if type(fact.body) is events.Deleted]
    if not deletions:
        return ()
    settlements = [fact for fact in facts if DELETION in writes(fact)]
    lost = [
        fact
        for fact in facts
        if type(fact.body)
        not in (events.Created, events.Deleted, events.ConflictsSettled, Redacted)
        and not (mentions.is_rewrite(fact) or getattr(fact.body, "is_automatic", False))
        and not (type(fact.body) is events.Commented and fact.body.fingerprint)
        and not any(saw(d.hash, fact.hash) or saw(fact.hash, d.hash) for d in deletions)
        and not any(saw(settlement.hash, fact.hash) for settlement in settlements)
    ]
    sides = tuple(_side(fact, fact.header.type) for fact in (*lost, deletions[0]))
    return (Conflict(DELETION, sides),) if lost else ()


def _edits_past_redactions(facts: Sequence[Fact], saw: Saw) -> tuple[Conflict, ...]:
    """Text that its redactor did not know of, and that may repeat what was erased."""
    by_hash = {fact.hash: fact for fact in facts}
    settlements = [fact for fact in facts if REDACTION in writes(fact)]
    sides: dict[bytes, Fact] = {}
    for redaction in (fact for fact in facts if type(fact.body) is Redacted):
        if (erased := by_hash.get(redaction.body.event)) is None:
            continue
        for fact in facts:
            if (
                fact.text
                and not (saw(fact.hash, redaction.hash) or saw(redaction.hash, fact.hash))
                and _may_repeat(fact, erased, saw)
                and not any(
                    saw(each.hash, fact.hash) and saw(each.hash, redaction.hash)
                    for each in settlements
                )
            ):
                sides |= {fact.hash: fact, redaction.hash: redaction}
    listed = tuple(_side(fact, fact.header.type) for fact in sides.values())
    return (Conflict(REDACTION, listed),) if listed else ()


def _may_repeat(fact: Fact, erased: Fact, saw: Saw) -> bool:
    """It was written over the old text, or another clone imported or promoted the same."""
    is_edit = saw(fact.hash, erased.hash) and not _texts_held(erased).isdisjoint(writes(fact))
    return is_edit or twins.is_copy(fact, erased)


def _texts_held(fact: Fact) -> set[str]:
    """The slots to which an event's text went."""
    match body := fact.body:
        case events.Created():
            return set(TEXTS)
        case events.Noted():
            return {"notes"}
        case events.Commented():
            return {f"comment:{apply.comment_key(body).hex()}"}
    return {s for s in writes(fact) if s in TEXTS or s.startswith(("comment:", "metadata:"))}


def _side(fact: Fact, value: Any) -> Side:
    return Side(fact.hash, fact.header.actor, fact.header.time, jsontext.dump(value))
