"""Workspaces that write through a real PostgreSQL."""

import json
import socket
import threading
from contextlib import contextmanager, nullcontext

import pytest

from beadlog.projections import Refusal
from beadlog.sync.confirmed.server import connect
from tests.harness import IS_WINDOWS
from tests.postgres import free_port, join


@contextmanager
def stopped(postgres):
    postgres.stop()
    try:
        yield
    finally:
        postgres.start()


def files_of(clone):
    return {path: path.read_bytes() for path in clone.beads.rglob("*") if path.is_file()}


def test_every_write_is_checked_against_everyones_and_seen_at_once(pair):
    ana, ben = pair
    issue = ana.create("Shared")
    ben.run("update", issue, "--claim")
    ben.run("bookbag", "submit", issue, "--output", "Done")

    assert "already claimed by ben" in ana.fails("update", issue, "--claim")
    assert ana.json("bookbag", "show", issue)["output"] == "Done"
    assert ana.json("verify")["state_digest"] == ben.json("verify")["state_digest"]


@pytest.mark.parametrize("undo", ["checkout -q older", "reset -q --hard older", "stash -q -u"])
def test_git_does_not_switch_server_mode_off(team, url, undo):
    ana = team.repository("ana", actor="ana")
    ana.git("commit", "--allow-empty", "-m", "Start")
    ana.git("branch", "older")
    ana.run("init", "--server", url, "--prefix", "t")
    if "stash" not in undo:
        ana.git("add", "-A")
        ana.git("commit", "-m", "Use the server")
    ana.git(*undo.split())
    ben = join(team, "ben", url)
    ben.run("update", issue := ben.create("Shared"), "--claim")

    refusal = ana.fails("update", issue, "--claim")

    assert "already claimed by ben" in refusal and "until `bd server leave`" in refusal
    ana.run("server", "leave")
    assert ana.attempt("list").err == "" and ana.json("config", "get", "server.url")["value"] == ""


def test_doctor_does_not_take_the_servers_url_for_a_stray_key(pair):
    assert "no effect" not in pair[0].run("doctor")


def test_a_new_clone_catches_up_a_page_of_batches_at_a_time(team, url, monkeypatch):
    monkeypatch.setattr("beadlog.sync.postgres.mailbox._PAGE_BATCHES", 2)
    monkeypatch.setattr("beadlog.eventstore.folding.CHUNK_EVENTS", 2)
    ana = join(team, "ana", url)
    made = [ana.create("Some", "-d", "x" * size) for size in (1, 70_000, 1, 1, 70_000, 1)]

    ben = join(team, "ben", url)

    assert sorted(ben.ids("list")) == sorted(made)
    assert ana.json("verify")["state_digest"] == ben.json("verify")["state_digest"]


def test_with_the_server_down_reads_warn_and_writes_fail(pair, postgres):
    ana, _ = pair
    issue = ana.create("Before")
    with stopped(postgres):
        result = ana.attempt("list", "--json")
        refusal = ana.fails("create", "During")

    assert [each["id"] for each in json.loads(result.out)] == [issue]
    assert result.err.count("may be out of date") == 1
    assert "cannot reach the server" in refusal
    assert ana.ids("list") == [issue]
    ana.create("After")


def test_a_workspace_moves_to_a_server_and_back_and_still_syncs_to_git(team, url):
    ana, offline = team.clone("ana"), team.clone("offline")
    titles = {"Embedded", "On the server", "By git", "Embedded again"}
    ana.create("Embedded")
    ana.run("server", "use", url)
    ben = join(team, "ben", url)
    ben.create("On the server")
    offline.create("By git")
    offline.run("sync")

    ana.run("sync")
    assert {each["title"] for each in ben.json("list")} == titles - {"Embedded again"}
    ben.run("close", ben.create("Last word"))
    ana.run("server", "leave")
    ana.create("Embedded again")
    team.sync()

    assert ana.json("server", "status")["mode"] == "embedded"
    assert {each["title"] for each in offline.json("list", "--all")} == titles | {"Last word"}


def test_a_fresh_clone_of_the_project_is_in_server_mode_by_its_tracked_config(team, pair):
    ana, _ = pair
    issue = ana.create("Shared")
    ana.git("add", ".beads")
    ana.git("commit", "-m", "Track the workspace")
    cy = team.repository("cy", actor="cy")
    cy.git("pull", ana.path)

    assert cy.ids("ready", "--claim") == [issue]
    assert ana.show(issue)["assignee"] == "cy"


def test_bds_own_flags_name_the_server(team, postgres):
    clone = team.repository()
    place = ("--server-host", "127.0.0.1", "--server-port", postgres.port, "--server-user", "bd")
    clone.run("init", "--server", *place, "--database", "by flags")
    clone.create("Stored")

    assert postgres.execute("by%20flags", "SELECT count(*) FROM beadlog_batches") == [(2,)]


def test_a_password_is_never_stored_or_printed(team, postgres):
    clone = team.repository()
    url = postgres.url(user="guarded")
    results = [
        clone.attempt("init", f"--server={url.replace('@', ':s3cret%2Fpw@')}"),
        clone.attempt("create", "No password"),
        clone.attempt("create", "Wrong password", env={"PGPASSWORD": "s3cret-typo"}),
        clone.attempt("server", "use", url.replace("@", ":s3cret/pw@")),
        clone.attempt("server", "use", url.replace("@", ":s3cret%zz@")),
        clone.attempt("create", "Right password", env={"PGPASSWORD": "s3cret/pw"}),
    ]

    assert [result.code for result in results] == [0, 1, 1, 1, 1, 0]
    assert "PGPASSWORD" in results[1].err
    assert "authentication" in results[2].err
    assert not any("s3cret" in result.out + result.err for result in results)
    assert not any(b"s3cret" in content for content in files_of(clone).values())


