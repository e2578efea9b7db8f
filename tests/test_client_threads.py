"""Threads that share a client take turns, and each of their writes is followed up once."""

import io
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import beadlog
from beadlog.eventstore.store import Surroundings
from tests.harness import skip_on_windows
from tests.jsonl_lines import issue, jsonl


def add_hook(bd, name):
    skip_on_windows("shell scripts")
    (bd.beads / "hooks").mkdir()
    (hook := bd.beads / "hooks" / name).write_text('#!/bin/sh\necho "$1" >> heard\n')
    hook.chmod(0o755)
    return lambda: sorted((bd.path / "heard").read_text().split())


def at_once(*calls):
    with ThreadPoolExecutor(len(calls)) as pool:
        return [future.result() for future in [pool.submit(call) for call in calls]]


def test_confirmed_claims_at_once_leave_the_hooks_working(team):
    ana = team.clone("ana")
    ids = [ana.create(f"Work {n}") for n in range(4)]
    heard = add_hook(ana, "on_update")

    with beadlog.open(ana.path, actor="ana") as project:
        project.confirm_claims(True)
        claimed = at_once(*[project.tracker.claim_ready] * 3)
        project.tracker.claim_ready()

    assert len({each["id"] for each in claimed}) == 3
    assert heard() == sorted(ids)


def test_a_write_during_another_threads_import_runs_its_hook(bd):
    heard, is_reading, has_created = add_hook(bd, "on_create"), threading.Event(), threading.Event()

    class Slow(io.BytesIO):
        def read(self, *size):
            if not is_reading.is_set():
                is_reading.set()
                has_created.wait(0.3)
            return super().read(*size)

    def create():
        assert is_reading.wait(30)
        project.tracker.create("Mine", id="t-mine")
        has_created.set()

    with beadlog.open(bd.path) as project:
        at_once(lambda: project.import_file(Slow(jsonl(issue("t-old")).encode())), create)

    assert heard() == ["t-mine"]


def test_writes_to_both_stores_do_not_wait_for_each_others_export(bd):
    bd.run("config", "set", "export.auto", "true")
    id, warnings = bd.create("Judged"), []
    surroundings = Surroundings(warn=warnings.append, lock_timeout_s=2)

    with beadlog.open(bd.path, surroundings=surroundings) as project:
        at_once(
            lambda: [project.tracker.create(f"Work {n}") for n in range(15)],
            lambda: [project.bookbag.submit(id, f"Draft {n}") for n in range(15)],
        )

    assert warnings == []
    assert len([*map(json.loads, (bd.beads / "issues.jsonl").read_text().splitlines())]) == 16


def test_in_server_mode_threads_share_the_connection(team, postgres):
    ana = team.repository("ana", "ana")
    ana.run("init", "--server", postgres.url(), "--prefix", "t")
    heard = add_hook(ana, "on_create")

    def work():
        made = [project.tracker.create(f"Work {n}")["id"] for n in range(4)]
        return [project.tracker.get(id)["id"] for id in made]

    with beadlog.open(ana.path) as project:
        made = [id for ids in at_once(work, work, work) for id in ids]

    assert heard() == sorted(made) == sorted(ana.ids("list"))


def test_a_listener_that_fails_does_not_fail_a_confirmed_claim(team):
    ana, warnings = team.clone("ana"), []
    id = ana.create("Work")

    with beadlog.open(ana.path, surroundings=Surroundings(warn=warnings.append)) as project:
        project.confirm_claims(True)
        project.listeners.append(lambda written: 1 / 0)
        assert project.tracker.claim(id)["status"] == "in_progress"

    assert ["is stored" in each for each in warnings] == [True]
