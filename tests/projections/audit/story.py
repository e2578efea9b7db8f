"""Two clones that between them write every type of event."""

import json

from msgspec.structs import replace

from beadlog.eventstore.event import Change, Header, Lost, digest, encode, seal
from beadlog.projections.audit.log import LogFilter, read_log
from beadlog.projections.audit.redaction import redact
from beadlog.projections.streams import SYNCED_STREAMS
from beadlog.projections.tracker import events
from beadlog.projections.tracker.rules.settings import change_setting
from beadlog.sync.files.bd_import import import_file

SECRET = "ghp_n0tARealT0ken4Tests1234567890"


def swap(*clones):
    """Every clone gets every other's synced events."""
    for source in clones:
        for target in clones:
            for stream in SYNCED_STREAMS if source is not target else ():
                target.store_of(stream).adopt(stream, source.store_of(stream).events(stream))


def small_segments(workspace, size):
    workspace.surroundings = replace(workspace.surroundings, segment_bytes=size)
    return workspace


def emit(workspace, issue_id, make_body, text=None, stream="tracker", kind=b""):
    def decide(session):
        bead = session.board.find(issue_id)
        session.emit([Change(stream, kind + bead.uid, make_body(bead), text)])

    workspace.tracker.write(decide)


def tell(world):
    """Returns ana's clone, which has all of it."""
    ana, ben = (small_segments(world.open(name), 4096) for name in ("ana", "ben"))
    _plan(ana)
    _import_twice(ana, world.root / "old.jsonl")
    swap(ana, ben)
    _work_apart(ana, ben)
    swap(ana, ben)
    emit(ana, "t-api", lambda bead: events.ConflictsSettled(("priority",)))
    ana.bookbag.settle("t-db")
    ana.bookbag.verdict("t-db", "cto", "PASS", score=80, confidence=0.9)
    ana.bookbag.accept("t-db", extra={"route_id": "r-1"})
    leak = read_log(ana, LogFilter(id="t-api", types=["comment.added"], actors=["ben"]))
    redact(ana, leak[0]["hash"], "a pasted token")
    ana.tracker.create("Patrol", id="t-wisp-1", ephemeral=True)
    ana.tracker.link("t-docs", "t-wisp-1", "related")
    lease = events.LeaseRenewed("ana", world.now, world.now + 300_000_000, "desk")
    emit(ana, "t-api", lambda bead: lease, stream="local", kind=events.LEASE)
    ana.tracker_store.adopt("tracker", [_record_of_loss(world.now)])
    ben.close()
    return ana


def _plan(ana):
    tracker = ana.tracker
    for key, value in {"issue_prefix": "t", "kv.colour": "teal", "kv.memory.ci": "is slow"}.items():
        tracker.write(lambda s, k=key, v=value: s.emit(change_setting(s.board, k, v)))
    tracker.create("Launch", id="t-epic", issue_type="epic", priority=0, labels=["q1"])
    tracker.create("Schéma ✓", id="t-db", description="Two\nlines", metadata={"n": 10**30})
    tracker.create("API", id="t-api", depends_on=["t-db"], estimated_minutes=0)
    tracker.create("Manual", id="t-man", depends_on=["t-api"])
    tracker.create("A mistake", id="t-oops")
    tracker.update("t-api", parent="t-epic", add_labels=["web", "x"], append_notes="first note")
    tracker.update("t-api", remove_labels=["x"], metadata={"tier": 2}, title="REST API")
    tracker.unlink("t-man", "t-api")
    emit(ana, "t-man", lambda bead: events.Renamed("t-docs"))
    tracker.comment("t-docs", "a typo"), tracker.comment("t-docs", "never mind")
    emit(ana, "t-docs", lambda b: events.CommentEdited(b.comments[0].key), {"text": "mended"})
    emit(ana, "t-docs", lambda b: events.CommentDeleted(b.comments[1].key))
    tracker.claim("t-docs")
    emit(ana, "t-docs", lambda bead: events.ClaimRenewed(bead.claims[0].event, bead.order + 10**8))
    emit(ana, "t-docs", lambda bead: events.Released())
    tracker.delete(["t-oops"])
    ana.bookbag.submit("t-db", "CREATE TABLE t", student="sam", domain="sql")


def _import_twice(ana, path):
    time = "2025-03-01T09:00:00Z"
    record = {
        "id": "old-1",
        "title": "Imported",
        "status": "closed",
        "issue_type": "chore",
        **dict.fromkeys(("created_at", "updated_at", "closed_at", "due_at"), time),
        "design": "D",
        "acceptance_criteria": "A",
        "external_ref": "gh-9",
        "odd_key": [1],
        "comments": [{"id": 7, "author": "sam", "text": "from bd", "created_at": time}],
        "dependencies": [{"issue_id": "old-1", "depends_on_id": "old-0", "type": "related"}],
    }
    for newer in ({}, {"priority": 4, "updated_at": "2025-04-01T09:00:00Z"}):
        path.write_text(json.dumps(record | newer))
        import_file(ana, path)


def _record_of_loss(now):
    """What a repair writes when it cannot tell which event is gone."""
    body, writer = encode(Lost(count=1)), bytes(16)
    slots = (Lost.TYPE, False, Lost.SUBJECT, (), (), now, now, writer, "doctor", True)
    return seal(Header(b"", *slots, digest(body), b""), body, b"")


def _work_apart(ana, ben):
    ana.tracker.update("t-api", priority=1, assignee="ana")
    ben.tracker.update("t-api", priority=3)
    ben.tracker.comment("t-api", f"try {SECRET}")
    ben.tracker.close("t-db", "too soon"), ben.tracker.reopen("t-db", "it was")
    ben.tracker.close("t-db", "done")
    ana.tracker.claim("t-api")
    ana.tracker.create("Later", id="t-next", depends_on=["t-api"])
    ana.bookbag.verdict("t-db", "cto", "PASS", score=70)
    ben.bookbag.verdict("t-db", "cto", "FAIL", findings=["no index"])
    ben.bookbag.verdict("t-db", "coo", "PASS", score=50)
    ben.bookbag.submit("t-api", "GET /", repo="acme/widgets")
    ben.bookbag.accept("t-api", repo="acme/widgets", override=True, reason="a deadline")
