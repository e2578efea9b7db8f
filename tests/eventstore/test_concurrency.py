"""The real tracker among many real processes, some of which are killed."""

import itertools
import os
import random
import select
import shutil
import signal
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from json import loads

import pytest

from beadlog.eventstore.disk import Disk
from beadlog.eventstore.store import Surroundings
from tests.eventstore.processes import Gate, exit_code, fork, kill
from tests.harness import sized
from tests.projections.world import UnflushedDisk

KILLS = 1000
WRITERS = 4
CLAIMANTS, TASKS = sized((16, 200), (4, 8))


class DoomedDisk(Disk):
    """Sends its own process SIGKILL at one of its writes or fsyncs, with half the bytes written."""

    def __init__(self, steps):
        self.steps_left = steps

    def write(self, path, offset, data):
        self._step(lambda: Disk.write(self, path, offset, data[: len(data) // 2]))
        super().write(path, offset, data)

    def sync(self, path):
        self._step(lambda: None)
        super().sync(path)

    def _step(self, last_act):
        self.steps_left -= 1
        if self.steps_left == 0:
            last_act()
            os.kill(os.getpid(), signal.SIGKILL)


def create_with_comment(bd, title, **outside):
    with bd.open(surroundings=Surroundings(**outside)) as workspace:
        tracker = workspace.tracker
        tracker.write(lambda _: tracker.comment(tracker.create(title)["id"], f"on {title}"))


@pytest.mark.long
def test_a_thousand_kills_among_writers_lose_nothing_acknowledged(bd, tmp_path):
    """Some kills come from outside at a random moment, the rest at a chosen step of a write."""
    chance, receipts = random.Random(4), tmp_path / "receipts"
    create_with_comment(bd, "warm")

    def write(name, disk):
        with receipts.open("ab", buffering=0) as file:
            for number in itertools.count():
                create_with_comment(bd, f"{name}-{number}", disk=disk, segment_bytes=30_000)
                file.write(f"{name}-{number}\n".encode())

    running, deaths = {}, Counter()

    def end_one():
        is_timed = deaths["outside"] <= deaths["inside"]
        wait_s = chance.uniform(0, 0.02) if is_timed else None
        dead = select.select(list(running), [], [], wait_s)[0]
        pipe = chance.choice(dead or list(running))
        assert kill(running.pop(pipe)) == -signal.SIGKILL
        os.close(pipe)
        deaths["inside" if dead else "outside"] += 1

    for name in range(KILLS):
        if len(running) == WRITERS:
            end_one()
        pipe, closed_by_death = os.pipe()
        running[pipe] = fork(write, name, DoomedDisk(chance.randint(1, 24)))
        os.close(closed_by_death)
    while running:
        end_one()

    acknowledged = set(receipts.read_text().split())
    bd.create("the next command just works")
    stored = [loads(line) for line in bd.run("export").splitlines()]
    comments = {issue["title"]: [c["text"] for c in issue.get("comments", ())] for issue in stored}
    assert len(comments) == len(stored)
    assert comments.pop("the next command just works") == []
    assert comments == {title: [f"on {title}"] for title in comments}
    assert acknowledged <= comments.keys()
    assert bd.json("verify")["ok"]
    torn = len(list(bd.beads.rglob("*.torn")))
    print(
        f"{dict(deaths)}: {len(acknowledged)} acknowledged, {len(comments) - 1} stored, {torn} torn"
    )
    assert deaths.total() == KILLS
    assert acknowledged and torn and len(comments) - 1 > len(acknowledged)


def test_sixteen_processes_claim_each_of_two_hundred_beads_once(bd):
    with bd.open() as workspace:
        tracker = workspace.tracker
        ids = tracker.write(lambda _: [tracker.create(f"task {n}")["id"] for n in range(TASKS)])

    def work(actor):
        claimed = []
        while True:
            process = bd.start("ready", "--claim", "--json", "--actor", actor)
            out, err = process.communicate()
            assert (process.returncode, err) == (0, "")
            if not (issues := loads(out)):
                return claimed
            claimed += [(issue["id"], actor) for issue in issues]

    with ThreadPoolExecutor(CLAIMANTS) as pool:
        claims = list(itertools.chain(*pool.map(work, [f"agent-{n}" for n in range(CLAIMANTS)])))
    assert sorted(issue_id for issue_id, _ in claims) == sorted(ids)
    held = bd.json("list", "--status", "in_progress", "--limit", "0")
    assert {issue["id"]: issue["assignee"] for issue in held} == dict(claims)


def test_ten_creates_at_once_beside_a_poller_give_ten_issues(bd):
    def create(gate, number):
        gate.stop_here()
        bd.create(f"issue {number}")

    with Gate() as gate:
        creators = [fork(create, gate, number) for number in range(10)]
        gate.await_arrivals(10)
    counts = [len(bd.ids("ready")) for _ in range(20)]
    assert [exit_code(pid) for pid in creators] == [0] * 10
    assert counts == sorted(counts)
    assert len(set(bd.ids("list"))) == 10
    assert bd.json("verify")["ok"]


def test_fifty_readers_hold_up_no_writer_and_each_sees_one_whole_state(bd):
    with bd.open() as workspace:
        tracker = workspace.tracker
        ids = tracker.write(lambda _: [tracker.create("round 0")["id"] for _ in range(30)])

    def rename_all(number):
        bd.run("update", *ids, "--title", f"round {number}")

    def read(gate):
        tracker = bd.open().tracker

        def slowly(board):
            gate.stop_here()
            return {issue["title"] for issue in tracker.list()}

        assert tracker.read(slowly) == {"round 0"}
        for _ in range(2):
            (title,) = {issue["title"] for issue in bd.json("list")}
            assert title not in ("round 0", "round 1")

    with Gate() as gate:
        readers = [fork(read, gate) for _ in range(50)]
        gate.await_arrivals(50)
        rename_all(1)
        rename_all(2)
    for number in range(3, 10):
        rename_all(number)
    assert [exit_code(pid) for pid in readers] == [0] * 50


def test_many_small_changes_leave_commands_as_cheap_and_files_in_proportion(team):
    bd = team.clone("ana")
    outside = Surroundings(disk=UnflushedDisk())
    with bd.open() as workspace:
        tracker = workspace.tracker
        ids = tracker.write(lambda _: [tracker.create(f"task {n}")["id"] for n in range(50)])

    def change(number):
        """What one new process has to fold and read for it."""
        with bd.open(surroundings=outside) as workspace:
            workspace.tracker.update(ids[number % 50], title=f"title {number}")
            follower = workspace.tracker_store.follower
            return follower.events_folded + follower.checkpoint.rows_read

    def sizes(folder):
        return [p.stat().st_size for p in (bd.beads / folder).rglob("*") if p.is_file()]

    rounds = []
    for start in range(0, 1000, 200):
        work = max(change(number) for number in range(start, start + 200))
        bd.run("sync")
        rounds.append((work, len(sizes("")), sum(sizes("log")), sum(sizes("cache"))))
    (work, files, log, cache), last = rounds[0], rounds[-1]
    assert last[0] <= work * 1.2
    assert last[1] == files
    assert (last[2] - log) / 800 < 400
    assert (last[3] - cache) / 800 < 150


def test_deleting_the_cache_changes_no_answer(bd):
    epic = bd.create("epic", "-t", "epic")
    children = [bd.create(f"part {n}", "--parent", epic, "-l", "ui") for n in range(30)]
    bd.run("dep", "add", children[1], children[0])
    bd.run("close", children[2])
    bd.create("a wisp", "--ephemeral")
    questions = [("list", "--all"), ("ready",), ("blocked",), ("show", epic), ("verify",)]
    before = [bd.json(*question) for question in questions]
    for question, answer in zip(questions, before, strict=True):
        shutil.rmtree(bd.beads / "cache")
        assert bd.json(*question) == answer
