"""Peers that are other repositories, bare remotes and servers."""

import json
import os

import pytest

from tests.harness import git, skip_on_windows


def titles(clone):
    return sorted(issue["title"] for issue in clone.json("list"))


def bare(team, name):
    git(team.root, "init", "-q", "--bare", name)
    return team.root / name


def test_three_repositories_in_a_ring_converge(team):
    skip_on_windows("git")
    ring = [team.project(name, actor=name, prefix=name) for name in ("north", "east", "west")]
    for project, following in zip(ring, [*ring[1:], ring[0]], strict=True):
        issue = project.create(f"From {project.path.name}")
        project.run("bookbag", "submit", issue, "--output", "Done")
        project.run("federation", "add-peer", "next", following.path)

    for project in ring * 2:
        project.run("federation", "sync")

    assert [len(titles(project)) for project in ring] == [3, 3, 3]
    assert len({project.json("verify")["state_digest"] for project in ring}) == 1


def test_a_failing_peer_sets_the_exit_code_and_stops_no_other(team, bd):
    bd.create("Shared")
    bd.run("federation", "add-peer", "away", team.root / "nowhere.git")
    bd.run("federation", "add-peer", "hub", bare(team, "hub.git"))

    result = bd.attempt("federation", "sync", "--json")

    away, hub = json.loads(result.out)["results"]
    assert (result.code, away["Pushed"], hub["Pushed"], hub["Error"]) == (1, False, True, None)
    assert "Error: away:" in result.err
    statuses = bd.json("federation", "status")["peers"]
    assert [(each["Reachable"], each["Status"]["LocalAhead"]) for each in statuses] == [
        (False, -1),
        (True, 0),
    ]


@pytest.mark.parametrize("stream", ["tracker", "bookbag"])
def test_a_peer_can_be_given_one_stream_alone(team, bd, stream):
    hub, reader = bare(team, "hub.git"), team.project("reader")
    bd.run("bookbag", "submit", bd.create("Judged"), "--output", "Done")
    bd.run("federation", "add-peer", "hub", hub, "--only", stream)
    reader.run("federation", "add-peer", "hub", hub)

    bd.run("federation", "sync")
    assert git(hub, "for-each-ref", "--format=%(refname)").split() == [f"refs/beads/{stream}/main"]
    reader.run("federation", "sync")

    assert bool(reader.json("list")) == (stream == "tracker")
    assert bool(reader.json("bookbag", "list")) == (stream == "bookbag")


def test_status_counts_both_ways_and_adopts_nothing(team, bd):
    hub, other = bare(team, "hub.git"), team.project("other")
    for project in (bd, other):
        project.run("federation", "add-peer", "hub", hub)
    for project in (bd, other, bd):
        project.run("federation", "sync")
    other.create("One"), other.create("Two"), bd.create("Ours")
    other.run("federation", "sync")

    assert "hub: 1 ahead, 2 behind" in bd.run("federation", "status")
    assert titles(bd) == ["Ours"]


def test_a_postgresql_server_can_be_a_peer(team, bd, postgres):
    other, url = team.project("other"), postgres.url()
    bd.create("Through the server")
    for project in (bd, other):
        project.run("federation", "add-peer", "db", url)
        project.run("federation", "sync")

    assert titles(other) == ["Through the server"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["1st", "/srv/x.git"], "invalid peer name"),
        (["hub", "/srv/x.git"], "already exists"),
        (["new", "/srv/x.git", "--sovereignty", "T9"], "invalid sovereignty tier"),
        (["new", "dolthub://org/db"], "Dolt remote"),
        (["new", "https://me:s3cret@127.0.0.1/x.git"], "never stored"),
        (["new", "https://127.0.0.1/x.git", "-p", "s3cret"], "stores no password"),
        (["new", "/elsewhere/x.git"], "allowed-remote-patterns"),
    ],
)
def test_a_bad_peer_is_refused_and_not_recorded(bd, arguments, cause):
    bd.run("config", "set", "federation.allowed-remote-patterns", os.path.abspath("/srv/*"))
    bd.run("federation", "add-peer", "hub", "/srv/hub.git")

    refusal = bd.fails("federation", "add-peer", *arguments)

    assert cause in refusal
    assert "s3cret" not in refusal
    assert [peer["Name"] for peer in bd.json("federation", "list-peers")] == ["hub"]


def test_a_removed_peer_is_not_synced(bd):
    bd.run("federation", "add-peer", "hub", "https://127.0.0.1/x.git", "-u", "me")
    assert "https://me@127.0.0.1/x.git" in (bd.beads / "config.local.yaml").read_text()

    bd.run("federation", "remove-peer", "hub")

    assert "no federation peers configured" in bd.fails("federation", "sync")
