"""Leases that follow the work, claims that are lost, and waiting for work."""

from datetime import timedelta

import pytest

import beadlog
from beadlog.eventstore.store import Surroundings
from beadlog.projections.tracker import waiting
from tests.jsonl_lines import edge, issue, load

MINUTE, DAY = timedelta(minutes=1), timedelta(days=1)


class Clock:
    def __init__(self):
        self.ahead = timedelta()

    def open(self, clone, actor):
        def now():
            return Surroundings().clock() + self.ahead // timedelta(microseconds=1)

        return beadlog.open(clone.path, actor=actor, surroundings=Surroundings(clock=now))


def freed(project, **options):
    return [each["id"] for each in project.tracker.reclaim(dry_run=True, **options)]


@pytest.mark.parametrize(
    "write",
    [
        lambda tracker: tracker.note("t-a", "Halfway"),
        lambda tracker: tracker.comment("t-a", "Halfway"),
        lambda tracker: tracker.label("t-a", ["web"]),
        lambda tracker: tracker.heartbeat("t-a"),
    ],
)
def test_a_write_by_the_holder_renews_a_lease_for_its_whole_length(bd, write):
    bd.create("A", "--id", "t-a")
    bd.run("ready", "--claim", "--ttl", "1h", "--actor", "ana")
    clock = Clock()
    with clock.open(bd, "ana") as ana, clock.open(bd, "ben") as ben:
        clock.ahead = 60 * MINUTE
        assert freed(ben) == []
        write(ana.tracker)
        clock.ahead = 125 * MINUTE
        ben.tracker.comment("t-a", "Still there?")
        assert freed(ben) == []
        clock.ahead = 131 * MINUTE
        assert freed(ben) == ["t-a"]


def test_a_ttl_needs_a_claim_and_a_length(bd):
    bd.create("A", "--id", "t-a")
    assert "--ttl needs --claim" in bd.fails("update", "t-a", "--ttl", "1h")
    assert "--ttl needs --claim" in bd.fails("ready", "--ttl", "1h")
    assert "more than zero" in bd.fails("update", "t-a", "--claim", "--ttl", "0s")
    assert bd.show("t-a")["status"] == "open"


def test_every_clone_sees_the_length_of_a_confirmed_claim(team):
    ana, ben = team.clone("ana"), team.clone("ben")
    ana.create("A", "--id", "t-a")
    ana.run("update", "t-a", "--claim", "--confirm", "--ttl", "2h")
    ben.run("sync")
    clock = Clock()
    with clock.open(ben, "ben") as project:
        clock.ahead = 120 * MINUTE
        assert freed(project) == []
        clock.ahead = 131 * MINUTE
        assert freed(project) == ["t-a"]


def test_idle_claims_of_another_machine_are_freed_unless_they_await_judges(team):
    ana, ben = team.clone("ana"), team.clone("ben")
    for name in ("t-dead", "t-judged", "t-failed", "t-talked"):
        ana.create(name, "--id", name)
        ana.run("update", name, "--claim")
    for name in ("t-judged", "t-failed"):
        ana.run("bookbag", "submit", name, "--output", "Done")
    team.sync()
    clock = Clock()
    with clock.open(ben, "ben") as project:
        assert freed(project, idle=DAY) == []
        clock.ahead = 2 * DAY
        project.tracker.comment("t-talked", "News")
        for judge in ("cto", "coo"):
            project.bookbag.verdict("t-failed", judge, "FAIL")
        assert freed(project) == []
        assert freed(project, idle=DAY) == ["t-dead"]
        clock.ahead = 4 * DAY
        taken = {each["id"] for each in project.tracker.reclaim(idle=DAY)}
        assert taken == {"t-dead", "t-failed", "t-talked"}
        assert project.tracker.get("t-judged")["assignee"] == "ana"


def test_an_imported_claim_is_as_idle_as_its_record_and_its_children_say(bd):
    started = {"status": "in_progress", "updated_at": "2024-01-01T00:00:00Z"}
    load(
        bd,
        issue("t-held", assignee="gone", **started),
        issue("t-nobodys", **started),
        issue("t-epic", **started),
        issue("t-epic.1", dependencies=[edge("t-epic", "parent-child")]),
    )
    bd.run("note", "t-epic.1", "Under way")
    assert bd.json("reclaim")["count"] == 0
    reclaimed = bd.json("reclaim", "--idle", "1d")["reclaimed"]
    assert {r["id"]: r["previous_owner"] for r in reclaimed} == {"t-held": "gone", "t-nobodys": ""}


