"""What the merge rules decided in the tracker, and a person may want to look at."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from beadlog.eventstore.event import Redacted
from beadlog.projections.streams import TRACKER
from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.events import UID_BYTES
from beadlog.projections.tracker.fold.merge import DELETION, REDACTION
from beadlog.projections.tracker.fold.model import Bead, Conflict, Side
from beadlog.projections.tracker.queries.crossings import Crossing, crossings
from beadlog.projections.values import jsontext
from beadlog.projections.values.times import format_time

CLAIM, COLLISION, CYCLE, SETTING = "claim", "id", "cycle", "setting"
STATE = "state"
_KINDS = {"edge": "dependency"} | {kind: kind for kind in ("label", "metadata", "comment", STATE)}


class OpenConflict(NamedTuple):
    """A conflict as it is listed, with what it takes to settle it."""

    entry: dict[str, Any]
    subject: bytes
    slot: str = ""
    sides: tuple[Side, ...] = ()


def list_conflicts(board: Board, *, cycles: bool = True) -> list[dict[str, Any]]:
    """Each is `{id, kind, summary, sides, ...}`, the same on every clone with the same events.

    The cost follows the number of conflicts, except with `cycles`: to find those, and the other
    conflicts between different beads, it reads every bead.
    """
    return [finding.entry for finding in find_all(board, cycles=cycles)]


def find_all(board: Board, *, cycles: bool = True) -> list[OpenConflict]:
    found = list(_collisions(board))
    if cycles:
        beads = (bead for uid, _ in board.state.beads.scan() if (bead := board.get(uid)))
        found += [*_cycles(board), *between_beads(board, beads)]
    for subject, _ in board.state.conflicted.scan():
        found += of_subject(board, subject)
    return sorted(found, key=lambda finding: (finding.entry["id"], finding.entry["kind"]))


def of_subject(board: Board, subject: bytes) -> Iterator[OpenConflict]:
    """The conflicts between the events of one bead or setting."""
    if len(subject) != UID_BYTES:
        if (setting := board.state.settings.get(subject)) is not None:
            for conflict in setting.conflicts:
                present = jsontext.dump(setting.value)
                kept = next((s for s in conflict.sides if s.value == present), conflict.sides[-1])
                which = "later" if present == conflict.sides[-1].value else "earlier"
                summary = f"it was set on two clones; the {which} value stands"
                yield _finding(setting.key, SETTING, summary, subject, conflict, kept)
    elif (bead := board.get(subject)) is not None:
        yield from _rival_claims(board, bead)
        yield from (_slot(board, bead, conflict) for conflict in bead.conflicts)
    elif (gone := board.state.record(subject)) is not None:
        summary = "it was deleted while another clone worked on it; that work is in its history"
        for conflict in gone.conflicts:
            if conflict.slot == DELETION:
                yield _finding(gone.id, DELETION, summary, subject, conflict, conflict.sides[-1])
            elif conflict.slot == REDACTION:
                yield _past_redaction(gone, conflict)


def between_beads(
    board: Board, beads: Iterable[Bead], is_wanted: Callable[[Crossing], bool] | None = None
) -> Iterator[OpenConflict]:
    """Every side of these stands, and it is the sum that may be wrong."""
    for found in crossings(board, beads, is_wanted):
        headers = ((fact.hash, fact.header) for fact in found.facts)
        sides = tuple(Side(hash, h.actor, h.time, jsontext.dump(h.type)) for hash, h in headers)
        conflict, bead = Conflict(found.slot, sides), found.bead
        yield _finding(bead.id, found.kind, found.summary, bead.uid, conflict, None)


def _past_redaction(bead: Bead, conflict: Conflict) -> OpenConflict:
    edits = [side for side in conflict.sides if jsontext.load(side.value) != Redacted.TYPE]
    summary = (
        "text that was redacted was also edited on another clone, and the edit may repeat it; "
        f"if so, `bd redact` {', '.join(side.event.hex()[:12] for side in edits)}"
    )
    return _finding(bead.id, REDACTION, summary, bead.uid, conflict, None)


def _finding(
    id: str,
    kind: str,
    summary: str,
    subject: bytes,
    conflict: Conflict,
    kept: Side | None,
    **more: Any,
) -> OpenConflict:
    sides = [
        {
            "event": side.event.hex(),
            "actor": side.actor,
            "time": format_time(side.time),
            "value": jsontext.load(side.value),
            "kept": kept is None or side.value == kept.value,
        }
        for side in conflict.sides
    ]
    entry = {"id": id, "kind": kind, "stream": TRACKER, **more, "summary": summary, "sides": sides}
    return OpenConflict(entry, subject, conflict.slot, conflict.sides)


def _slot(board: Board, bead: Bead, conflict: Conflict) -> OpenConflict:
    if conflict.slot == REDACTION:
        return _past_redaction(bead, conflict)
    group, colon, name = conflict.slot.partition(":")
    kind, field = (_KINDS.get(group, "field"), name) if colon else ("field", group)
    if group == "edge":
        target, _, edge_type = name.partition(":")
        field = f"{edge_type} {_id_of(board, bead, target)}"
    elif group == "comment":
        field = next((c.id for c in bead.comments if c.key.hex() == name), name)
    # The later side wins, but a standing claim, a close and a comment's deletion outlast it.
    present = "null" if group == "comment" else ""
    if conflict.slot in ("status", "assignee"):
        present = jsontext.dump(getattr(bead, conflict.slot))
    kept = next((side for side in conflict.sides if side.value == present), conflict.sides[-1])
    summary = f"it was changed on two clones; {kept.actor}'s change stands"
    finding = _finding(bead.id, kind, summary, bead.uid, conflict, kept, field=field)
    if conflict.slot == "parent":  # The sides hold uids, since an id may change or be given twice.
        for side in finding.entry["sides"]:
            side["value"] = side["value"] and _id_of(board, bead, side["value"])
    return finding


def _id_of(board: Board, bead: Bead, target: str) -> str:
    """That of a bead's target. If this project lacks it, the id that the edge gave it."""
    uid = bytes.fromhex(target)
    if other := board.get(uid) or board.state.record(uid):
        return other.id
    facts = board.view.facts(board.view.history(TRACKER, bead.uid))
    edges = (getattr(fact.body, "edge", None) for fact in facts)
    return next((e.target_id for e in edges if e and e.target.hex() == target), target)


