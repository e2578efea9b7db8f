"""Reading back from the end gives what a replay of everything gives, on seeded random histories."""

import json
import os
import random
import sqlite3
from contextlib import closing, suppress
from operator import itemgetter

import pytest
from msgspec import msgpack
from msgspec.structs import replace

from beadlog.eventstore import blocks, erasure, rewinding
from beadlog.eventstore.causality import past
from beadlog.eventstore.compaction import compact
from beadlog.eventstore.errors import Refusal
from beadlog.eventstore.event import Change, Redacted, encode
from beadlog.eventstore.salvage import salvage
from beadlog.eventstore.timeline import Timeline
from beadlog.projections.audit import bead_changes, bead_replay
from beadlog.projections.audit import journal as journals
from beadlog.projections.audit.beads import versions
from beadlog.projections.audit.diff import diff
from beadlog.projections.audit.journal import follow_journal, journal, newest_seq
from beadlog.projections.audit.log import LogFilter, follow_log, read_log
from beadlog.projections.audit.redaction import redact
from beadlog.projections.audit.tail import Tail
from beadlog.projections.audit.verification import verify
from beadlog.projections.streams import STREAMS
from beadlog.projections.tracker import events as types
from beadlog.projections.values.times import format_time, to_datetime
from beadlog.sync.files.bd_import import import_file
from tests.projections.audit import plainly
from tests.projections.audit.story import emit, small_segments, swap, tell
from tests.projections.world import World, send

SEEDS = int(os.environ.get("HISTORY_SEEDS", "3"))


@pytest.fixture(scope="module", autouse=True)
def small_blocks():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(blocks, "BLOCK_BITS", 10)
        patch.setattr(journals, "ROWS_A_PAGE", 7)
        yield


@pytest.fixture(params=["rewound", "replayed"])
def either_way(request, monkeypatch):
    monkeypatch.setattr(rewinding, "REWIND_COST", 0 if request.param == "rewound" else 1 << 30)


def act(world, clone, dice):
    tracker = clone.tracker
    ids = tracker.read(lambda b: sorted(x.id for u, _ in b.state.beads.scan() if (x := b.get(u))))
    a, b = dice.choices(ids[:4] if dice.random() < 0.7 else ids, k=2) if ids else ("t-0", "t-0")
    word = dice.choice(["red", "green", "blue"])

    def bring_in():
        made, time = "2025-01-01T00:00:00Z", format_time(world.now + dice.randrange(2) * 10**6)
        fields = {"title": word, "notes": word, "created_at": made, "updated_at": time}
        lines = (json.dumps({"id": f"t-{n}", **fields}) for n in range(dice.choice([2, 14])))
        (path := world.root / "in.jsonl").write_text("\n".join(lines))
        import_file(clone, path)

    def erase():
        texts = [event for event in plainly.logged(clone, "tracker") if any(event.parts.text)]
        redact(clone, dice.choice(texts).hash.hex(), "a secret")

    state = types.Labelled((f"mode:{word}",), dimension=dice.choice(["mode", "mode", ""]))
    actions = [
        bring_in,
        erase,
        lambda: tracker.create(word, depends_on=[a]),
        lambda: tracker.create(word, id=f"t-{word}"),
        lambda: tracker.link(a, tracker.create(word, ephemeral=True)["id"]),
        lambda: tracker.link(a, b, dice.choice(["blocks", "waits-for", "parent-child"])),
        lambda: tracker.claim(a),
        lambda: tracker.close(a, force=True),
        lambda: tracker.update(a, status="open", notes=word),
        lambda: tracker.comment(a, word),
        lambda: dice.random() < 0.3 and tracker.delete([a]),
        lambda: clone.bookbag.submit(a, f"try {dice.random()}"),
        *[lambda: tracker.note(a, word), lambda: emit(clone, a, lambda bead: state)] * 2,
    ]
    with suppress(Refusal):
        dice.choice(actions)() if ids else bring_in()


