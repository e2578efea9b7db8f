"""`bd search --full-text`, and the index that it keeps in the cache."""

import shutil
from contextlib import nullcontext

import pytest

from beadlog.eventstore.store import Store, Surroundings
from tests.harness import as_plain_user

INDEX = "cache/tracker.index"


def found(clone, *words):
    return clone.ids("search", "--full-text", *words)


def holding(clone, text):
    files = (path for path in clone.beads.rglob("*") if path.is_file())
    return [path.name for path in files if text in path.read_bytes()]


def test_words_are_found_in_any_order_and_any_text_with_their_passage(bd):
    filler = "Nothing to see here. " * 30
    bd.create("Solver diverges", "--id", "t-a", "-d", f"{filler}Près du point critique. {filler}")
    bd.create("Other", "--id", "t-b", "--design", "A cache", "--notes", "The solver is slow")
    bd.run("comment", "t-b", "First remark")
    second = bd.json("comment", "t-b", "Helium fails\nat low temperatures")["id"]
    bd.run("close", "t-b", "--reason", "Fixed upstream")

    def match(*words):
        (row,) = bd.json("search", "--full-text", *words)
        return row["match"]

    assert found(bd, "solver") == ["t-a", "t-b"]
    assert found(bd, "solver", "--reverse") == found(bd, "solver", "--sort", "title")
    assert found(bd, "solver", "--status", "closed") == ["t-b"]
    assert found(bd, "solver", "-n", "1") == ["t-a"]
    assert found(bd, "helium critique") == found(bd, '"fails helium"') == []
    assert match("temperature", "FAILING") == {
        "field": "comment",
        "comment_id": second,
        "text": "Helium fails at low temperatures",
    }
    places = [match(word)["field"] for word in ("diverg*", "cache", "slow", "upstream")]
    assert places == ["title", "design", "notes", "close_reason"]
    passage = match("critique pres solver")["text"]
    assert passage[0] == passage[-1] == "…" and "Près du point critique" in passage
    assert len(passage) <= 202
    assert f"comment {second}: Helium fails" in bd.run("search", "--full-text", "helium")


def test_a_query_is_words_and_never_the_syntax_of_the_index(bd):
    bd.create("Title: NOT near(a-b) c++ or x_y", "--id", "t-a")
    for text in ("title:", "NOT", "NEAR(a-b", 'c++ "', "x_y OR", "^a - b*", "“not near”", "a\0b"):
        assert found(bd, "--query", text) == ["t-a"], text
    assert "no word" in bd.fails("search", "--full-text", "*?!")
    assert "at most 64 words" in bd.fails("search", "--full-text", "word " * 65)


def test_only_searches_bring_the_index_up_to_date_and_they_read_only_the_news(team, monkeypatch):
    ana, ben = team.clone("ana"), team.clone("ben")
    for name in ("t-edited", "t-deleted", "t-same"):
        ana.create("Apple", "--id", name)
    ana.create("Apple", "--id", "t-local", "--no-history")
    assert len(found(ana, "apple")) == 4
    built = (ana.beads / INDEX).read_bytes()
    ana.run("update", "t-edited", "--title", "Pear")
    ana.run("delete", "t-deleted", "--force")
    ben.create("Apple", "--id", "t-synced")
    team.sync()
    ana.run("close", ana.create("Wisp", "--ephemeral"))
    ana.run("purge", "--force")
    assert (ana.beads / INDEX).read_bytes() == built

    monkeypatch.delattr("beadlog.projections.tracker.full_text.index.Index.build")
    assert sorted(found(ana, "apple")) == ["t-local", "t-same", "t-synced"]
    assert found(ana, "pear") == ["t-edited"]


@pytest.mark.parametrize("is_older_release", [False, True])
def test_redacted_text_leaves_the_index_on_every_clone(team, monkeypatch, is_older_release):
    ana, ben = team.clone("ana"), team.clone("ben")
    ana.create("Deploy", "--id", "t-a")
    ana.run("comment", "t-a", "The key is hunter2xyzzy")
    team.sync()
    for clone in (ana, ben):
        assert found(clone, "hunter2xyzzy") == ["t-a"]
        assert "tracker.index" in holding(clone, b"xyzzy")
    with monkeypatch.context() as patch:
        if is_older_release:
            patch.setattr(Store, "discard_index", lambda store: None)
        ana.run("redact", ana.json("log", "t-a")[-1]["hash"], "--reason", "Leaked")
        team.sync()

    for clone in (ana, ben):
        assert holding(clone, b"xyzzy") == (["tracker.index"] if is_older_release else [])
        assert found(clone, "hunter2xyzzy") == holding(clone, b"xyzzy") == []
        assert found(clone, "deploy") == ["t-a"]


def test_an_index_that_is_broken_or_of_another_log_is_built_again(team):
    one, other = team.project("one"), team.project("other")
    one.create("Apple", "--id", "t-a")
    other.create("Pear", "--id", "t-p")
    assert found(other, "pear") == ["t-p"]
    shutil.copy(other.beads / INDEX, one.beads / INDEX)
    assert (found(one, "apple"), found(one, "pear")) == (["t-a"], [])
    (one.beads / INDEX).write_bytes(b"rubbish" * 1000)
    assert found(one, "apple") == ["t-a"]
    assert (one.beads / INDEX).read_bytes().startswith(b"SQLite")


def test_the_past_a_batch_and_a_read_only_disk_are_searched_in_memory(bd):
    bd.create("Apple", "--id", "t-a")
    then = bd.json("log", "t-a")[-1]["hash"]
    bd.run("update", "t-a", "--title", "Pear")
    assert found(bd, "apple", "--at", then) == ["t-a"]
    with bd.open() as project:
        tracker = project.tracker
        tried = tracker.rehearse(
            lambda: (tracker.create("Plum"), tracker.search("plum", full_text=True))
        )
        assert [row["title"] for row in tried[1]] == ["Plum"]
    (bd.beads / "cache").chmod(0o555)
    assert "t-a" in as_plain_user(bd, "search", "--full-text", "pear").out
    assert not (bd.beads / INDEX).exists()


def test_only_the_search_that_builds_the_index_shows_progress(bd):
    bd.create("Apple"), bd.create("Pear", "--ephemeral")
    bars, steps = [], []

    def progress(name, total):
        bars.append((name, total))
        return nullcontext(steps.append)

    with bd.open(surroundings=Surroundings(progress=progress)) as project:
        for _ in range(2):
            assert len(project.tracker.search("apple", full_text=True)) == 1
    assert (bars, sum(steps)) == ([("Indexing", 2)], 2)
