"""Which bead an imported record is about. Clones that import the same record must agree."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce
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
    """The few facts that are kept in memory for each record of a file."""

    id: str
    uid: bytes
    is_local: bool
    """Of the bead if it is stored, and else of the record."""
    place: int = 0
    """Where the record is among all."""
    created_at: int | None = None
    updated_at: int | None = None
    repeats: list[int] | None = None
    """The places of all records with this id, if there are several."""
    is_stored: bool = False
    """Whether the bead was there before the import, deleted or not."""

    def record(self, records: Sequence[Incoming]) -> Incoming:
        if self.repeats:
            return reduce(_newest, (records[place] for place in self.repeats))
        return records[self.place]

    def bead(self, board: Board) -> Bead | None:
        return board.state.record(self.uid) if self.is_stored else None

    def bind(self, bead: Bead) -> None:
        self.uid, self.is_local, self.is_stored = bead.uid, bead.is_local, True


def hashed(*parts: object) -> bytes:
    """Part of the stored format: every release must derive the same from the same record."""
    return digest("\0".join(map(str, parts)).encode())[:UID_BYTES]


def match_all(board: Board, records: Sequence[Incoming]) -> list[Match]:
    """One match for each bead: of several records about it, the newest, and then the last."""
    by_id: dict[object, Match] = {}
    nameless: list[Match] = []
    for place, record in enumerate(records):
        times = record.created_at, record.updated_at
        match = Match(record.id, record.uid, record.is_local, place, *times)
        if not match.id:
            nameless.append(match)
        elif (rival := by_id.setdefault(match.id, match)) is not match:
            key = (match.id, match.uid) if _are_two_beads(rival, match) else match.id
            by_id[key] = _repeated(by_id[key], match) if key in by_id else match
    is_empty = not board.size() and not any(board.state.indexes.former_ids.keys())
    by_uid: dict[bytes, Match] = {}
    for match in by_id.values():
        uid = match.uid or hashed("import", match.id, match.created_at)
        if not is_empty and (bead := _stored(board, match, uid)):
            match.bind(bead)
        else:
            match.uid = uid
        if match.uid not in by_uid or _is_as_new(match, by_uid[match.uid]):
            by_uid[match.uid] = match
    for match in _named(board, records, nameless, set(by_id)) if nameless else ():
        by_uid.setdefault(match.uid, match)
    return list(by_uid.values())


def _repeated(earlier: Match, later: Match) -> Match:
    places = earlier.repeats or [earlier.place]
    places.append(later.place)
    winner = later if _is_as_new(later, earlier) else earlier
    winner.repeats = places
    return winner


def _are_two_beads(first: Match, second: Match) -> bool:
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


def _is_as_new(record: Incoming | Match, rival: Incoming | Match) -> bool:
    time, rival_time = record.updated_at, rival.updated_at
    return time is None or rival_time is None or time >= rival_time


def _stored(board: Board, match: Match, uid: bytes) -> Bead | None:
    if match.uid and (bead := board.state.record(uid)):
        return bead
    live = board.by_id(match.id)
    if live and whole_seconds(live.created_at) == match.created_at:
        return live
    for bead in board.formerly(match.id):
        if whole_seconds(bead.created_at) == match.created_at:
            return bead
    return None if match.uid else board.state.record(uid) or live


def _named(
    board: Board, records: Sequence[Incoming], nameless: Iterable[Match], taken: set[object]
) -> Iterator[Match]:
    """Records without an id are known by their content, so a second import finds them."""
    seen, next_id = Counter[bytes](), _id_source(board)
    for match in nameless:
        texts = records[match.place].texts
        content = hashed(texts["title"], texts.get("description", ""), match.created_at)
        seed = match.uid = match.uid or hashed("import", content.hex(), seen[content])
        seen[content] += 1
        if bead := board.state.record(match.uid):
            match.id = bead.id
            match.bind(bead)
        else:
            while (issue_id := next_id(seed)) in taken:
                seed = digest(seed)
            taken.add(issue_id)
            match.id = issue_id
        yield match


def _id_source(board: Board) -> Callable[[bytes], str]:
    prefix = board.prefix
    if board.setting("issue_id_mode") != "counter":
        return lambda seed: ids.top_level_id(board, prefix, seed)
    # The board does not know of the numbers that this import has handed out already.
    numbers = count(int(ids.top_level_id(board, prefix, b"").rpartition("-")[2]))
    return lambda seed: f"{prefix}-{next(numbers)}"
