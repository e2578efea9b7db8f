"""Turns the JSON objects of a bd export into records that an import can take."""

import sys
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache, lru_cache
from typing import IO, Any

from msgspec import Raw

from beadlog.eventstore.errors import Refusal
from beadlog.projections.tracker.events import PLAIN_TEXTS, TEXTS, UID_BYTES, Fields
from beadlog.projections.tracker.queries.records import TIME_FIELDS
from beadlog.projections.tracker.rules.import_records import (
    Contents,
    Incoming,
    IncomingComment,
    IncomingEdge,
    IncomingLease,
)
from beadlog.projections.tracker.vocabulary import PARENT_CHILD
from beadlog.projections.values import jsontext
from beadlog.projections.values.dropped import Dropped
from beadlog.sync.files import bd_values
from beadlog.sync.files.jsonl import BadLine, Members, read_objects
from beadlog.sync.files.record_spool import RecordSpool

TOMBSTONE = "tombstone"
Reader = Callable[[bytes], Any]
_SHORT_BYTES = 100
_NOTHING = (None, "")
_ONE_OFFS = PLAIN_TEXTS | {"id", "uid", "text", "dependencies", "comments"}
"""The values of other keys recur, so a short one is read once, and held in memory once."""


class _BadRecord(Exception):
    def __init__(self, problem: str, hint: str = "") -> None:
        super().__init__(problem)
        self.hint = hint


def _derived(raw: bytes) -> None:
    """For what bd derives from the rest."""


def _count(raw: bytes) -> int | None:
    """It is derived, so a spoilt one is no reason to refuse the record."""
    with suppress(ValueError):
        return bd_values.integer(raw)
    return None


@cache
def _remembering(reader: Reader) -> Reader:
    return lru_cache(512)(reader)


class _Schema:
    """The keys of one kind of object, each with its reader, and their other spellings."""

    def __init__(self, stem: str, readers: dict[str, Reader], synonyms: dict[str, str]) -> None:
        self._stem, self._readers = stem, readers
        # The name is the one that Python has interned, which makes it quick as a keyword.
        self._ways = {
            key: (sys.intern(key), reader, None if key in _ONE_OFFS else _remembering(reader))
            for key, reader in readers.items()
        }
        keys = {bd_values.squeezed(key): key for key in readers if key[0] != "_"} | synonyms
        self._meaning = lru_cache(1024)(lambda key: keys.get(bd_values.squeezed(key)))

    def read(self, members: Members, unknown: Counter[str]) -> dict[str, Any]:
        """The values that are not null or empty. What is not understood goes under `extra`."""
        values, others, ways = {}, [], self._ways
        try:
            for key, raw in members.items():
                if key not in ways:
                    others.append(key)
                    continue
                name, read, recall = ways[key]
                # The sum is a quicker `bytes(raw)`.
                value = recall(b"" + raw) if recall and len(raw) < _SHORT_BYTES else read(b"" + raw)
                if value or value not in _NOTHING:
                    values[name] = value
            if others:
                extra = {}
                for key in others:
                    if not self._adopt(key, given := bytes(members[key]), values):
                        extra[key] = bd_values.any_json(given)
                        unknown[self._stem + key] += 1
                if extra:
                    values["extra"] = jsontext.join(extra)
        except ValueError as error:
            found = bytes(members[key])[:60].decode(errors="replace").partition("\n")[0]
            raise _BadRecord(f"invalid {self._stem}{key[:60]} {found}: expected {error}") from None
        return values

    def _adopt(self, key: str, raw: bytes, values: dict[str, Any]) -> bool:
        """Take a key in another spelling, unless bd's own is there too."""
        meant = self._meaning(key)
        if meant is None or meant in values:
            return False
        try:
            value = self._readers[meant](raw)
        except ValueError:
            return False
        if value is not None and value != "":
            values[meant] = value
        return True