@pytest.mark.parametrize("length", [74, ord("N"), ord("S"), ord("E")])
def test_a_dolt_or_mysql_server_is_named_as_such(team, length):
    pytest.importorskip("psycopg")
    greeting = (bytes([length, 0, 0, 0, 10]) + b"8.0.33-Dolt\0").ljust(length + 4, b"\1")

    def greet(listener):
        while True:
            try:
                connection, _ = listener.accept()
            except OSError:
                return
            with connection:
                connection.sendall(greeting)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=greet, args=(listener,), daemon=True).start()
        clone, port = team.repository(), listener.getsockname()[1]
        refusal = clone.fails("init", "--server-host", "127.0.0.1", "--server-port", port)
        if not IS_WINDOWS:  # There, closing ends the wait for a connection.
            listener.shutdown(socket.SHUT_RDWR)

    assert "Dolt or MySQL server" in refusal
    assert not clone.beads.exists()


def test_a_server_that_is_not_there_leaves_the_workspace_as_it_was(bd):
    pytest.importorskip("psycopg")

    assert "cannot reach" in bd.fails("server", "use", f"postgresql://127.0.0.1:{free_port()}/x")
    assert "Dolt or MySQL" in bd.fails("server", "use", "mysql://root@127.0.0.1/x")
    bd.create("Still embedded")


def test_a_server_restored_from_a_backup_is_refilled(pair, postgres, url):
    ana, ben = pair
    ana.create("In the backup")
    ana.create("After the backup")
    newest = "(SELECT max(position) FROM beadlog_batches)"
    postgres.execute(
        url.rpartition("/")[2], f"DELETE FROM beadlog_batches WHERE position = {newest}"
    )

    ben.create("Takes the same position")
    ana.create("Carries the lost one")

    assert len(ana.ids("list")) == len(ben.ids("list")) == 4


@pytest.mark.parametrize("is_reachable", [True, False])
def test_doctor_restores_a_damaged_log_from_the_server(pair, postgres, is_reachable):
    ana, _ = pair
    issues = [ana.create(title) for title in ("Damaged", "Sound")]
    (segment,) = ana.beads.glob("log/tracker/own-*.seg")
    segment.write_bytes(segment.read_bytes().replace(b"Damaged", b"Dam4ged"))

    with nullcontext() if is_reachable else stopped(postgres):
        told = ana.attempt("doctor", "--fix").out

    assert ("nothing is missing" in told) == is_reachable
    assert ("could not restore from the server" in told) != is_reachable
    assert bool(ana.json("log", "--type", "lost")) != is_reachable
    if is_reachable:
        assert sorted(ana.ids("list")) == sorted(issues)


def test_a_read_only_reader_is_up_to_date_and_stores_nothing(pair):
    ana, ben = pair
    issue = ana.create("Fresh")
    before = {path: data for path, data in files_of(ben).items() if "cache" not in path.parts}

    assert ben.ids("list", "--readonly") == [issue]
    assert before == {
        path: data for path, data in files_of(ben).items() if "cache" not in path.parts
    }


def test_wisps_stay_on_their_machine(pair):
    ana, ben = pair
    wisp = ana.create("Passing", "--ephemeral")

    assert ana.ids("list", "--include-ephemeral") == [wisp]
    assert ben.ids("list", "--include-ephemeral") == []


def test_a_program_connects_once_and_outlives_a_restart_of_the_server(pair, postgres):
    ana, ben = pair
    with ana.open() as workspace:
        with pytest.raises(Refusal, match="server mode"):
            workspace.tracker.create("Would bypass the server")
        tracker = connect(workspace).tracker
        first = tracker.create("First")["id"]
        with stopped(postgres):
            pass
        ben.run("close", first)

        assert tracker.show(first)["status"] == "closed"
        assert tracker.create("Second")["id"] in ben.ids("list")


def test_moving_to_another_server_takes_along_what_this_clone_had_not_read(pair, postgres):
    ana, ben = pair
    issue = ben.create("Only on the first server")

    ana.run("server", "use", postgres.url())

    assert ana.ids("list") == [issue]


def test_a_workspace_with_a_broken_url_can_still_leave(bd):
    (bd.beads / "config.yaml").write_text("server.url: mysql://db/shop\n")

    bd.fails("create", "Nowhere to go")
    bd.run("server", "leave", "--force")
    bd.create("Embedded")


def test_the_past_is_caught_up_with_too(pair):
    ana, ben = pair
    issue = ana.create("Fresh")

    assert ben.ids("list", "--at", ana.json("log", issue)[-1]["hash"]) == [issue]


def test_a_client_that_stalls_in_the_queue_holds_nobody_up_and_still_writes(pair, monkeypatch):
    from beadlog.sync.postgres import mailbox

    ana, ben = pair
    monkeypatch.setattr(mailbox, "_BEGIN", mailbox._BEGIN.replace("5s", "200ms"))
    with ana.open() as workspace:
        tracker, overtaking = connect(workspace).tracker, []

        def stall():
            overtaking[:] = overtaking or [ben.create("Overtakes")]
            return tracker.create("Stalls")["id"]

        stalled = tracker.batch(stall)

    assert sorted(ben.ids("list")) == sorted([stalled, *overtaking])


def test_a_listener_may_write(pair):
    ana, ben = pair
    with ana.open() as workspace:
        tracker = connect(workspace).tracker
        workspace.listeners.append(lambda _: workspace.listeners.pop() and tracker.create("Echo"))
        tracker.create("Call")

    assert len(ben.ids("list")) == 2
