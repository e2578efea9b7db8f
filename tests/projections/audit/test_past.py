"""Seeded random work on three clones, replayed from another clone afterwards."""

import random
from contextlib import suppress
from functools import partial

import pytest

from beadlog.eventstore.errors import Refusal
from beadlog.projections.audit.beads import versions
from beadlog.projections.audit.journal import journal
from beadlog.projections.audit.log import LogFilter, follow_log, read_log
from beadlog.projections.audit.tail import Tail
from beadlog.projections.audit.verification import verify
from beadlog.projections.tracker.filters import Filter
from beadlog.projections.values.times import to_datetime
from tests.harness import sized
from tests.projections.audit.story import swap
from tests.projections.world import World

LEASE_KEYS = ("lease_expires_at", "heartbeat_at")


def tracked(source):
    tracker = source.tracker
    ids = tracker.read(lambda b: [b[uid].id for uid in b.state.beads.keys() if b.get(uid)])  # noqa: SIM118
    shown = {id: tracker.show(id) for id in ids}
    for issue in shown.values():
        for each in (issue, *issue.get("dependencies", ()), *issue.get("dependents", ())):
            for key in LEASE_KEYS:
                each.pop(key, None)
    ready, blocked = tracker.ready(), tracker.blocked(Filter())
    return shown, [each["id"] for each in ready], [(b["id"], b["blocked_by"]) for b in blocked]


def seen_by(source, stream):
    return tracked(source) if stream == "tracker" else source.bookbag.list()


def act(clone, dice, ids, a, b):
    tracker, bookbag = clone.tracker, clone.bookbag
    judge, word = dice.choice(["cto", "coo"]), dice.choice(["PASS", "PASS", "FAIL"])
    actions = [
        *[lambda: tracker.create(f"issue {dice.random()}")] * (2 if len(ids) < 7 else 0),
        *[lambda: tracker.link(a, b, dice.choice(["blocks", "blocks", "waits-for"]))] * 3,
        *[lambda: tracker.claim(a)] * 3,
        *[lambda: tracker.close(a, force=True)] * 2,
        *[lambda: tracker.reopen(a)] * 2,
        lambda: tracker.unlink(a, b),
        lambda: tracker.update(a, parent=b),
        lambda: tracker.update(a, priority=dice.randrange(5), add_labels=[word]),
        lambda: tracker.comment(a, "hello"),
        lambda: dice.random() < 0.3 and tracker.delete([a]),
        lambda: bookbag.submit("x", f"try {dice.random()}"),
        lambda: bookbag.verdict("x", judge, word),
        lambda: bookbag.accept("x"),
    ]
    with suppress(Refusal):
        dice.choice(actions)() if len(ids) > 2 else tracker.create("one of the first")


def blocked_moves(id, board):
    """Whether claiming and closing this issue now would pass over a blocker."""
    line = [board.find(id)]
    for bead in line:
        line += [parent for parent in board.parents(bead) if parent.is_live and parent not in line]
    held = [bool(board.direct_blockers(bead)) for bead in line]
    return {"bead.claimed": any(held), "bead.closed": held[0]}


# Wine keeps a descriptor for each closing of a file that is locked elsewhere, and would run out.
@pytest.fixture(scope="module", params=range(sized(6, 1)))
def history(request, tmp_path_factory):
    """The clones; what each writer saw after each command; and the findings to expect."""
    world, dice = (
        World(tmp_path_factory.mktemp("world"), request.param),
        random.Random(request.param),
    )
    world.skew = {"ben": -3_600_000_000, "cat": 5_000}
    clones = [world.open(name) for name in ("ana", "ben", "cat")]
    sights, doubts, journals = {}, set(), []
    for _ in range(130):
        clone = dice.choice(clones)
        if dice.random() < 0.25:
            swap(*dice.sample(clones, 2))
            journals.append([row["hash"] for row in journal(clones[0])])
        ids = sorted(tracked(clone)[0])
        a, b = dice.choices(ids or [""], k=2)
        blocked = clone.tracker.read(partial(blocked_moves, a)) if ids else {}
        tail = Tail(clone, ["tracker", "bookbag"])
        tail.poll()
        act(clone, dice, ids, a, b)
        for stream, events in tail.poll().items():
            sights[events[-1].hash.hex()] = stream, seen_by(clone, stream)
            doubts |= {event.hash.hex() for event in events if blocked.get(event.header.type)}
    swap(*clones)
    return clones, sights, doubts, journals


