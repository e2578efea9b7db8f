"""Eight clones race for 200 beads, while workers are killed and the server is restarted."""

import random
import subprocess
import sys
import time
from collections import Counter

import pytest

CLONES, BEADS, KILLS = 8, 200, 12
WORKER = """
import contextlib, io, json, sys, time
from beadlog.cli.main import run

for _ in range(2000):
    with contextlib.redirect_stdout(io.StringIO()) as out:
        code = run(["ready", "--claim", "--confirm", "--json"])
    if code:
        time.sleep(0.1)
    elif claimed := json.loads(out.getvalue()):
        print(claimed[0]["id"], flush=True)
    else:
        sys.exit(0)
sys.exit(1)
"""


def race(team, clones, disturb):
    """Each clone's acknowledged claims. `disturb` is called once, half-way."""

    def start(clone):
        with (team.root / f"{clone.path.name}.claims").open("a") as out:
            command = ["env", f"BEADS_ACTOR={clone.path.name}", sys.executable, "-c", WORKER]
            return subprocess.Popen(command, cwd=clone.path, stdout=out, stderr=subprocess.DEVNULL)

    def claims():
        return {path.stem: path.read_text().split() for path in team.root.glob("*.claims")}

    draw, workers = random.Random(8), [start(clone) for clone in clones]
    try:
        for kill in range(1, KILLS + 1):
            due = kill * BEADS // (KILLS + 3)
            while sum(map(len, claims().values())) < due and any(w.poll() is None for w in workers):
                time.sleep(0.05)
            victim = draw.randrange(CLONES)
            workers[victim].kill()
            workers[victim].wait()
            workers[victim] = start(clones[victim])
            if kill == KILLS // 2:
                disturb()
        assert [worker.wait(timeout=600) for worker in workers] == [0] * CLONES
    finally:
        for worker in workers:
            worker.kill()
    return claims()


@pytest.mark.parametrize("mailbox", ["git", "postgres"])
@pytest.mark.long
def test_each_bead_is_claimed_exactly_once(team, request, mailbox):
    clones = [team.clone(f"worker-{number}") for number in range(CLONES)]
    with clones[0].open() as workspace:
        tracker = workspace.tracker
        ids = tracker.batch(lambda: [tracker.create(f"Task {n}")["id"] for n in range(BEADS)])
    if mailbox == "git":
        clones[0].run("sync")
        acknowledged = race(team, clones, lambda: None)
    else:
        server = request.getfixturevalue("postgres")
        url = server.url()
        for clone in clones:
            clone.run("server", "use", url)
        acknowledged = race(team, clones, lambda: (server.stop(), server.start()))

    judge = clones[0]
    judge.run("sync")
    claims = [event for event in judge.json("log", "-n", "0") if event["type"] == "bead.claimed"]
    assert Counter(event["id"] for event in claims) == Counter(ids)
    holders = {issue["id"]: issue["assignee"] for issue in judge.json("list")}
    assert all(holders[id] == name for name, mine in acknowledged.items() for id in mine)
    # Only a kill between a claim's arrival and its printing leaves it unacknowledged.
    assert len({id for mine in acknowledged.values() for id in mine}) >= BEADS - KILLS
    assert judge.json("conflicts") == []
    assert all(clone.json("verify")["ok"] for clone in clones)
