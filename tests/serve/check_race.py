"""32 HTTP clients and three loops of `bd ready --claim` take 200 issues, each exactly once."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException
from threading import Event

import pytest

from tests.jsonl_lines import issue, jsonl
from tests.postgres import free_port
from tests.serve.served import Api, serving_apart

ISSUES, CLIENTS, COMMANDS = 200, 32, 3
PATIENCE_S = 120


class Race:
    def __init__(self, bd, url):
        self.bd, self.api = bd, Api(url)
        self.told = []
        """The issue and the actor of each claim that was acknowledged."""
        self.streamed = []
        self.cut_off = 0
        self.has_begun = Event()
        self.deadline = time.monotonic() + PATIENCE_S

    def over_http(self, actor):
        self.has_begun.wait(PATIENCE_S)
        while time.monotonic() < self.deadline:
            try:
                claimed = self.api.post("issues:claimNext", actor=actor).get("claimed")
            except (OSError, HTTPException, json.JSONDecodeError):
                self.cut_off += 1
                time.sleep(0.2)
                continue
            if not claimed:
                return
            self.told.append((claimed["id"], actor))
            time.sleep(0.3)  # Or the commands, which start slowly, would find nothing left.
        raise TimeoutError

    def by_command(self, actor):
        for _ in range(ISSUES):
            process = self.bd.start("--actor", actor, "--json", "ready", "--claim")
            out, err = process.communicate(timeout=PATIENCE_S)
            assert process.returncode == 0, err
            self.has_begun.set()
            if not (claimed := json.loads(out)):
                return
            self.told.append((claimed[0]["id"], actor))

    def watch(self):
        while len(self.streamed) < 2 * ISSUES and time.monotonic() < self.deadline:
            resumed = {"Last-Event-ID": str(self.streamed[-1]["seq"])} if self.streamed else {}
            try:
                with self.api.watch(0, resumed) as frames:
                    for frame in frames:
                        self.streamed += [json.loads(frame["data"])] if "data" in frame else []
                        if len(self.streamed) >= 2 * ISSUES or time.monotonic() > self.deadline:
                            return
            except (OSError, HTTPException):
                time.sleep(0.2)

    def wait_for(self, claims):
        while len(self.told) < claims and time.monotonic() < self.deadline:
            time.sleep(0.002)


@pytest.mark.parametrize("kills", [0, 2])
def test_each_issue_is_claimed_once(bd, kills):
    bd.run("import", "-", stdin=jsonl(*(issue(f"t-{n}") for n in range(ISSUES))))
    address = f"127.0.0.1:{free_port()}"
    race = Race(bd, f"http://{address}")

    with ThreadPoolExecutor(CLIENTS + COMMANDS + 1) as pool:
        for life in range(kills + 1):
            with serving_apart(bd, "--addr", address):
                if life == 0:
                    racers = [pool.submit(race.over_http, f"http{n}") for n in range(CLIENTS)]
                    racers += [pool.submit(race.by_command, f"cli{n}") for n in range(COMMANDS)]
                    racers.append(pool.submit(race.watch))
                if life < kills:
                    race.wait_for(len(race.told) + CLIENTS + 10)
                    continue  # Leaving the block kills the server, amid a wave of claims.
                for racer in racers:
                    racer.result()

    claims = [entry for entry in bd.json("log", "--limit", "0") if "claim" in entry["type"]]
    holders = {row["id"]: row["assignee"] for row in bd.json("list", "--limit", "0")}
    assert sorted(claim["id"] for claim in claims) == sorted(holders) and len(holders) == ISSUES
    assert len(dict(race.told)) == len(race.told) and dict(race.told).items() <= holders.items()
    # A claim whose reply died with the server is stored all the same, and nobody else gets it.
    assert ISSUES - len(race.told) <= kills * CLIENTS and bool(race.cut_off) == bool(kills)
    assert {actor.rstrip("0123456789") for _, actor in race.told} == {"http", "cli"}
    assert race.streamed == list(map(json.loads, bd.run("events", "export").splitlines()))
    assert bd.json("verify")["ok"]