def test_the_loser_of_a_merge_hears_of_it_whoever_synced(team):
    ana, ben = team.clone("ana"), team.clone("ben")
    ana.create("A", "--id", "t-a")
    team.sync()
    ana.run("update", "t-a", "--claim")
    ben.run("update", "t-a", "--claim")
    ana.run("sync")
    ben.run("sync", "--actor", "cron")

    for line in (
        *("history t-a", "blame t-a", "log t-a"),
        *("show t-a", "note t-a Done", "comment t-a Done", "heartbeat t-a", "close t-a"),
        *("unclaim t-a", "update t-a --claim", "assign t-a ben", "bookbag submit t-a --output x"),
    ):
        told = ben.attempt(*line.split()).err
        assert told.count("your claim lost to an earlier one by ana") == 1, line
    assert ben.attempt("show", "t-a", "--actor", "cron").err == ""
    ben.run("sync"), ana.run("sync")
    assert ana.attempt("close", "t-a").err == ""
    team.sync()
    assert "you lost your claim: ana closed it" in ben.attempt("show", "t-a").err


@pytest.mark.parametrize(
    ("line", "how"),
    [
        ("unclaim t-a --force", "boss released it"),
        ("reclaim --older-than 0s", "boss reclaimed it"),
        ("assign t-a ben --force", "boss reassigned it"),
        ("close t-a --force", "boss closed it"),
    ],
)
def test_a_claim_that_another_ended_is_told_until_its_loser_writes(bd, line, how):
    bd.create("A", "--id", "t-a")
    bd.run("update", "t-a", "--claim", "--ttl", "1us")
    bd.run(*line.split(), "--actor", "boss")

    assert how in bd.attempt("show", "t-a").err
    assert how in bd.fails("heartbeat", "t-a")
    assert how in bd.attempt("note", "t-a", "My branch is fix-a").err
    assert bd.attempt("show", "t-a").err == ""
    assert bd.json("verify")["ok"]


@pytest.fixture
def meanwhile(monkeypatch):
    """What others do, one thing in each of the waiter's pauses. One that needs its lock fails."""
    steps = []
    monkeypatch.setattr(waiting, "sleep", lambda seconds: steps.pop(0)())
    return steps


@pytest.mark.parametrize("flags", [[], ["--claim"]])
def test_a_wait_ends_as_soon_as_matching_work_is_ready(bd, meanwhile, flags):
    bd.create("First", "--id", "t-a")
    bd.create("Second", "--id", "t-b", "--deps", "t-a", "-l", "web")
    with bd.open(surroundings=Surroundings(lock_timeout_s=0.1)) as other:
        meanwhile += [lambda: other.tracker.create("Other"), lambda: other.tracker.close("t-a")]
        assert bd.ids("ready", "-l", "web", "--wait", "1h", *flags) == ["t-b"]
    assert meanwhile == []
    assert bd.show("t-b")["status"] == ("in_progress" if flags else "open")


def test_a_confirmed_wait_gets_work_from_the_remote(team, meanwhile, monkeypatch):
    ana, ben = team.clone("ana"), team.clone("ben")
    team.sync()
    monkeypatch.setattr(waiting, "RETRY_S", 0.02)
    with beadlog.open(ana.path, actor="ana") as other:
        meanwhile.append(lambda: (other.tracker.create("New", id="t-new"), other.sync()))
        meanwhile += [lambda: None] * 1000
        assert ben.ids("ready", "--claim", "--confirm", "--wait", "1h") == ["t-new"]
    ana.run("sync")
    assert ana.show("t-new")["assignee"] == "ben"


def test_a_wait_that_runs_out_is_an_empty_answer_and_a_hopeless_one_is_refused(bd):
    assert bd.json("ready", "--claim", "--wait", "10ms") == []
    assert "in the past" in bd.fails("ready", "--wait", "1h", "--at", "-1s")
    assert "--explain" in bd.fails("ready", "--wait", "1h", "--explain")
    with bd.open() as project, pytest.raises(beadlog.Refusal, match="within a batch"):
        project.tracker.batch(lambda: project.tracker.claim_ready(wait=DAY))
