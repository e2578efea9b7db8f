"""What holds cold also holds warm. The resident's count shows that the calls were warm."""

import json
import os
import random
import shlex
import signal
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

from tests.cli.invocations import INVOCATIONS, STORING, Stage
from tests.cli.warm.residents import Resident, skip_unless_possible, wait_until
from tests.harness import BD
from tests.jsonl_lines import issue, load

skip_unless_possible()

AGENTS = 8


@pytest.fixture
def resident(tmp_path_factory):
    with Resident(tmp_path_factory.mktemp("warm"), LC_ALL="C.UTF-8") as started:
        assert started.ask("on")["cold_because"] is None
        yield started


def may_run_warm(arguments):
    from beadlog.cli.warm.caller import COLD_WORDS

    return COLD_WORDS.isdisjoint(arguments)


@pytest.mark.parametrize("scenarios", ["core", "workflows"])
def test_the_recorded_scenarios(resident, tmp_path, scenarios):
    if not os.path.isdir(shared := os.environ.get("SHARED", "")):
        pytest.skip("there is no shared folder")
    # The replay passes few variables on.
    variables = shlex.join(f"{name}={value}" for name, value in resident.env.items())
    wrapper, log = tmp_path / "bd", tmp_path / "calls"
    noting = f"printf '%s\\0' \"$@\" END-OF-CALL >> {log}"
    wrapper.write_text(f'#!/bin/sh\n{noting}\nexec env {variables} {BD} "$@"\n')
    wrapper.chmod(0o755)

    replay = [sys.executable, Path(shared, "tools/conformance"), "--bd", wrapper]
    subprocess.run([*replay, Path(shared, "conformance", scenarios)], check=True)

    calls = [call.split("\0") for call in log.read_text().split("END-OF-CALL\0")[:-1]]
    assert resident.calls == sum(map(may_run_warm, calls)) > 0.95 * len(calls)


def test_every_command_works_and_stores_what_it_does_cold(resident, tmp_path):
    stage = Stage(tmp_path)
    before = stage.heads()
    for name in INVOCATIONS:
        if may_run_warm(arguments := stage.arguments(name)):
            with resident.serving(1):
                result = resident.call(*arguments, cwd=stage.bd.path, env=stage.bd.env, input=b"")
            assert result.code == 0, (name, result)
            assert (stage.heads() != before) == (name in STORING), name
            stage.reset()


class Race:
    """Each agent claims until nothing is ready, and comments once on what it got."""

    def __init__(self, resident, clones, flags):
        self.resident, self.clones, self.flags = resident, clones, flags
        self.running = {}
        self.codes, self.told, self.remarks = [], [], {}

    def call(self, agent, *arguments):
        clone = self.clones[agent % len(self.clones)]
        options = {"env": self.resident.env, "stdin": subprocess.DEVNULL}
        process = clone.start(*arguments, "--json", "--actor", f"a{agent}", **options)
        self.running[agent] = process
        out, err = process.communicate(timeout=100)
        assert process.returncode in (0, -signal.SIGKILL), err
        self.codes.append(process.returncode)
        return None if process.returncode else json.loads(out)

    def work(self, agent):
        while (claimed := self.call(agent, "ready", "--claim", *self.flags)) != []:
            if claimed:
                self.told.append((mine := claimed[0]["id"], f"a{agent}"))
                self.remarks[mine] = self.call(agent, "comments", "add", mine, "Once")

    def run(self, disturb):
        with ThreadPoolExecutor(AGENTS) as pool:
            agents = [pool.submit(self.work, agent) for agent in range(AGENTS)]
            disturb(lambda: all(agent.done() for agent in agents))
            for agent in agents:
                agent.result()

    def check(self, beads):
        judge = self.clones[0]
        for clone in (*self.clones[1:], judge) if self.flags else ():
            clone.run("sync")
        claims = [each for each in judge.json("log", "-n", "0") if each["type"] == "bead.claimed"]
        assert Counter(claim["id"] for claim in claims) == Counter(f"t-{n}" for n in range(beads))
        rows = {row["id"]: row for row in judge.json("list", "-n", "0")}
        assert all(rows[id]["assignee"] == agent for id, agent in self.told)
        assert len(self.told) >= beads - self.codes.count(-signal.SIGKILL)
        for id, answer in self.remarks.items():
            assert rows[id]["comment_count"] in ((1,) if answer else (0, 1))
        assert all(clone.json("verify")["ok"] for clone in self.clones)


def test_each_issue_is_claimed_once_and_every_call_is_warm(bd, resident):
    load(bd, *(issue(f"t-{n}") for n in range(100)))
    race = Race(resident, [bd], ())

    with resident.serving(2 * 100 + AGENTS):
        race.run(lambda is_over: None)

    race.check(100)


@pytest.mark.parametrize(("clones", "beads"), [(1, 150), (4, 40)])
def test_nothing_is_lost_or_done_twice_whatever_is_killed(team, resident, clones, beads):
    projects = [team.clone(f"clone-{number}") for number in range(clones)]
    load(projects[0], *(issue(f"t-{n}") for n in range(beads)))
    projects[0].run("sync")
    race = Race(resident, projects, ("--confirm",) if clones > 1 else ())
    draw, killed, served = random.Random(15), Counter(), []

    def kill(victim):
        """Says whether there was one to kill, for a worker lives only for milliseconds."""
        with suppress(IndexError, KeyError, ProcessLookupError):
            if victim == "caller":
                race.running[draw.randrange(AGENTS)].kill()
            elif victim == "worker":
                os.kill(draw.choice(resident.workers()), signal.SIGKILL)
            elif pid := resident.pid:
                served.append(resident.calls)
                os.kill(pid, signal.SIGKILL)
            else:
                return False
            return True
        return False

    def disturb(is_over):
        for victim in (["caller", "worker"] * 4 + ["resident"]) * 2:
            # Only once a call has been served warm since the last kill.
            seen = resident.calls
            wait_until(lambda: is_over() or resident.calls not in (0, seen), 100)  # noqa: B023
            time.sleep(draw.random() / 50)
            wait_until(lambda: is_over() or kill(victim), 100)  # noqa: B023
            killed[victim] += not is_over()

    race.run(disturb)

    race.check(beads)
    assert min(killed[each] for each in ("caller", "worker", "resident")) > 0
    assert -signal.SIGKILL in race.codes
    assert sum(served) + resident.calls > len(race.codes) / 2