def _rival_claims(board: Board, bead: Bead) -> Iterator[OpenConflict]:
    holder = bead.claims[0].assignee if bead.claims else ""
    if losers := sorted({claim.assignee for claim in bead.claims} - {holder}):
        sides = tuple(
            Side(c.event, c.assignee, c.time, jsontext.dump(c.assignee)) for c in bead.claims
        )
        summary = f"{holder} holds it; {', '.join(losers)} claimed it too"
        more = {"holder": holder, "losers": losers}
        yield _finding(bead.id, CLAIM, summary, bead.uid, Conflict(CLAIM, sides), sides[0], **more)


def _collisions(board: Board) -> Iterator[OpenConflict]:
    for uid, alias in board.state.indexes.aliases.scan():
        if (bead := board.state.bead(uid)) is not None:
            summary = f"two issues were given the id {bead.id}; the later is now {alias}"
            entry = {"id": alias, "kind": COLLISION, "stream": TRACKER, "original_id": bead.id}
            yield OpenConflict(entry | {"title": bead.title, "summary": summary, "sides": []}, uid)


def _cycles(board: Board) -> Iterator[OpenConflict]:
    from beadlog.projections.tracker.queries.cycles import find_cycles

    for cycle in find_cycles(board, live_only=True):
        ids = [bead.id for bead in cycle]
        summary = f"these wait for each other: {' → '.join([*ids, ids[0]])}"
        entry = {"id": ids[0], "kind": CYCLE, "stream": TRACKER, "cycle": ids}
        yield OpenConflict(entry | {"summary": summary, "sides": []}, cycle[0].uid)
