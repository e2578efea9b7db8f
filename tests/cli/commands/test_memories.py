import json


def test_a_memory_is_named_after_its_first_words_and_can_be_replaced(bd):
    assert bd.run("remember", "Run `make lint`, then push!") == (
        "Remembered [run-make-lint-then-push]: Run `make lint`, then push!\n"
    )
    assert (
        bd.json("remember", "Just push", "--key", "run-make-lint-then-push")["action"] == "updated"
    )
    assert bd.run("remember", "run-make-lint-then-push") == "Just push\n"
    assert bd.run("memories", "JUST") == (
        'Memories matching "JUST":\n\n  run-make-lint-then-push\n    Just push\n'
    )
    assert "--key" in bd.fails("remember", "?!")


def test_a_forgotten_memory_is_missing(bd):
    bd.run("remember", "Text", "--key", "k")
    assert bd.run("forget", "k") == "Forgot [k]: Text\n"
    for command, found in (("recall", False), ("forget", "false")):
        result = bd.attempt(command, "k", "--json")
        assert (result.code, json.loads(result.out)["found"]) == (1, found)


def test_pairs_sync_and_stay_apart_from_memories(team):
    ana, ben = team.clone("ana"), team.clone("ben")
    ana.run("kv", "set", "colour", "teal")
    ana.run("remember", "Text", "--key", "k")
    team.sync()
    assert ben.run("kv", "list") == "Key-Value Store:\n  colour = teal\n"
    assert ben.run("recall", "k") == "Text\n"
    assert "hold memories" in ben.fails("kv", "clear", "memory.k")
    ben.run("kv", "clear", "colour")
    assert ben.fails("kv", "get", "colour") == "colour (not set)\n"
