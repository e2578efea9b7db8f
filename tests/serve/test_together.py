"""Many requests at once, beside the CLI, a remote and other servers."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import islice
from threading import Event

import pytest

from beadlog.eventstore.errors import Failure
from beadlog.eventstore.store import Store
from beadlog.eventstore.stream import Stream
from beadlog.projections.audit import journal, journal_pages
from beadlog.projections.tracker.service import Tracker
from beadlog.serve import entrance, lanes
from beadlog.serve.project import Project
from beadlog.serve.routes import events
from beadlog.sync.confirmed import writer
from beadlog.sync.git.mailbox import GitMailbox
from beadlog.sync.mailbox import RemoteFailure
from beadlog.sync.postgres.mailbox import PostgresMailbox
from tests.serve.served import serving


def piled_up(bd, api, requests):
    """Each reply, of writes that had to wait together for the lock."""
    with bd.open() as project, ThreadPoolExecutor(len(requests) + 1) as pool:
        with project.tracker_store.lock():
            pool.submit(api.send, "DELETE", "memories/absent")
            time.sleep(0.2)
            replies = [pool.submit(api.send, *request) for request in requests]
            assert api.get("ready:count")["total"] >= 0, "a read does not wait for the writers"
            time.sleep(0.5)
        return [reply.result() for reply in replies]


def creation(actor, **fields):
    return "POST", "issues", {"actor": actor, "title": actor, "issue_type": "task", **fields}


def test_waiting_writes_share_an_append_and_no_refusal(bd, api, monkeypatch):
    appends, append = [], Stream.append
    monkeypatch.setattr(Stream, "append", lambda *given: appends.append(1) or append(*given))
    missing = [{"target_id": "t-absent", "type": "blocks"}]
    requests = [creation(f"a{n}", dependencies=missing if n % 2 else []) for n in range(10)]

    replies = piled_up(bd, api, requests)

    assert [reply.status for reply in replies] == [200, 400] * 5 and len(appends) < 5
    assert {(row["title"], row["created_by"]) for row in bd.json("list")} == {
        (f"a{n}", f"a{n}") for n in range(0, 10, 2)
    }
    with bd.open() as project:
        assert all(e.header.ends_transaction for e in project.tracker_store.events("tracker"))
    assert bd.json("verify")["ok"]


def test_a_provenance_does_not_pass_to_the_writes_that_share_its_append(bd, api):
    def batch(actor, **fields):
        items = [{"kind": "create", "create": {"title": actor, "issue_type": "task", **fields}}]
        return "POST", "issues:batchApply", {"actor": actor, "items": items, "provenance": actor}

    piled_up(bd, api, [batch("a"), creation("b"), batch("c", status="unheard of"), creation("d")])

    logged = bd.json("log", "--type", "created")
    assert {e["actor"]: e.get("provenance") for e in logged} == {"a": "a", "b": None, "d": None}


def test_of_writes_from_one_revision_one_wins_and_learns_the_next(bd, api):
    id = api.create("Wanted")
    guard = {"actor": "ana", "expected_version": bd.show(id)["revision"]}
    requests = [("PATCH", f"issues/{id}", guard | {"patch": {"notes": f"{n}"}}) for n in range(6)]

    (won,) = (r.json for r in piled_up(bd, api, [*requests, creation("x")])[:-1] if r.status == 200)

    assert (won["revision"], won["issue"]["notes"]) == (
        bd.show(id)["revision"],
        bd.show(id)["notes"],
    )


def test_a_fault_in_one_write_is_its_own_and_is_not_revealed(bd, api, monkeypatch):
    id = api.create("Wanted")
    monkeypatch.setattr(Tracker, "claim", lambda *given: 1 / 0)

    replies = piled_up(
        bd, api, [creation("a"), ("POST", f"issues/{id}:claim", {"actor": "a"}), creation("b")]
    )

    assert [reply.status for reply in replies] == [200, 500, 200] and len(bd.json("list")) == 3
    assert "detail" not in replies[1].json


def test_a_question_to_the_outside_that_fails_is_that_writes_own(bd, api, monkeypatch):
    id = api.create("Wanted")

    def claim(tracker, id):
        return tracker._outside.ask("question", lambda: 1 / 0, guess={})

    monkeypatch.setattr(Tracker, "claim", claim)

    replies = piled_up(bd, api, [creation("a"), ("POST", f"issues/{id}:claim", {"actor": "a"})])

    assert [reply.status for reply in replies] == [200, 500] and len(bd.json("list")) == 2


def test_a_wisp_that_is_not_stored_gets_no_200_from_anothers_write(bd, postgres, monkeypatch):
    bd.run("server", "use", postgres.url())
    adopt = Store.adopt

    def adopt_no_wisp(store, stream, offered):
        if stream == "local":
            raise Failure("the disk is full")
        return adopt(store, stream, offered)

    with serving(bd) as api:
        api.create("Stored", ephemeral=True)
        monkeypatch.setattr(Store, "adopt", adopt_no_wisp)
        replies = piled_up(bd, api, [creation("a"), creation("b", ephemeral=True)])
    assert [reply.status for reply in replies] == [200, 500]


def lose_the_next_reply(patch, mailbox):
    append = mailbox.append

    def away(*arguments):
        raise RemoteFailure("the connection dropped")

    def dropped(*arguments):
        append(*arguments)
        patch.setattr(mailbox, "fetch", away)
        away()

    patch.setattr(mailbox, "append", dropped)
    patch.setattr(writer, "_PAUSES_AFTER_A_LOST_REPLY_S", (0,))


@pytest.mark.parametrize("mailbox", [GitMailbox, PostgresMailbox])
def test_a_claim_whose_reply_was_lost_goes_to_its_actor_after_a_restart(team, request, mailbox):
    clone = team.clone("host")
    ids = [clone.create(f"Task {n}", "-p", str(n)) for n in range(4)]
    if mailbox is GitMailbox:
        clone.run("config", "set", "claim.confirm", "true")
    else:
        clone.run("server", "use", request.getfixturevalue("postgres").url())

    def claim(actor):
        return api.post("issues:claimNext", actor=actor)["claimed"]["id"]

    with serving(clone) as api, pytest.MonkeyPatch.context() as patch:
        assert claim("ben") == ids[0]
        lose_the_next_reply(patch, mailbox)
        assert api.refusal("issues:claimNext", actor="ana")["status"] == 500
    with serving(clone) as api:
        assert [claim("ben"), claim("ana"), claim("ana")] == [ids[2], ids[1], ids[3]]


def test_writes_that_wait_for_git_and_for_github_hold_no_other_up(team, monkeypatch):
    ana = team.clone("ana")
    wanted, gated = ana.create("Wanted"), ana.create("Gated")
    ana.run("config", "set", "claim.confirm", "true")
    at_git, at_github, may_go = Event(), Event(), Event()
    append, close = GitMailbox.append, Tracker.close

    def wait(arrival):
        arrival.set()
        assert may_go.wait(20)

    def ask_and_close(tracker, *given, **named):
        tracker._outside.ask("GitHub", lambda: wait(at_github), guess=None)
        return close(tracker, *given, **named)

    monkeypatch.setattr(GitMailbox, "append", lambda *given: wait(at_git) or append(*given))
    monkeypatch.setattr(Tracker, "close", ask_and_close)
    with serving(ana) as api, ThreadPoolExecutor(2) as pool:
        slow = [
            pool.submit(api.post, f"issues/{to}") for to in (f"{wanted}:claim", f"{gated}:close")
        ]
        assert at_git.wait(20) and at_github.wait(20)
        assert api.create("Quick") in api.ids("ready")
        assert not any(each.done() for each in slow)
        may_go.set()
        assert [each.result()["issue"]["status"] for each in slow] == ["in_progress", "closed"]
    assert len(ana.json("list")) == 2 and ana.json("verify")["ok"]


def test_a_changed_config_file_is_noticed_after_a_write_of_a_setting(bd, monkeypatch):
    monkeypatch.setattr(lanes, "_CONFIG_CHECK_S", 600)
    with serving(bd) as api:
        opened, beside = [], Project.beside
        monkeypatch.setattr(Project, "beside", lambda origin: opened.append(1) or beside(origin))
        bd.run("config", "set", "sync.timeout", "5")
        api.call("PUT", "config/custom.colour", {"value": "red"})
        monkeypatch.setattr(lanes, "_CONFIG_CHECK_S", 0)
        api.create("First")
        api.create("Second")
    assert opened == [1]


def test_a_claim_that_the_remote_cannot_confirm_fails_alone(team):
    ana = team.clone("ana")
    first, second = ana.create("First"), ana.create("Second")
    ana.run("config", "set", "claim.confirm", "true")
    with serving(ana) as api:
        assert api.post(f"issues/{first}:claim", actor="ben")["issue"]["assignee"] == "ben"
        team.remote.rename(team.root / "away.git")
        claim = ("POST", f"issues/{second}:claim", {"actor": "ben"})
        assert [reply.status for reply in piled_up(ana, api, [claim, creation("a")])] == [503, 200]
    assert ana.show(second)["status"] == "open"


def test_a_write_that_cannot_have_the_lock_is_told_to_try_again(bd, monkeypatch):
    monkeypatch.setattr(lanes, "WAIT_S", 0.3)
    with serving(bd) as api, bd.open() as project, project.tracker_store.lock():
        reply = api.send(*creation("a"))
    assert (reply.status, reply.json["code"], reply.headers["Retry-After"]) == (503, "busy", "5")
    assert bd.json("list") == []


def test_two_servers_on_one_database_claim_each_issue_once(team, postgres):
    url, clones = postgres.url(), [team.project(name) for name in ("east", "west")]
    for clone in clones:
        clone.run("server", "use", url)
    with serving(clones[0]) as east, serving(clones[1]) as west, ThreadPoolExecutor(12) as pool:
        assert east.get("context")["project_id"] == west.get("context")["project_id"]
        ids = [east.create(f"Task {n}") for n in range(8)]
        apis = [east, west] * 6
        claims = pool.map(lambda n: apis[n].post("issues:claimNext", actor=f"a{n}"), range(12))
        held = [(c["claimed"]["id"], c["claimed"]["assignee"]) for c in claims if c]

        assert sorted(id for id, _ in held) == sorted(ids)
        for api in (east, west):
            assert {(i["id"], i["assignee"]) for i in api.get("issues")["items"]} == set(held)
        revision = west.patch(ids[0], {"notes": "West"})["revision"]
        assert east.patch(ids[0], {"notes": "East"}, expected_version=revision)["changed"]


def test_a_resumed_stream_misses_and_repeats_nothing(team, monkeypatch):
    monkeypatch.setattr(events, "POLL_S", 0.02)
    ana, ben = team.clone("ana"), team.clone("ben")
    received = []

    def listen(api, count):
        resumed = {"Last-Event-ID": received[-1]["id"]} if received else {}
        with api.watch(0, resumed) as frames:
            assert next(frames) == {"retry": "3000"}
            ana.create("While it listens")
            received.extend(islice(frames, count))

    with serving(ana) as api:
        api.post(f"issues/{api.create('Over HTTP')}:close")
        listen(api, 2)
        ben.create("On another clone")
        team.sync()
        listen(api, 2)
    ana.create("While the server is down")
    with serving(ana) as api:
        listen(api, 3)
        assert api.get("events?since=99") == {"head": 7, "records": []}
        assert api.send("GET", "events:watch?since=0", None, {"Last-Event-ID": "x"}).status == 400

    assert [frame["id"] for frame in received] == list("1234567")
    exported = ana.run("events", "export").splitlines()
    assert [json.loads(frame["data"]) for frame in received] == list(map(json.loads, exported))


def test_pages_of_events_agree_with_the_command_wherever_they_start(bd, api, monkeypatch):
    monkeypatch.setattr(journal_pages, "RECENT_ROWS", 3)
    id = api.create("Busy")
    for number in range(14):
        api.patch(id, {"notes": f"Note {number}"})
    rows = list(map(json.loads, bd.run("events", "export").splitlines()))
    for since, limit in [(13, 5), (0, 2), (14, 1), (2, 9), (1, 1), (9, 9), (5, 1), (8, 2)]:
        assert api.get(f"events?since={since}&limit={limit}")["records"] == rows[since:][:limit]


def test_readers_that_are_far_behind_do_not_restart_each_others_replay(bd, api, monkeypatch):
    monkeypatch.setattr(journal_pages, "RECENT_ROWS", 2)
    api.post("issues:batchCreate", items=[{"title": "Task", "issue_type": "task"}] * 40)
    starts, cursor = [], journal.Cursor
    monkeypatch.setattr(journal, "Cursor", lambda *given: starts.append(1) or cursor(*given))

    for since in (start + step for step in range(4) for start in (0, 10, 20, 36)):
        assert api.get(f"events?since={since}&limit=1")["records"][0]["seq"] == since + 1

    assert len(starts) == 4


def test_a_slow_stream_is_not_sent_what_was_redacted_while_it_waited(bd, api):
    id = api.create("Large", description="x" * 1_000_000)
    for number in range(20):  # Each record has the whole issue, so they overflow every buffer.
        api.patch(id, {"title": f"Large {number}"})
    leaky = api.create("Leaky")
    api.call("POST", f"issues/{leaky}/comments", {"author": "ana", "text": "hunter2"})
    (leak,) = api.get("events?since=22")["records"]

    with api.watch(0) as frames:
        list(islice(frames, 2))
        bd.run("redact", leak["hash"], "--reason", "A password")
        time.sleep(events._FRESH_S)
        sent = next(frame for frame in frames if frame["id"] == "23")

    assert leak["comment"]["text"] == "hunter2" and "hunter2" not in sent["data"]


def test_redacted_text_leaves_the_events_at_once(bd, api):
    id = api.create("Leaky")
    api.call("POST", f"issues/{id}/comments", {"author": "ana", "text": "hunter2"})
    records = api.get("events?since=0")["records"]
    assert "hunter2" in str(records)

    bd.run("redact", records[-1]["hash"], "--reason", "A password")

    assert "hunter2" not in str(
        [api.get("events?since=0"), api.get(f"issues/{id}?include_comments=1")]
    )


@pytest.mark.parametrize("path", ["events?since=0", "events:watch?since=0"])
def test_the_journal_can_be_turned_off(bd, path):
    bd.run("config", "set", "events-journal", "false")
    with serving(bd) as api:
        assert api.refusal(path, "GET") == {"status": 409, "code": "events_journal_disabled"}


def test_streams_are_limited_and_a_closed_one_frees_its_place(api, monkeypatch):
    for name, value in {"MAX_STREAMS": 2, "POLL_S": 0.02, "HEARTBEAT_S": 0.05}.items():
        monkeypatch.setattr(events, name, value)
    for _ in range(2):
        with ExitStack() as streams:
            for _ in range(2):
                frames = streams.enter_context(api.watch(0))
                assert list(islice(frames, 2))[1] == {"": "heartbeat"}
            assert api.send("GET", "events:watch?since=0").headers["Retry-After"] == "30"
        time.sleep(0.5)


def test_a_stream_that_nobody_reads_holds_nobody_up(api, monkeypatch):
    id = api.create("Large", description="x" * 1_000_000)
    for number in range(20):  # Each record has the whole issue, so they overflow every buffer.
        api.patch(id, {"title": f"Large {number}"})

    with api.watch(0), api.watch(21) as frames:
        new = api.create("Small")
        assert json.loads(list(islice(frames, 2))[1]["data"])["issue_id"] == new

        monkeypatch.setattr(entrance, "MAX_CONNECTIONS", 2)
        monkeypatch.setattr(entrance, "PATIENCE_S", 0.1)
        newer = api.create("In the place of the stream that is not read")
        assert json.loads(next(frames)["data"])["issue_id"] == newer
