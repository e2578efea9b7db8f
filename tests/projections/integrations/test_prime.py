"""`prime` as an agent's way back into its work."""

import json
import re
import shlex

import pytest

from beadlog.eventstore.disk import Disk
from beadlog.projections.tracker.memories import remember
from tests.eventstore.processes import Gate, fork, kill
from tests.harness import Clone
from tests.jsonl_lines import issue, load
from tests.signing import Keys


def remember_much(clone, count=60):
    with clone.open() as project:
        keys = [f"lesson-{number:03}" for number in range(count)]
        project.tracker.batch(
            lambda: [remember(project.tracker, "Mind it. " * 90, k) for k in keys]
        )
    return keys


def test_an_agent_killed_in_the_middle_of_a_bead_resumes_from_prime_alone(team):
    agent = team.project(actor="agent-1")
    remember_much(agent)
    agent.create("The whole launch", "-t", "epic", "-p", "0")
    parser = agent.create("Write the parser", "-p", "1")
    agent.create("Write the manual")
    taught = re.search(r"`bd (ready --claim .*?)`", agent.run("prime"))[1]

    with Gate() as gate:

        def work_and_hang():
            (claimed,) = json.loads(agent.run(*shlex.split(taught)))
            agent.run("note", claimed["id"], "Lexer done. Next: escapes in strings.py")
            Disk.sync = lambda disk, path: gate.stop_here()
            agent.run("remember", "Unacknowledged")

        first_life = fork(work_and_hang)
        gate.await_arrivals()
        kill(first_life)

    answer = json.loads(agent.run("prime", "--hook-json"))
    text = answer["hookSpecificOutput"]["additionalContext"]
    held, next_step = re.search(r"You hold.*\n- (\S+):.*\n.*Next: (.*)", text[:2000]).groups()
    assert len(text) <= 9000 and "You are agent-1." in text[:2000]
    assert (held, next_step) == (parser, "escapes in strings.py")
    agent.run("close", held, "--reason", f"Did the {next_step}")
    assert "You hold no issue." in agent.run("prime")


def test_all_that_waits_for_me_fits_in_the_first_2000_characters(team):
    ana, ben = team.clone("ana"), team.clone("ben")
    long = "many words " * 40
    held, lost = [f"t-held{n}" for n in range(6)], [f"t-lost{n}" for n in range(6)]
    load(ana, *(issue(id, title=long, notes=long * 9) for id in held + lost))
    team.sync()
    ana.run("update", *lost, "--claim")
    ben.run("update", *held, *lost, "--claim")
    for id in held:
        ben.run("comment", id, long)
        ben.run("bookbag", "submit", id, "--output", "Done")
    ana.run("sync"), ben.run("sync", "--actor", "cron")
    assert "since the last" not in ben.run("prime")
    verdict = ("--judge", "cto", "--verdict", "FAIL", "--finding", "HIGH: it leaks")
    ben.run("bookbag", "verdict", "t-held2", *verdict, "--actor", "cto")
    ben.run("note", "t-held2", "Look at the pool")

    start, guidance, _ = ben.run("prime").partition("This project tracks")
    assert len(start) <= 2001 and guidance
    for wanted in (
        *("- t-held2: ", "Look at the pool", "cto FAIL, coo awaited / it leaks", "and more"),
        *("lost to an earlier one by ana", *lost, "Waiting for the coo: t-held0"),
        *("Merges left conflicts on t-lost", "2 changes here since the last `bd sync`"),
    ):
        assert wanted in start


def test_what_a_pull_brought_does_not_count_as_unsent(team):
    ana, ben = team.clone("ana"), team.clone("ben")
    team.sync()
    ana.create("Theirs"), ana.run("sync")
    ben.create("Ours"), ben.run("sync", "--no-push")
    assert "1 change here since" in ben.run("prime")


def test_judging_is_shown_to_those_whose_role_it_is(bd, tmp_path):
    bd.run("bookbag", "submit", bd.create("A", "--id", "t-a"), "--output", "Done")

    def queues(actor):
        return re.findall(r"--needs (\w+)", bd.run("prime", "--actor", actor))

    assert (queues("anybody"), queues("cto")) == (["cto", "coo"], ["cto"])
    Keys(tmp_path).enrol(bd, ben="coo")
    assert (queues("anybody"), queues("ben")) == ([], ["coo"])
    bd.run("update", "t-a", "--claim")
    (bd.beads / "roster.toml").write_text("[[member")
    assert re.search(r"(?s)- t-a: A.*cannot be shown: invalid roster", bd.run("prime"))


def test_a_claim_on_what_was_deleted_is_among_the_lost(bd):
    bd.run("update", bd.create("Gone", "--id", "t-a"), "--claim")
    bd.run("delete", "t-a", "--force", "--actor", "boss")
    assert "t-a (Gone): you lost your claim: boss deleted it" in bd.run("prime")
    assert "boss deleted it" in bd.fails("note", "t-a", "Halfway")
    assert "boss" not in bd.fails("show", "t-a", "--actor", "other")


def test_a_list_of_lost_claims_says_when_it_is_cut(bd):
    ids = [f"t-n{number}" for number in range(11)]
    load(bd, *map(issue, ids))
    bd.run("update", *ids, "--claim")
    for taken, is_cut in ((ids[:9], False), (ids[9:], True)):
        bd.run("update", *taken, "--assignee", "other", "--force", "--actor", "boss")
        assert ("maybe more" in bd.run("prime")) == is_cut


def test_a_merge_slot_given_back_on_my_behalf_is_no_loss(bd):
    bd.run("merge-slot", "create")
    for verb in ("acquire", "release"):
        bd.run("merge-slot", verb, "--holder", "ana")
    assert "lost" not in bd.run("prime", "--actor", "ana")


def test_worktrees_that_share_a_name_are_told_so(team):
    main = team.project()
    assert "BEADS_ACTOR" not in main.run("prime")
    main.git("commit", "--allow-empty", "-qm", "Start")
    main.git("worktree", "add", "-q", team.root / "second")
    for clone in (main, Clone(team.root / "second")):
        assert "BEADS_ACTOR" in clone.run("prime")[:2000]
        assert "BEADS_ACTOR" not in clone.run("prime", env={"BEADS_ACTOR": "agent-2"})


@pytest.mark.parametrize("count", [12, 60, 700])
def test_the_whole_fits_and_says_what_it_left_out(bd, count):
    keys = remember_much(bd, count)
    text = bd.run("prime")
    assert 8000 < len(text) <= 9000
    assert f"(showing {text.count('### ')} of {count})" in text and "--memories-only" in text
    assert all(key in text for key in keys) or text.endswith(", …\n")
    (bd.beads / "PRIME.md").write_text("Our own way. " * 1000 + "The end.")
    text = bd.run("prime")
    assert len(text) <= 9000 and "PRIME.md is cut" in text and "Persistent Memories" in text
    assert "The end." in bd.run("prime", "--full")


def test_the_caps_on_memories_are_those_of_bd(bd):
    remember_much(bd, 20)

    def shown(line):
        return bd.run("prime", *line.split()).count("### lesson")

    assert [shown(f"--max-memories {n}") for n in (0, 2, 15)] == [20, 2, 15]
    assert [shown(f"--max-memory-chars {n}") for n in (0, 1, 2500)] == [20, 1, 3]
    assert [shown("--no-memories"), shown("--memories-only --no-memories")] == [0, 20]
    bd.run("config", "set", "prime.max-memories", "4")
    assert [shown(""), shown("--max-memories 0"), shown("--memories-only")] == [4, 20, 20]
