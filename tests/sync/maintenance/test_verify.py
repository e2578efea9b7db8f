"""Verification with no workspace, and against anchors."""

import json
import shutil
import subprocess

import pytest

from tests.harness import Clone, git

needs_ssh = pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="ssh-keygen is not installed")


@pytest.fixture
def ana(team):
    ana = team.clone("ana")
    ana.create("Schema", "--id", "t-a")
    ana.run("bookbag", "submit", "t-a", "--output", "tables")
    ana.run("bookbag", "verdict", "t-a", "--judge", "cto", "--verdict", "PASS")
    return ana


@pytest.fixture
def auditor(team):
    (team.root / "desk").mkdir()
    return Clone(team.root / "desk")


def problems(clone, *arguments):
    result = clone.attempt("verify", "--json", *arguments)
    answer = json.loads(result.out)
    assert (result.code, answer["ok"]) == (1, False) and "Error: " in result.err
    return " ".join(problem["message"] for problem in answer["problems"])


def new_key(folder, name):
    (folder := folder / "keys").mkdir(exist_ok=True)
    subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", folder / name], check=True)
    (folder / f"{name}.allowed").write_text(
        f"{name}@example.com {(folder / f'{name}.pub').read_text()}"
    )
    return folder / name, folder / f"{name}.allowed"


def test_a_bundle_and_a_remote_give_the_workspaces_verdict(team, ana, auditor):
    ana.run("sync"), ana.run("bundle", "create", bundle := team.root / "all.bundle")
    here = ana.json("verify")

    assert [each["kind"] for each in here["findings"]] == ["self_judged"]
    assert auditor.json("verify", bundle) == auditor.json("verify", team.remote) == here
    assert ana.json("verify", "origin") == here
    assert auditor.json("verify", bundle, "--stream", "bookbag")["events"] == 2
    assert not list(auditor.path.iterdir())

    bundle.write_bytes(bundle.read_bytes().replace(b"Schema", b"Scheme"))
    assert "at byte" in problems(auditor, bundle)


def test_a_bad_newest_batch_on_a_remote_is_named(team, ana, auditor):
    assert "holds no events" in auditor.fails("verify", team.remote)
    ana.run("sync")
    (ana.path / "batch-0000").write_text("not a batch")
    ana.git("add", "batch-0000")
    ref = "refs/beads/tracker/main"
    tree, parent = ana.git("write-tree").strip(), git(team.remote, "rev-parse", ref).strip()
    commit = ana.git("commit-tree", tree, "-p", parent, "-m", "junk").strip()
    ana.git("push", "-q", "origin", f"{commit}:{ref}")

    assert commit[:12] in problems(auditor, team.remote)


def test_an_anchor_allows_growth_and_catches_a_rollback(team, ana, auditor):
    shutil.copytree(ana.beads / "log", team.root / "earlier")
    ana.run("close", "t-a")
    ana.run("anchor", "-o", anchor := team.root / "anchor.json")
    ana.create("Later work"), ana.run("sync")
    assert ana.json("verify", "--anchor", anchor)["ok"]
    assert auditor.json("verify", team.remote, "--anchor", anchor)["ok"]

    shutil.rmtree(ana.beads / "log"), shutil.copytree(team.root / "earlier", ana.beads / "log")

    assert ana.json("verify")["ok"]
    assert "rolled back or rewritten" in problems(ana, "--anchor", anchor)


def test_an_anchor_catches_a_history_that_was_made_again(team, ana):
    ana.run("anchor", "-o", anchor := team.root / "anchor.json")
    forged = team.project("forged", actor="ana")
    forged.create("Schema", "--id", "t-a")

    assert problems(forged, "--anchor", anchor).count("rolled back or rewritten") == 2


@needs_ssh
def test_a_signed_anchor_holds_only_unchanged_and_for_allowed_keys(team, ana):
    (key, allowed), (_, strangers) = new_key(team.root, "ana"), new_key(team.root, "eve")
    anchor = team.root / "anchor.json"
    ana.run("anchor", "-o", anchor, "--key", key)
    check, signed = ("--anchor", anchor, "--allowed-signers"), json.loads(anchor.read_text())

    assert "is signed by ana@example.com" in ana.run("verify", *check, allowed)
    assert "a key that was not checked" in ana.run("verify", "--anchor", anchor)
    assert "does not allow" in problems(ana, *check, strangers)
    anchor.write_text(json.dumps(signed, indent=8, sort_keys=True), encoding="utf-16")
    assert ana.json("verify", *check, allowed)["ok"]
    anchor.write_text(json.dumps(signed | {"created_at": "2020-01-01T00:00:00Z"}))
    assert "does not match" in problems(ana, "--anchor", anchor)
    anchor.write_text(json.dumps(signed | {"signature": ""}))
    assert "is not signed" in problems(ana, *check, allowed)


@needs_ssh
def test_ssh_keygen_alone_checks_an_anchor_as_the_format_page_says(team, ana):
    key, allowed = new_key(team.root, "ana")
    anchor = json.loads(ana.run("anchor", "--key", key, "--actor", "Añá"))
    (signature := team.root / "anchor.sig").write_text(anchor.pop("signature"))
    message = json.dumps(anchor, sort_keys=True, separators=(",", ":"), ensure_ascii=False)

    flags = ["-n", "beadlog-anchor", "-I", "ana@example.com", "-f", allowed, "-s", signature]
    subprocess.run(["ssh-keygen", "-Y", "verify", *flags], input=message.encode(), check=True)
    assert "cannot sign with" in ana.fails("anchor", "--key", allowed)


def test_signing_without_ssh_keygen_says_what_to_install(team, ana):
    failure = ana.fails(
        "anchor", "-o", "a.json", "--key", ".git/HEAD", env={"PATH": str(team.root)}
    )

    assert "openssh-client" in failure and not (ana.path / "a.json").exists()


@pytest.mark.parametrize("content", ["", "[]", "{}", '{"beadlog_anchor": 1, "streams": {}}'])
def test_a_file_that_is_no_anchor_vouches_for_nothing(bd, content):
    (bd.path / "anchor.json").write_text(content)

    assert "is not an anchor" in bd.fails("verify", "--anchor", "anchor.json")
