"""Signed transactions: with real keys, checked by ssh-keygen, and on their way between clones."""

import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

import beadlog
from beadlog.eventstore import signature_workers
from beadlog.eventstore.errors import BadEvents
from beadlog.eventstore.event import signature_fault
from beadlog.eventstore.signatures import ssh_strings
from beadlog.projections.trust.proofs import proof_of_key
from tests import reader
from tests.signing import logged, rewrite_log, ssh_agent, with_signature
from tests.sync.remote_tools import MAIN, commit_file, encode_batches, raw_git, script, titles


def proofs(clone, *arguments):
    return [entry["proof"] for entry in clone.json("log", *arguments)]


def test_ssh_keygen_checks_each_transaction_with_nothing_of_ours(bd, keys):
    bd.run("config", "set", "sign.key", keys["ana"])
    bd.run("create", "One", "--id", "t-1")
    bd.run("create", "Two", "--id", "t-2")
    bd.run("close", "t-1", "t-2")
    bd.run("create", "Scratch", "--ephemeral")
    bd.run("bookbag", "submit", "t-1", "--output", "Done")

    tracked, judged = (reader.read_stream(bd.beads / "log" / s) for s in ("tracker", "bookbag"))

    assert [bool(e.signature) for e in tracked.values()] == [False, True, True, False, True]
    assert all(reader.is_signed("bookbag", event) for event in judged.values())
    assert not any(reader.is_signed("tracker", event) for event in judged.values())
    assert proofs(bd) == ["unsigned", *["signed"] * 5]
    assert proofs(bd, "--stream", "local") == ["unsigned"]
    assert "sign" in (bd.beads / "config.local.yaml").read_text()
    listed = subprocess.run(["ssh-keygen", "-lf", keys["ana"]], capture_output=True, text=True)
    assert bd.json("log")[-1]["signing_key"] == listed.stdout.split()[1]


def test_an_agent_signs_for_a_public_key_or_one_with_a_passphrase(bd, keys, tmp_path):
    locked = keys.make("locked", passphrase="open sesame")
    unlocked = tmp_path / "unlocked"
    unlocked.write_bytes(Path(locked).read_bytes())
    unlocked.chmod(0o600)
    subprocess.run(["ssh-keygen", "-qp", "-P", "open sesame", "-N", "", "-f", unlocked], check=True)

    with ssh_agent() as agent:
        refused = bd.fails("create", "Early", env=agent | {"BD_SIGN_KEY": locked})
        subprocess.run(["ssh-add", "-q", unlocked], env=os.environ | agent, check=True)
        for key in (locked, f"{locked}.pub"):
            bd.run("create", "Signed", env=agent | {"BD_SIGN_KEY": key})
        project = beadlog.open(bd.path, environ=agent | {"BD_SIGN_KEY": locked})
        project.tracker.create("Signed")
    with project, pytest.raises(beadlog.Refusal, match="ssh-agent does not answer"):
        try:
            project.tracker.create("Late")
        finally:
            assert len(project.tracker.list()) == 3

    assert "ssh-agent does not hold it" in refused
    assert titles(bd) == ["Signed"] * 3
    assert (
        sum(bool(e.signature) for e in reader.read_stream(bd.beads / "log/tracker").values()) == 3
    )


def test_a_key_that_cannot_be_used_refuses_the_write_and_says_why(bd, keys, tmp_path):
    secret = Path(keys["ana"]).read_text()
    (tmp_path / "cut").write_text(secret[:200])
    (tmp_path / "empty").touch()
    causes = {
        tmp_path / "absent": "No such file",
        tmp_path: "Is a directory",
        tmp_path / "cut": "cut short",
        tmp_path / "empty": "not an OpenSSH key",
        keys.make("curve", "ecdsa"): "ecdsa-sha2-nistp256",
        keys.make("locked", passphrase="open sesame"): "no ssh-agent",
        secret: "in place of its file's path",
    }

    for key, cause in causes.items():
        env = {"BD_SIGN_KEY": str(key), "SSH_AUTH_SOCK": ""}
        complaint = bd.fails("create", "Lost", env=env)

        assert "cannot sign" in complaint and cause in complaint
        assert secret.splitlines()[2] not in complaint
        assert bd.json("list", env=env) == []


