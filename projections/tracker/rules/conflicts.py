"""Settling a conflict: keeping what the merge chose, or saying another side's change again."""

from beadlog.eventstore.errors import Refusal
from beadlog.eventstore.event import Body, Change
from beadlog.eventstore.projection import Fact
from beadlog.projections.streams import TRACKER
from beadlog.projections.tracker import events
from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.fold import twins
from beadlog.projections.tracker.fold.merge import DELETION
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.tracker.queries.conflicts import COLLISION, CYCLE, STATE, OpenConflict
from beadlog.projections.tracker.rules import deletion, editing, links
from beadlog.projections.tracker.vocabulary import CLOSED
from beadlog.projections.values import jsontext

OURS, THEIRS = "ours", "theirs"


def resolve(
    board: Board, actor: str, finding: OpenConflict, take: str | None = None
) -> list[Change]:
    """`take` is `ours`, `theirs` or the start of a side's hash; without it the outcome stays."""
    entry, subject = finding.entry, finding.subject
    if entry["kind"] == CYCLE:
        first, second = (entry["cycle"] * 2)[:2]
        raise Refusal(
            f"{first} is on a cycle, which has no side to take",
            hint=f"remove one of its edges, such as with `bd dep remove {first} {second}`",
        )
    if entry["kind"] == COLLISION:
        bead = board[subject]
        return [Change(bead.stream, subject, events.Renamed(bead.id))]
    if take and all(side["kept"] for side in entry["sides"]) and len(entry["sides"]) > 1:
        raise Refusal(
            f"every side of the {entry['kind']} conflict on {entry['id']} stands",
            hint="mend it as its summary says, or resolve it with no side",
        )
    settled = Change(TRACKER, subject, events.ConflictsSettled((finding.slot,)))
    if entry["kind"] == STATE:
        value = (_chosen(board, finding, take) if take else entry["sides"][-1])["value"]
        if take or f"{entry['field']}:{value}" in board[subject].labels:
            return editing.set_state(board[subject], entry["field"], str(value))
    if take is None or (side := _chosen(board, finding, take))["kept"]:
        return [settled]
    if finding.slot == DELETION:
        raise Refusal(
            f"{entry['id']} stays deleted",
            hint="`bd log` has the work, to put in a new issue; resolve this with no side",
        )
    facts = board.view.facts(board.view.history(TRACKER, subject))
    fact = next(fact for fact in facts if fact.hash.hex() == side["event"])
    if fact.text is None:
        raise Refusal(f"that side of {entry['id']} was redacted", hint="set the value again")
    if type(fact.body) is events.SettingChanged:
        return [Change(TRACKER, subject, events.SettingChanged(), fact.text), settled]
    if type(fact.body) is events.Created:
        fact = twins.as_edit(fact, finding.slot)
    return [*_said_again(board, actor, board[subject], finding.slot, fact), settled]


def _chosen(board: Board, finding: OpenConflict, take: str) -> dict[str, object]:
    sides: list[dict[str, object]] = [
        listed
        for side, listed in zip(finding.sides, finding.entry["sides"], strict=True)
        if take == (OURS if board.view.is_own(TRACKER, side.event) else THEIRS)
        or side.event.hex().startswith(take)
    ]
    is_unclear = finding.slot != DELETION and len({repr(side["value"]) for side in sides}) > 1
    if is_unclear or not sides:
        raise Refusal(
            f"{'several sides' if sides else 'no side'} of the conflict on "
            f"{finding.entry['id']} can be meant by {take!r}",
            hint="`bd conflicts show` gives each side's hash, for --take",
        )
    return sides[-1]


def _said_again(board: Board, actor: str, bead: Bead, slot: str, fact: Fact) -> list[Change]:
    """The part of an event that wrote the slot, as a new change."""
    body, text, name = fact.body, fact.text or {}, slot.partition(":")[2]

    def again(body: Body, *keys: str) -> Change:
        return Change(TRACKER, bead.uid, body, {key: text[key] for key in keys if key in text})

    edge = getattr(body, "edge", None)
    if edge and (other := board.state.record(edge.target)) and other.is_deleted:
        raise Refusal(f"{other.id} was deleted", hint="resolve this with no side")
    match body:
        case events.Updated() if slot.startswith("metadata:"):
            value = jsontext.members(text.get("metadata", "")).get(name)
            return editing.set_metadata(
                bead, {name: value} if value else {}, () if value else [name]
            )
        case events.Updated():
            only = {slot: getattr(body.values, slot)} if slot in events.FIELD_NAMES else {}
            return [again(events.Updated((slot,), events.Fields(**only)), slot)]
        case events.Labelled():
            added = () if name in body.removed else (name,)
            return [again(events.Labelled(added, () if added else (name,)))]
        case events.MetadataChanged():
            kept = () if name in body.unset else (name,)
            return [again(events.MetadataChanged(kept, () if kept else (name,)), *kept)]
        case events.Claimed() | events.Released() if bead.status == CLOSED and slot != "status":
            holder = events.Fields(assignee=getattr(body, "assignee", ""))
            return [again(events.Updated(("assignee",), holder))]
        case events.Claimed() | events.Released():
            fresh = events.Claimed(body.assignee) if type(body) is events.Claimed else body
            if bead.status == CLOSED:
                return [again(events.Reopened()), again(fresh)]
            return [again(fresh)]
        case events.Linked() if target := board.get(body.edge.target):
            edge = body.edge
            return links.link(
                board, actor, bead, target, edge.type, metadata=edge.metadata, one_per_pair=False
            )
        case events.Reparented():
            parent = board[body.edge.target] if body.edge else None
            return links.reparent(board, actor, bead, parent)
        case events.Renamed() if board.by_id(body.id):
            raise Refusal(f"issue {body.id} already exists", hint="rename one of them first")
        case events.Renamed():
            return [*deletion.keep_rivals_apart(board, [bead]), again(body)]
        case events.CommentEdited() if any(
            c.key == body.key and c.is_deleted for c in bead.comments
        ):
            raise Refusal(f"that comment on {bead.id} stays deleted", hint="add a new comment")
    return [again(body, *text)]
