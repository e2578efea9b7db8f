"""The released program and today's share stores, anchors, bundles and a remote.

`.ci/checks/60-release` installs the release from git, and names its `bd` in RELEASED_BD.
"""

import json
import os
import subprocess

import pytest

from beadlog.eventstore.folding import CHUNK_EVENTS
from tests.harness import Clone, Result
from tests.jsonl_lines import edge, issue, jsonl
from tests.paused_import import finish, paused_import
from tests.signing import Keys
from tests.test_format import narrowed

WORK = [
    "create Launch --id t-epic -t epic",
    "create Schéma --parent t-epic -l db -d Tables",
    'create API --id t-api --deps t-epic.1 --metadata {"size":1.50}',
    "create Scratch --id t-wisp-1 --ephemeral",
    "create Mistake --id t-oops",
    "create Manual --id t-doc",
    "update t-epic.1 --claim",
    "comment t-epic.1 Started",
    "note t-api Later",
    "close t-epic.1 -r Done",
    "delete t-oops --force",
    "rename t-doc t-docs",
    "gate create --blocks t-docs --type human",
    "remember Ports --key ports",
    "kv set colour blue",
    "config set status.custom review:wip",
    "bookbag submit t-epic.1 --output Patch",
    "bookbag verdict t-epic.1 --judge cto --verdict PASS --score 90 --actor cat",
    "bookbag verdict t-epic.1 --judge coo --verdict PASS --score 80 --actor oli",
    "bookbag accept t-epic.1 --actor pia",
]
SYNCED = ["list --all", "ready", "blocked", "memories", "kv list", "conflicts", "bookbag list"]
SYNCED += ["show t-epic t-epic.1 t-api t-docs old-1", "bookbag show t-epic.1", "history t-oops"]
QUESTIONS = [*SYNCED, "log", "log --stream local", "show t-wisp-1", "status"]


class Released(Clone):
    def attempt(self, *arguments, stdin="", env=None, cwd="."):
        done = subprocess.run(
            [os.environ["RELEASED_BD"], *map(str, arguments)],
            cwd=self.path / cwd,
            env=os.environ | self.env | (env or {}),
            input=stdin,
            capture_output=True,
            encoding="utf-8",
        )
        return Result(done.returncode, done.stdout, done.stderr)


@pytest.fixture
def old(team):
    clone = Released(team.repository("old").path, "ana")
    clone.run("init", "--prefix", "t")
    clone.run(
        "import", "-", stdin=jsonl(issue("old-1"), issue("old-2", dependencies=[edge("old-1")]))
    )
    for line in WORK:
        clone.run(*line.split())
    return clone


def assert_same_answers(released, today, questions):
    for question in questions:
        expected = released.json(*question.split())
        assert narrowed(today.json(*question.split()), expected) == expected, question


def test_today_opens_its_store_its_anchor_and_its_bundle(old, team):
    anchor, bundle = team.root / "anchor.json", team.root / "all.bundle"
    old.run("anchor", "-o", anchor)
    old.run("bundle", "create", bundle)
    same_folder, other = Clone(old.path, "ana"), team.project("other")
    other.run("bundle", "apply", bundle)

    assert_same_answers(old, same_folder, QUESTIONS)
    assert_same_answers(old, same_folder, [f"ready --at {old.json('log', 't-api')[0]['hash']}"])
    assert_same_answers(old, other, SYNCED)
    for clone in (same_folder, other, old):
        assert clone.json("verify", "--anchor", anchor)["ok"]
    now, then = ([*map(json.loads, each.run("export").splitlines())] for each in (other, old))
    assert narrowed(now, then) == then


