"""`bd conflicts`, on two clones that sync through git."""

import pytest


@pytest.fixture
def clones(team):
    """Both have set the title and the priority of t-x, and a memory, Ben later than Ana."""
    ana, ben = team.clone("ana"), team.clone("ben")
    ana.create("First", "--id", "t-x"), ana.create("Calm", "--id", "t-y")
    team.sync()
    for clone, title, priority in ((ana, "Ana's \x1b[2J", 0), (ben, "Ben's", 4)):
        clone.run("update", "t-x", "--title", title, "--priority", priority)
        clone.run("kv", "set", "colour", title)
    team.sync()
    return ana, ben


def test_conflicts_are_shown_and_resolved_one_by_one_for_every_clone(team, clones):
    ana, ben = clones
    assert ana.json("conflicts") == ben.json("conflicts", "list")
    assert ana.ids("conflicts") == ["kv.colour", "t-x", "t-x"]
    shown = ana.run("conflicts", "show", "x", "--field", "title")
    assert [line.split()[0] for line in shown.splitlines()] == ["t-x", "lost", "kept"]
    assert "\x1b" not in shown
    assert ana.run("conflicts", "show", "t-y") == "No conflicts.\n"

    ana.run("conflicts", "resolve", "t-x", "--field", "priority", "--ours")
    (memory,) = ben.json("conflicts", "--kind", "setting")
    ben.run("conflicts", "resolve", "kv.colour", "--take", memory["sides"][0]["event"][:8])
    team.sync()
    assert (ben.show("t-x")["priority"], ben.show("t-x")["title"]) == (0, "Ben's")
    assert ana.json("kv", "get", "colour")["value"].startswith("Ana's")
    assert [entry["field"] for entry in ben.json("conflicts")] == ["title"]

    ben.run("conflicts", "resolve", "--all", "--theirs", "--no-commit")
    team.sync()
    assert (ana.json("conflicts"), ana.show("t-x")["title"][:5]) == ([], "Ana's")


def test_a_request_that_is_unclear_resolves_nothing(team, clones):
    ana, _ = clones
    assert "name the issues" in ana.fails("conflicts", "resolve", "--ours")
    assert "more than one side" in ana.fails("conflicts", "resolve", "t-x", "--ours", "--theirs")
    assert "no issue found" in ana.fails("conflicts", "resolve", "t-zzz")
    assert "no conflict has the side" in ana.fails("conflicts", "resolve", "t-x", "--take", "xyz")
    assert "No merge is open" in ana.run("conflicts", "resolve", "--conclude")
    bystander = team.clone("cy")
    bystander.run("sync")
    assert "no side" in bystander.fails("conflicts", "resolve", "t-x", "--ours")
    assert "several sides" in bystander.fails("conflicts", "resolve", "t-x", "--theirs")
    assert len(ana.json("conflicts")) == len(bystander.json("conflicts")) == 3