def test_a_key_is_read_however_it_was_saved_and_wherever_the_command_starts(bd, keys):
    (bd.path / "src").mkdir()
    (bd.path / "key").write_text(Path(keys["ana"]).read_text(), "utf-16", newline="\r\n")
    bd.run("create", "By variable", cwd="src", env={"BD_SIGN_KEY": "../key"})
    bd.run("config", "set", "sign.key", "key")
    bd.run("create", "By config", cwd="src")

    assert proofs(bd) == ["unsigned", "signed", "signed"]


FORGERIES = {
    "stripped": lambda one, two: [with_signature(one, b"")],
    "altered": lambda one, two: [with_signature(one, one.parts.signature[:-64] + bytes(64))],
    "renamed": lambda one, two: [with_signature(one, one.parts.signature.replace(b"512", b"256"))],
    "moved": lambda one, two: [with_signature(one, two.parts.signature)],
}


@pytest.fixture
def ana(team, keys):
    clone = keys.acting(team.clone("ana"), "ana")
    clone.create("One"), clone.create("Two")
    return clone


@pytest.mark.parametrize("forgery", FORGERIES)
def test_a_forged_signature_is_damage_that_a_repair_mends(ana, forgery, monkeypatch):
    monkeypatch.setattr(signature_workers, "SIGNATURES_PER_WORKER", 1 if forgery == "moved" else 9)
    ana.run("bundle", "create", "all.bundle")
    _, one, two = logged(ana, "tracker")
    rewrite_log(ana, "tracker", FORGERIES[forgery](one, two))

    complaint = ana.fails("verify")

    assert f"event {one.hash.hex()[:12]}" in complaint and "signature" in complaint
    assert two.hash.hex()[:12] not in complaint
    assert proofs(ana) == ["unsigned", "damaged", "signed"]
    with pytest.raises(ValueError, match="bad signature"):
        reader.read_stream(ana.beads / "log/tracker")
    ana.run("doctor", "--fix", "--from", "all.bundle")
    assert ana.json("verify")["streams"]["tracker"]["proofs"] == {"signed": 2, "unsigned": 1}


def test_a_repair_signs_its_record_of_what_is_lost(ana):
    _, one, _ = logged(ana, "tracker")
    rewrite_log(ana, "tracker", [with_signature(one, b"")])

    ana.attempt("doctor", "--fix")

    assert titles(ana) == ["Two"] and proofs(ana, "--type", "lost") == ["signed"]


def test_workers_clear_sound_signatures_and_leave_the_rest_to_this_process(ana, monkeypatch):
    monkeypatch.setattr(signature_workers, "SIGNATURES_PER_WORKER", 1)
    monkeypatch.setattr(signature_workers, "_other_cores", lambda: 2)
    _, one, two = logged(ana, "tracker")
    forged = with_signature(one, two.parts.signature)

    with signature_workers.checking("tracker", [forged, two]) as uncleared:
        assert uncleared() == [forged]
    script(host := ana.path / "host", f"touch {ana.path}/started")
    for executable in (str(ana.path / "python-gone"), str(host), None):
        monkeypatch.setattr("sys.executable", executable)
        with signature_workers.checking("tracker", [two, forged]) as uncleared:
            assert uncleared() == [forged]
    assert not (ana.path / "started").exists()


def test_a_worker_clears_nothing_from_a_forged_signature_on(ana, monkeypatch):
    monkeypatch.setattr(signature_workers, "_STEP", 1)
    _, one, two = logged(ana, "tracker")
    share = [two, forged := with_signature(one, two.parts.signature), one]
    monkeypatch.setattr(subprocess.Popen, "kill", lambda worker: None)

    with ExitStack() as running:
        report = signature_workers._start("tracker", share, running)
        kept = open(os.dup(report.fileno()), "rb")  # noqa: SIM115
    with kept:
        assert list(signature_workers._left_over(share, kept)) == [one, forged]