_ISSUE = _Schema(
    "",
    dict.fromkeys((*Fields.__struct_fields__, "_type", *PLAIN_TEXTS, "uid"), bd_values.text)
    | dict.fromkeys((*TIME_FIELDS, "lease_expires_at", "heartbeat_at"), bd_values.time)
    | dict.fromkeys(("ephemeral", "no_history", "pinned", "is_template"), bd_values.boolean)
    | dict.fromkeys(("wisp", "wisp_plane"), bd_values.boolean)
    | dict.fromkeys(("estimated_minutes", "compaction_level", "original_size"), bd_values.integer)
    | dict.fromkeys(("labels", "waiters", "blockedBy"), bd_values.names)
    | dict.fromkeys(("metadata", "bonded_from"), bd_values.metadata)
    | dict.fromkeys(("dependencies", "comments"), bd_values.array)
    | dict.fromkeys(("id", "parent"), bd_values.issue_id)
    | dict.fromkeys(("assignee", "lease_granted_node"), bd_values.name)
    | dict.fromkeys(("dependency_count", "dependent_count"), _derived)
    | dict.fromkeys(("dependents", "revision", "schema_version", "comments_omitted"), _derived)
    | dict.fromkeys(("epic_total_children", "epic_closed_children", "epic_closeable"), _derived)
    | {"status": bd_values.status, "issue_type": bd_values.issue_type}
    | {"priority": bd_values.priority, "timeout": bd_values.integer}
    | {"comment_count": _count},
    {"body": "description", "type": "issue_type"},
)
_EDGE = _Schema(
    "dependencies.",
    dict.fromkeys(("issue_id", "depends_on_id"), bd_values.issue_id)
    | dict.fromkeys(("created_by", "thread_id"), bd_values.text)
    | {"type": bd_values.edge_type, "created_at": bd_values.time}
    | {"metadata": bd_values.edge_metadata},
    {"dependencytype": "type"},
)
_COMMENT = _Schema(
    "comments.",
    dict.fromkeys(("id", "author", "text"), bd_values.text)
    | {"created_at": bd_values.time, "issue_id": _derived},
    {"body": "text"},
)
_MEMORY = _Schema("memory.", dict.fromkeys(("_type", "key", "value"), bd_values.text), {})
_TEXTS = sorted(TEXTS)
_EDGE_KEYS = ("dependencies", "blockedBy", "parent")
_read_name = _remembering(bd_values.issue_id)


def read_records(file: IO[bytes], name: str) -> Contents:
    """Refuses the lot at the first record that cannot be stored, naming its line."""
    contents, issues = Contents(dropped=Dropped(name)), RecordSpool(Incoming)
    first_with_uid: dict[bytes, int] = {}
    for number, members in read_objects(file, name, contents.dropped):
        try:
            if record := _add(contents, members):
                place = len(issues)
                if record.uid and (first := first_with_uid.setdefault(record.uid, place)) != place:
                    _refuse_copy(record, issues[first])
                issues.append(record)
        except _BadRecord as error:
            issue_id = _peek(members, "id")
            problem = f"{issue_id}: {error}" if issue_id else str(error)
            raise BadLine(name, number, problem, error.hint) from None
        except RecursionError:
            raise BadLine(name, number, f"nested over {jsontext.MAX_NESTING} deep") from None
    contents.issues = issues
    if contents.deleted_at:
        living = (issue for issue in issues if not _is_buried(issue, contents.deleted_at))
        contents.issues = RecordSpool(Incoming, living)
        contents.buried = len(issues) - len(contents.issues)
    return contents


def parse_comments(comments: Iterable[Raw], name: str) -> tuple[IncomingComment, ...]:
    try:
        return _comments(comments, Counter())
    except _BadRecord as error:
        raise Refusal(f"{name}: {error}", hint="nothing was imported") from None


def _is_buried(issue: Incoming, deleted_at: dict[str, int | None]) -> bool:
    if issue.id not in deleted_at:
        return False
    time, written_at = deleted_at[issue.id], issue.updated_at or issue.created_at
    return time is None or written_at is None or written_at <= time


def _note_tombstone(contents: Contents, members: Members) -> None:
    times = []
    for key in members.keys() & {"deleted_at", "updated_at"}:
        with suppress(ValueError):
            times.append(bd_values.time(bytes(members[key])))
    contents.tombstones += 1
    if issue_id := _peek(members, "id"):
        times.append(contents.deleted_at.get(issue_id))
        contents.deleted_at[issue_id] = max(filter(None, times), default=None)


def _refuse_copy(record: Incoming, first: Incoming) -> None:
    """A line that was copied to make a new issue would replace the one that it came from."""
    if record.id != first.id and record.texts["title"] != first.texts["title"]:
        hint = 'remove "uid" from the line that is a new issue, or else the older of the two lines'
        raise _BadRecord(f"it has the same uid as {first.id}", hint)


def _peek(members: Members, key: str) -> str:
    if key not in members:
        return ""
    raw = bytes(members[key])
    try:
        return (_read_name if len(raw) < _SHORT_BYTES else bd_values.issue_id)(raw) or ""
    except (ValueError, RecursionError):
        return ""