def test_at_each_event_is_what_its_writer_saw(history):
    clones, sights, _, _ = history
    assert len(sights) > 40
    for number, (event, (stream, sight)) in enumerate(sights.items()):
        assert seen_by(clones[number % 3].at(event[:16]), stream) == sight


def test_blocked_work_is_found_exactly_where_its_writer_knew(history):
    clones, _, doubts, _ = history
    audit = verify(clones[0])

    assert audit.ok and doubts
    assert {each.event for each in audit.findings if each.kind.startswith("blocked")} == doubts
    assert not [each for each in audit.findings if each.kind == "unsupported_acceptance"]


def test_the_log_has_causes_first_and_one_order_despite_wrong_clocks(history):
    first, *others = (read_log(clone) for clone in history[0])
    assert all(other == first for other in others)
    shown = {""}
    for entry in first:
        assert {entry["previous"], *entry["seen"], *entry["basis"]} <= shown
        shown.add(entry["hash"])


def test_journal_numbers_never_move_when_older_events_arrive(history):
    rows = list(journal(history[0][0]))

    assert [row["seq"] for row in rows] == list(range(1, len(rows) + 1))
    for earlier in history[3]:
        assert [row["hash"] for row in rows[: len(earlier)]] == earlier
    assert list(journal(history[0][0], 25)) == rows[25:]


def test_the_newest_version_of_each_issue_is_the_issue(history):
    ana = history[0][0]
    for id, issue in tracked(ana)[0].items():
        assert versions(ana.tracker, id, limit=1)[0]["Issue"].items() <= issue.items()


def test_a_time_takes_in_what_its_events_rest_on(world):
    world.skew = {"ana": 3_600_000_000}
    ana, ben = world.open("ana"), world.open("ben")
    ana.tracker.create("From a fast clock", id="t-a")
    swap(ana, ben)
    before = to_datetime(world.now)
    ben.tracker.close("t-a")

    assert ben.at(before).tracker.list() == []
    assert ben.at(to_datetime(world.now)).tracker.show("t-a")["status"] == "closed"


def test_the_other_stream_and_ones_own_wisps_are_taken_at_the_events_time(world):
    ana = world.open("ana")
    ana.tracker.create("A", id="t-a")
    ana.tracker.create("W", id="t-w", ephemeral=True)
    submission = ana.bookbag.submit("t-a", "work")["submission"]
    ana.tracker.close("t-a"), ana.tracker.close("t-w")
    closing = read_log(ana)[-1]["hash"]
    ana.bookbag.reject("t-a")

    assert [ana.at(submission).tracker.show(id)["status"] for id in ("t-a", "t-w")] == ["open"] * 2
    assert ana.at(closing).bookbag.show("t-a")["outcome"] == "pending"
    with pytest.raises(Refusal, match="the past cannot be changed"):
        ana.at(closing).tracker.reopen("t-a")


def test_following_one_issue_gives_its_writes_and_arrivals(world):
    ana, ben = world.open("ana"), world.open("ben")
    ana.tracker.create("A", id="t-a"), ana.tracker.comment("t-a", "old")
    meanwhile = iter(
        [
            lambda: ana.tracker.create("Another"),
            lambda: (swap(ana, ben), ben.tracker.close("t-a"), swap(ana, ben)),
            lambda: ana.bookbag.submit("t-a", "work"),
        ]
    )
    tail = Tail(ana, ["tracker", "bookbag"], lambda: next(meanwhile)())

    entries = follow_log(ana, tail, LogFilter(id="t-a"), limit=1)

    types = [next(entries)["type"] for _ in range(3)]
    assert types == ["comment.added", "bead.closed", "bookbag.submitted"]