def write_during_a_sync(clone, other):
    """It lands after events that it did not see, as a confirmed claim or a bulk write can."""
    store, change = clone.tracker_store, Change("tracker", bytes(16), types.Labelled(("late",)))
    _, proposed = store.propose("late", lambda transaction: transaction.emit([change]))
    send(other, clone)
    store.adopt("tracker", proposed["tracker"])


@pytest.fixture(scope="module", params=["story", *range(SEEDS)])
def clone(request, tmp_path_factory, small_blocks):
    world = World(tmp_path_factory.mktemp("world"), request.param)
    if request.param == "story":
        return tell(world)
    dice = random.Random(request.param)
    clones = [small_segments(world.open(name), 8192) for name in ("ana", "ben", "cat")]
    for _ in range(70):
        if dice.random() < 0.15:
            name = dice.choice(["ana", "ben", "cat"])
            world.skew[name] = dice.choice([0, 0, 9_000, -9_000, 40_000, -(10**9)])
        if dice.random() < 0.3:
            dice.choice([send, swap])(*dice.sample(clones, 2))
        if dice.random() < 0.05:
            write_during_a_sync(*dice.sample(clones, 2))
        act(world, dice.choice(clones), dice)
    swap(*clones)
    act(world, clones[0], dice)
    if request.param % 2:
        clones[0].tracker_store.discard_checkpoint()
    return clones[0]


def hashes(entries):
    return [bytes.fromhex(entry["hash"]) for entry in entries]


def points_of(clone, count):
    """Each as `at` takes it, and as `plainly.tracker_at` does."""
    events, dice = plainly.log_order(clone, ["tracker"]), random.Random(count)
    for event in dice.sample(events, count):
        yield event.hash.hex()[:11], event
        yield to_datetime(event.header.time), event.header.time
    for steps in dice.sample(range(1, sum(e.header.ends_transaction for e in events)), count):
        yield f"HEAD~{steps}", (steps,)


