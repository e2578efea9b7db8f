"""`bd sync` and `bd dolt` as agents call them."""

import pytest


@pytest.mark.parametrize("command", ["sync", "dolt push --force", "dolt pull"])
def test_with_no_remote_there_is_nothing_to_do(bd, command):
    assert bd.json(*command.split())["status"] == "no-remote"


def test_sync_answers_with_bds_keys_and_takes_its_flags(team):
    report = team.clone("ana").json("sync", "-y", "--attempts", "5", "--strategy", "ours")
    expected = {"status": "ok", "attempts": 1, "conflicts": [], "conflicts_live": False}
    assert report.items() >= (expected | {"rows_corrected": 0, "pushed": True}).items()


def test_origin_is_left_alone_on_request(team):
    ana = team.clone("ana")
    assert ana.json("sync", "--no-adopt")["status"] == "no-remote"
    assert not ana.json("sync", env={"BD_NO_PUSH": "true"})["pushed"]
    assert "read-only" in ana.fails("sync", "--readonly")
    assert ana.json("sync", "--no-adopt", "--remote", "origin")["pushed"]


def test_status_counts_what_is_unsent_with_the_remote_away(team):
    ana, ben = team.clone("ana"), team.clone("ben")
    ben.run("sync")
    ana.create("unsent")
    ana.run("dolt", "pull")
    team.remote.rename(team.root / "away")
    [origin] = ana.json("sync", "status")["remotes"]
    assert origin["default"] and origin["unsent_by_stream"] == {"tracker": 2, "bookbag": 0}
    assert "2 events to send" in ana.run("dolt", "status")


def test_remotes_are_added_listed_and_removed_without_touching_gits(bd):
    for name in ("one", "two"):
        bd.run("dolt", "remote", "add", name, f"/nowhere/{name}.git")
    assert [each["name"] for each in bd.json("dolt", "remote", "list")] == ["one", "two"]
    assert bd.git("remote") == ""
    assert "several remotes (one, two)" in bd.fails("sync")
    assert "already exists" in bd.fails("dolt", "remote", "add", "one", "/elsewhere")
    assert "Dolt remote" in bd.fails("dolt", "remote", "add", "hub", "dolthub://a/b")
    bd.run("dolt", "remote", "remove", "one")
    assert "no remote called 'one'" in bd.fails("sync", "--remote", "one")


@pytest.mark.parametrize("command", ["start", "set port 3307 --update-config"])
def test_dolts_server_commands_say_what_to_use(bd, command):
    assert "beadlog has none" in bd.fails("dolt", *command.split())


def test_commit_has_nothing_to_do(bd):
    assert "Nothing to commit" in bd.run("dolt", "commit", "-m", "end of session")


@pytest.mark.parametrize("variable", ["BD_SYNC_TIMEOUT", "BD_SYNC_REF_PREFIX"])
def test_a_bad_setting_is_named(team, variable):
    assert "'*:x'" in team.clone("ana").fails("sync", env={variable: "*:x"})