def test_the_two_sync_both_ways(old, team):
    new = team.clone("ben")
    old.git("remote", "add", "origin", team.remote)
    old.run("sync")
    new.run("sync")

    new.run("create", "From today", "--id", "t-new", "--deps", "t-api")
    new.run("update", "t-api", "--claim", "--title", "REST API")
    new.run("close", "old-1", "-r", "Finished today")
    new.run("bookbag", "submit", "t-api", "--output", "Routes")
    old.run("create", "From the release", "--id", "t-rel")
    old.run("label", "add", "t-api", "web")
    for clone in (new, old, new):
        clone.run("sync")

    assert {"t-new", "t-rel"} <= set(old.ids("list")) & set(new.ids("list"))
    assert old.show("t-api").items() >= {"title": "REST API", "labels": ["web"]}.items()
    assert old.json("bookbag", "show", "t-api")["output"] == "Routes"
    assert_same_answers(old, new, ["list --all", "ready", "blocked", "bookbag list"])
    assert old.json("verify")["ok"] and new.json("verify")["ok"]


def test_an_import_of_several_files_and_chunks_goes_both_ways(old, team):
    def many(name):
        return jsonl(*(issue(f"t-{name}{n}", notes="x" * 300) for n in range(CHUNK_EVENTS + 9)))

    new = team.clone("ben")
    old.git("remote", "add", "origin", team.remote)
    old.run("import", "-", stdin=many("old"))
    new.run("import", "-", stdin=many("new"))
    for clone in (old, new, old):
        clone.run("sync")
    new.run("bundle", "create", team.root / "new.bundle")
    old.run("bundle", "create", team.root / "old.bundle")

    assert "batch-0001" in new.git("--git-dir", team.remote, "ls-tree", "refs/beads/tracker/main")
    assert (team.root / "new.bundle").read_bytes() == (team.root / "old.bundle").read_bytes()
    assert old.json("count") == new.json("count")
    assert new.json("count")["count"] > 2 * CHUNK_EVENTS


def test_it_writes_beside_a_bulk_import_into_its_own_store(old, team, tmp_path):
    today, other = Clone(old.path, "ana"), team.clone("ben")
    old.git("remote", "add", "origin", team.remote)
    (path := tmp_path / "many.jsonl").write_text(jsonl(*(issue(f"t-{n}") for n in range(60))))
    with paused_import(today, path, "job") as importer:
        old.run("create", "Meanwhile", "--id", "t-meanwhile")
        today.run("comment", "t-meanwhile", "Seen")
        assert finish(importer)["created"] == 60
    old.run("close", "t-meanwhile", "t-7")
    old.run("sync")
    other.run("sync")

    assert_same_answers(old, today, ["list --all -n 0", "log", "show t-meanwhile t-7"])
    assert len(other.ids("show", "t-meanwhile", "t-59")) == 2
    assert old.json("verify")["ok"] and today.json("verify")["ok"]


def test_it_relays_signatures_and_commits_that_it_knows_nothing_of(team, home):
    keys = Keys(home)
    ben, auditor = keys.acting(team.clone("ben"), "ben"), team.repository("auditor")
    relay = Released(team.clone("relay").path, "relay")
    keys.enrol(ben, ben="", pia="principal")
    ben.git("add", ".beads"), ben.git("commit", "-qm", "Add a roster")
    ben.run("create", "Signed", "--id", "t-1")
    ben.run("create", "A secret", "--id", "t-2")
    ben.run("close", "t-1", "t-2")
    ben.run("bookbag", "submit", "t-1", "--commit", "HEAD")
    keys.acting(ben, "pia").run("bookbag", "accept", "t-1", "--override", "-r", "Read it")
    ben.run("sync")

    relay.run("sync")
    relay.run("redact", relay.json("log", "t-2")[0]["hash"], "--reason", "Leaked")
    team.repository("onward").git("config", "core.bare", "true")
    relay.run("sync", "--remote", team.root / "onward/.git")
    relay.run("bundle", "create", team.root / "relayed.bundle")

    assert relay.json("verify")["ok"] and relay.json("bookbag", "show", "t-1")["accepted"]
    roster = ("--roster", ben.beads / "roster.toml")
    for source in (team.root / "onward/.git", team.root / "relayed.bundle"):
        streams = auditor.json("verify", source, *roster)["streams"]
        assert [each["proofs"]["proved"] for each in streams.values()] == [4, 2]
    ben.run("bookbag", "check", "t-1", "--commit", "HEAD", "--from", team.root / "relayed.bundle")