def test_the_log_has_the_same_order_from_either_end(clone):
    events = plainly.log_order(clone, STREAMS)
    for limit in (1, 7, 40, 10**6, None):
        found = read_log(clone, LogFilter(streams=STREAMS), limit=limit)
        assert hashes(found) == [event.hash for event in events[-(limit or 0) :]]
    for time in [event.header.time for event in events[:: len(events) // 5]]:
        wanted = LogFilter(streams=STREAMS, since=to_datetime(time), actors=["ana", "ben"])
        later = [
            e.hash for e in events if e.header.time >= time and e.header.actor in wanted.actors
        ]
        assert hashes(read_log(clone, wanted)) == later
        assert hashes(read_log(clone, wanted, limit=5)) == later[-5:]


def test_each_point_has_the_events_that_had_happened(clone):
    events = plainly.log_order(clone, ["tracker"])
    for point, meant in points_of(clone, 12):
        expected, then = {e.hash for e in plainly.tracker_at(events, meant)}, clone.at(point)
        assert {event.hash for event in then.events("tracker")} == expected
        newest = read_log(then, LogFilter(streams="tracker"), limit=3)
        assert hashes(newest) == [event.hash for event in events if event.hash in expected][-3:]


def test_each_point_has_the_state_that_a_replay_gives(clone, either_way):
    events, wisps = plainly.logged(clone, "tracker"), plainly.logged(clone, "local")
    for point, meant in points_of(clone, 3):
        then, expected = clone.at(point), plainly.tracker_at(events, meant)
        writer = meant.header.writer if hasattr(meant, "header") else None
        local = [
            e for e in wisps if e.header.time <= then.time and writer in (None, e.header.writer)
        ]
        assert then.tracker.access.read(plainly.rows_of) == plainly.rows_of(
            plainly.state_of(expected, local)
        )
        reached = then.tracker.access.read(
            lambda view: past(view.tips["tracker"].keys(), lambda h: view.event("tracker", h))
        )
        assert reached == {event.hash: event for event in expected}


def test_the_journal_has_the_same_rows_wherever_it_starts(clone, either_way):
    rows = plainly.journal_of(plainly.logged(clone, "tracker"))
    assert newest_seq(clone) == len(rows)
    assert list(journal(clone)) == rows
    for since in range(len(rows) + 1, 0, -max(3, len(rows) // 9)):
        assert [*zip(journal(clone, since), range(8))] == [*zip(rows[since:], range(8))]  # noqa: B905
    then = clone.at("HEAD~5")
    assert list(journal(then, 9)) == plainly.journal_of(then.events("tracker"))[9:]


def test_each_change_to_a_bead_is_that_between_two_merges(clone):
    def check(board):
        for uid, bead in board.state.beads.scan():
            plain = plainly.versions_of(board.view, uid)
            slots = [{}, *(bead_changes.slots_of(board, each) for each in plain)]
            assert [[*step.changed.items()] for step in bead_changes.changes_of(board, bead)] == [
                [*each.items()] for each in map(bead_changes.differences, slots, slots[1:])
            ]

    clone.tracker.read(check)


def test_each_version_of_a_bead_is_the_merge_of_the_events_so_far(clone):
    def check(board):
        for uid, bead in board.state.beads.scan():
            plain, replay = plainly.versions_of(board.view, uid), bead_replay.Replay(board, bead)
            for event, merged in zip(replay.history, plain, strict=True):
                replay.add(event)
                whole = replay.draft().finish()
                assert plainly.as_shown(whole) == plainly.as_shown(merged)
            every = [plainly.as_shown(replace(x, edges=(), comments=())) for x in plain]
            for some in (slice(None), slice(1, None, 2), slice(0, None, 3), slice(-1, None)):
                found = bead_replay.versions_of(board, bead, itemgetter(some))
                assert [plainly.as_shown(version) for _, version in found] == every[some]

    clone.tracker.read(check)


def test_the_index_is_the_one_that_verify_makes(clone):
    assert verify(clone).problems == []


def edited(world, edit):
    ana = world.open("ana")
    ana.tracker.create("A", id="t-a"), ana.tracker.close("t-a")
    ana.tracker_store.exclusively(lambda view: ana.tracker_store.save_checkpoint())
    ana.close()
    with closing(sqlite3.connect(ana.tracker_store.follower.checkpoint.path)) as cache, cache:
        edit(cache)
    return ana


def test_a_cache_without_the_index_is_rebuilt(world):
    ana = edited(world, lambda cache: cache.execute('DROP TABLE "tracker blocks"'))
    ana.tracker.reopen("t-a")

    assert [entry["type"] for entry in read_log(ana, limit=2)] == ["bead.closed", "bead.reopened"]
    assert verify(ana).ok


def test_an_index_that_hides_events_fails_verification(world):
    def backdate(cache):
        for key, value in cache.execute('SELECT * FROM "tracker blocks"').fetchall():
            block = encode(replace(msgpack.decode(value, type=blocks.Block), latest=0))
            cache.execute('UPDATE "tracker blocks" SET value = ? WHERE key = ?', (block, key))

    (problem,) = verify(edited(world, backdate)).problems

    assert "'tracker blocks'" in problem.message


def test_the_end_of_a_long_history_is_read_alone(world, monkeypatch):
    ana, ben = world.open("ana"), world.open("ben")
    lines = (json.dumps({"id": f"t-{number}", "title": "Old"}) for number in range(300))
    (path := world.root / "old.jsonl").write_text("\n".join(lines))
    import_file(ana, path)
    imported = to_datetime(world.now)
    ben.tracker.create("Before the first sync")
    swap(ana, ben)
    read, read_block = [], Timeline._read_block
    monkeypatch.setattr(Timeline, "_read_block", lambda *at: read.append(at) or read_block(*at))
    monkeypatch.setattr(type(ana.tracker_store), "events", None)

    for clone in (ana, ben):
        assert len(read_log(clone, limit=5)) == len(list(journal(clone, 296))) == 5
        assert [entry["DiffType"] for entry in diff(clone, "HEAD~1", "HEAD")] == ["added"]
        assert len(clone.at(imported).tracker.ready()) == 300
        assert clone.at(to_datetime(0)).tracker.ready() == []

    blocks_there = sum(map(len, Timeline.of(ben.tracker_store, "tracker").blocks))
    assert len({at[1:] for at in read}) < 12 and blocks_there > 80


def test_a_past_stays_as_it_is_while_the_store_moves_on(world, either_way):
    world.skew = {"ben": -(10**9)}
    ana, ben = world.open("ana"), world.open("ben")
    ana.tracker.create("A", id="t-a")
    ana.tracker.close(ana.tracker.create("Purged", ephemeral=True)["id"])
    ana.tracker.create("Wisp", id="t-w", ephemeral=True)
    then = ana.at(to_datetime(world.now))
    ana.tracker.close("t-a")
    shown = [then.tracker.show(id) for id in ("t-a", "t-w")]

    ben.tracker.create("From a slow clock", id="t-b")
    swap(ana, ben)
    ana.tracker.comment("t-a", "later"), ana.tracker.comment("t-w", "later")
    compact(ana.tracker_store, "local", lambda view, e: b"Purged" not in e.parts.text)
    ana.tracker_store.exclusively(lambda view: ana.tracker_store.save_checkpoint())

    assert [then.tracker.show(id) for id in ("t-a", "t-w")] == shown
    assert "t-b" not in [issue["id"] for issue in then.tracker.list()]
    assert ana.tracker.show("t-a")["status"] == "closed"


def test_a_follower_of_the_journal_goes_on_through_syncs_and_redactions(world, either_way):
    ana, ben = world.open("ana"), world.open("ben")
    ana.tracker.create("A", id="t-a"), ana.tracker.note("t-a", "hunter2")
    swap(ana, ben)
    meanwhile = iter(
        [
            lambda: (ben.tracker.note("t-a", "theirs"), ana.tracker.note("t-a", "ours")),
            lambda: swap(ana, ben),
            lambda: redact(ana, read_log(ana)[1]["hash"], "a password"),
            lambda: ana.tracker.close("t-a"),
        ]
    )
    rows = follow_journal(Tail(ana, ["tracker"], lambda: next(meanwhile)()), 2)

    notes = [next(rows)["issue"]["notes"] for _ in range(4)]

    assert notes == ["hunter2\nours", "hunter2\ntheirs\nours", *["[redacted]\ntheirs\nours"] * 2]


def test_following_the_log_gives_each_event_once_across_a_repair(world):
    ana = world.open("ana")
    ana.tracker.create("A", id="t-a"), ana.tracker.note("t-a", "old")
    meanwhile = iter(
        [
            lambda: ana.tracker.claim("t-a"),
            lambda: (
                salvage(ana.tracker_store, "tracker", "ana", is_synced=True),
                ana.tracker.close("t-a"),
            ),
        ]
    )
    tail = Tail(ana, ["tracker"], lambda: next(meanwhile)())

    entries = follow_log(ana, tail, LogFilter(), limit=1)

    assert [next(entries)["type"][5:] for _ in range(3)] == ["noted", "claimed", "closed"]


def test_redacted_text_is_out_of_the_past_before_its_bytes_are_gone(world, either_way, monkeypatch):
    ana = world.open("ana")
    ana.tracker.create("A", id="t-a"), ana.tracker.note("t-a", "hunter2")
    leak = plainly.logged(ana, "tracker")[-1].hash
    monkeypatch.setattr(erasure, "erase_redacted", lambda store: 0)
    emit(ana, "t-a", lambda bead: Redacted(leak))
    assert b"hunter2" in list(ana.tracker_store.events("tracker"))[1].parts.text

    then = ana.at(leak.hex())
    shown = [then.tracker.show("t-a"), versions(then.tracker, "t-a"), read_log(ana, limit=5)]

    assert "hunter2" not in str([*shown, *journal(ana, 1)]) and shown[0]["notes"] == "[redacted]"