def _add(contents: Contents, members: Members) -> Incoming | None:
    """Returns an issue's record, for the caller to keep. Anything else goes into `contents`."""
    kind = _peek(members, "_type").lower() or "issue"
    if "_schema" in members and "title" not in members:
        return None
    if kind == "memory":
        memory = _MEMORY.read(members, unknown := Counter[str]())
        contents.dropped.left_out("unknown keys", *unknown)
        if "key" in memory and "value" in memory:
            if contents.memories.get(memory["key"], memory["value"]) != memory["value"]:
                contents.dropped.hidden(f"the memory {memory['key']}")
            contents.memories[memory["key"]] = memory["value"]
        else:
            contents.other_records["empty memory"] += 1
    elif kind != "issue" and "title" not in members:
        contents.other_records[kind] += 1
    elif _peek(members, "status").lower() == TOMBSTONE:
        _note_tombstone(contents, members)
    else:
        issue = _issue(members, contents.unknown_keys)
        if contents.deleted_at.get(issue.id, 0) is None:
            del contents.deleted_at[issue.id]  # With no time to go by, the later line counts.
        return issue
    return None


def _issue(members: Members, unknown: Counter[str]) -> Incoming:
    if "blocked_by_count" in members:  # `bd blocked` lists a blocked parent there too.
        members = {key: raw for key, raw in members.items() if not key.startswith("blocked_by")}
    if "uid" in members and not _uid(_peek(members, "uid")):
        members["source_uid"] = members.pop("uid")
    values = _ISSUE.read(members, unknown)
    take = values.pop
    if not values.get("title", "").strip():
        raise _BadRecord("the issue has no title")
    take("_type", None)
    issue_id, labels = take("id", ""), take("labels", ())
    uid = _uid(take("uid")) if "uid" in values else b""
    edges = () if values.keys().isdisjoint(_EDGE_KEYS) else _edges(values, unknown)
    comments = _comments(take("comments"), unknown) if "comments" in values else ()
    lease = _lease(values)
    count = take("comment_count", 0)
    texts = {name: take(name) for name in _TEXTS if name in values}
    if take("wisp", False):
        values["ephemeral"] = True
    if take("wisp_plane", False) and not values.get("ephemeral"):
        values["no_history"] = True
    values.setdefault("priority", 0)  # Old versions of bd left a zero out.
    times = values.get("created_at"), values.get("updated_at")
    fields = Fields(**values)
    return Incoming(issue_id, fields, texts, *times, uid, labels, edges, comments, lease, count)


def _uid(spelling: str) -> bytes:
    try:
        uid = bytes.fromhex(spelling)
    except ValueError:
        return b""
    return uid if len(uid) == UID_BYTES else b""


def _edges(values: dict[str, Any], unknown: Counter[str]) -> tuple[IncomingEdge, ...]:
    edges = [_edge(raw, unknown) for raw in values.pop("dependencies", ())]
    if "blockedBy" in values:
        edges += map(IncomingEdge, values.pop("blockedBy"))
    if "parent" in values:
        edges.append(IncomingEdge(values.pop("parent"), PARENT_CHILD))
    return tuple(edges)


def _edge(raw: Raw, unknown: Counter[str]) -> IncomingEdge:
    members = _members(raw, "dependency", "depends_on_id")
    if "dependency_type" in members and "id" in members:  # `bd show` gives the whole neighbour.
        members = {"depends_on_id": members["id"], "type": members["dependency_type"]}
    return IncomingEdge(**_EDGE.read(members, unknown))


def _comments(raws: Iterable[Raw], unknown: Counter[str]) -> tuple[IncomingComment, ...]:
    objects = (_members(raw, "comment", "text") for raw in raws)
    return tuple(IncomingComment(**_COMMENT.read(members, unknown)) for members in objects)


def _members(raw: Raw, what: str, main_key: str) -> Members:
    """An object, or a string that stands for its main key."""
    try:
        return bd_values.members(raw)
    except ValueError:
        if bytes(raw)[:1] != b'"':
            raise _BadRecord(f"a {what} must be a JSON object") from None
        return {main_key: raw}


def _lease(values: dict[str, Any]) -> IncomingLease | None:
    expires_at, heartbeat_at = values.pop("lease_expires_at", None), values.pop("heartbeat_at", 0)
    node = values.pop("lease_granted_node", "")
    return None if expires_at is None else IncomingLease(heartbeat_at, expires_at, node)