UNGUARDED_PROGRAM = """
import multiprocessing, os
from concurrent.futures import ThreadPoolExecutor
import beadlog
from beadlog.eventstore import signature_workers
from beadlog.projections.audit.verification import verify

multiprocessing.set_start_method("spawn")
signature_workers.SIGNATURES_PER_WORKER, signature_workers._other_cores = 1, lambda: 1
with beadlog.open() as project, ThreadPoolExecutor() as threads:
    print(*(audit.ok for audit in threads.map(verify, [project] * 2)))
    signed = [event for event in project.tracker_store.events("tracker") if event.must_be_signed]
    with signature_workers.checking("tracker", signed):
        pass  # As when a verification is interrupted.
try:
    os.wait()
except ChildProcessError:
    print("no children")
"""


def test_workers_run_none_of_a_callers_code_and_leave_nothing_behind(ana, tmp_path):
    (ana.path / "program.py").write_text(UNGUARDED_PROGRAM)
    (scratch := tmp_path / "scratch").mkdir()
    environ = {**os.environ, "TMPDIR": str(scratch)}

    said = subprocess.check_output([sys.executable, "program.py"], cwd=ana.path, env=environ)

    assert said.decode().splitlines() == ["True True", "no children"]
    assert not any(scratch.iterdir())


def test_a_kind_of_key_that_cannot_be_checked_is_not_called_signed():
    assert proof_of_key("ana", ssh_strings(b"ssh-later", b"key"), None).standing == "unsigned"


def test_a_signature_lends_nothing_to_an_unsigned_event_or_another_stream(ana):
    unsigned, one, _ = logged(ana, "tracker")

    assert signature_fault("tracker", one) is None
    assert signature_fault("bookbag", one)
    assert signature_fault("tracker", with_signature(unsigned, one.parts.signature))


def test_a_batch_with_a_stripped_signature_is_set_aside_and_the_sound_copy_arrives(ana, team):
    ben = team.clone("ben")
    start, one, two = logged(ana, "tracker")
    forged = [start, with_signature(one, b""), two]
    commit = commit_file(team.remote, *encode_batches("tracker", forged))
    raw_git(team.remote, "update-ref", MAIN, commit)

    assert "signature is gone" in ben.attempt("sync").err
    assert titles(ben) == []
    with ben.open() as workspace, pytest.raises(BadEvents, match="signature is gone"):
        workspace.tracker_store.adopt("tracker", forged)
    ana.attempt("sync"), ben.attempt("sync")
    assert titles(ben) == ["One", "Two"] and ben.json("verify")["ok"]


def test_signatures_survive_redaction_a_purge_a_sync_and_a_bundle(ana, team):
    ben, cat = team.clone("ben"), team.project("cat")
    ana.run("sync")
    ana.run("redact", ana.json("log")[1]["hash"], "--reason", "Secret", "--purge")
    ben.run("sync")
    ben.run("bundle", "create", team.root / "all.bundle")
    cat.run("bundle", "apply", team.root / "all.bundle")

    assert titles(cat) == ["Two", "[redacted]"]
    assert proofs(cat, "--actor", "ana") == ["unsigned", "signed", "signed", "signed"]
    assert len(reader.read_stream(cat.beads / "log/tracker")) == 6


def test_signatures_survive_server_mode(team, keys, postgres):
    url = postgres.url()
    ana, ben = (keys.acting(team.repository(name), name) for name in ("ana", "ben"))
    for clone in (ana, ben):
        clone.run("init", "--server", url, "--prefix", "t")
    keys.enrol(ben, ana="", ben="")

    ana.run("create", "Shared", "--id", "t-1")
    ben.run("update", "t-1", "--claim")
    ana.run("bookbag", "submit", "t-1", "--output", "Done")

    assert proofs(ben, "t-1") == ["proved"] * 3
    assert ben.json("verify", "--strict")["ok"]
