"""Which bead an imported record is about. Clones that import the same record must agree."""

from collections import Counter
from collections.abc import Callable, Iterable
from itertools import count

from msgspec import Struct
from msgspec.structs import replace

from beadlog.eventstore.event import digest
from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.events import UID_BYTES
from beadlog.projections.tracker.fold.apply import UUID_CHARACTERS
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.tracker.rules import ids
from beadlog.projections.tracker.rules.import_records import Incoming
from beadlog.projections.values.times import whole_seconds


class Match(Struct, gc=False):
    record: Incoming
    uid: bytes
    id: str
    bead: Bead | None
    """As it was stored before the import, deleted or not."""


def hashed(*parts: object) -> bytes:
    """Part of the stored format: every release must derive the same from the same record."""
    return digest("\0".join(map(str, parts)).encode())[:UID_BYTES]


def match_all(board: Board, records: Iterable[Incoming]) -> list[Match]:
    """One match for each bead: of several records about it, the newest, and then the last."""
    by_id: dict[object, Incoming] = {}
    nameless: list[Incoming] = []
    for record in records:
        if not record.id:
            nameless.append(record)
            continue
        key: object = record.id
        if (rival := by_id.get(key)) is not None and _are_two_beads(rival, record):
            key = (record.id, record.uid)
        by_id[key] = _newest(by_id[key], record) if key in by_id else record
    indexes = board.state.indexes
    is_empty = not board.size() and not any(indexes.former_ids.keys())
    by_uid: dict[bytes, Match] = {}
    for record in by_id.values():
        uid = record.uid or hashed("import", record.id, record.created_at)
        bead = None if is_empty else _stored(board, record, uid)
        uid = bead.uid if bead else uid
        if uid not in by_uid or _is_as_new(record, by_uid[uid].record):
            by_uid[uid] = Match(record, uid, record.id, bead)
    for match in _name(board, nameless, set(by_id)) if nameless else ():
        by_uid.setdefault(match.uid, match)
    return list(by_uid.values())


def _are_two_beads(first: Incoming, second: Incoming) -> bool:
    have_own_uids = first.uid and second.uid and first.uid != second.uid
    return bool(have_own_uids) and first.created_at != second.created_at


def are_different_issues(record: Incoming, title: str, created_at: int | None) -> bool:
    """Whether a record shares nothing but its id with another, or with a bead."""
    is_dated = None not in (record.created_at, created_at)
    return is_dated and record.created_at != created_at and record.texts["title"] != title


def _newest(earlier: Incoming, later: Incoming) -> Incoming:
    """With the comments of both, as when both sides of a git conflict were kept."""
    winner, loser = (later, earlier) if _is_as_new(later, earlier) else (earlier, later)
    if not loser.comments or are_different_issues(winner, loser.texts["title"], loser.created_at):
        return winner
    said = {(each.author, each.created_at, each.text) for each in winner.comments}
    uuids = {each.id for each in winner.comments if len(each.id) == UUID_CHARACTERS}
    more = [c for c in loser.comments if (c.author, c.created_at, c.text) not in said]
    return replace(winner, comments=(*winner.comments, *(c for c in more if c.id not in uuids)))


def _is_as_new(record: Incoming, rival: Incoming) -> bool:
    return None in (record.updated_at, rival.updated_at) or (
        record.fields.updated_at >= rival.fields.updated_at
    )


def _stored(board: Board, record: Incoming, uid: bytes) -> Bead | None:
    if record.uid and (bead := board.state.record(uid)):
        return bead
    live = board.by_id(record.id)
    if live and whole_seconds(live.created_at) == record.created_at:
        return board.state.record(live.uid)
    for bead in board.formerly(record.id):
        if whole_seconds(bead.created_at) == record.created_at:
            return bead
    if record.uid:
        return None
    return board.state.record(uid) or (board.state.record(live.uid) if live else None)


def _name(board: Board, records: list[Incoming], taken: set[object]) -> list[Match]:
    """Records without an id are known by their content, so a second import finds them."""
    matches, seen, next_id = [], Counter[bytes](), _id_source(board)
    for record in records:
        texts = record.texts
        content = hashed(texts["title"], texts.get("description", ""), record.created_at)
        seed = uid = record.uid or hashed("import", content.hex(), seen[content])
        seen[content] += 1
        if bead := board.state.record(uid):
            matches.append(Match(record, uid, bead.id, bead))
            continue
        while (issue_id := next_id(seed)) in taken:
            seed = digest(seed)
        taken.add(issue_id)
        matches.append(Match(record, uid, issue_id, None))
    return matches


def _id_source(board: Board) -> Callable[[bytes], str]:
    prefix = board.prefix
    if board.setting("issue_id_mode") != "counter":
        return lambda seed: ids.top_level_id(board, prefix, seed)
    # The board does not know of the numbers that this import has handed out already.
    numbers = count(int(ids.top_level_id(board, prefix, b"").rpartition("-")[2]))
    return lambda seed: f"{prefix}-{next(numbers)}"
