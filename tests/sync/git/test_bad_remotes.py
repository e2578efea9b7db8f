"""Remotes that lose data, hold garbage, hang or ask for a password. All are local."""

import hashlib
import http.server
import os
import random
import signal
import subprocess
import sys
import threading
import time

import pytest

from tests.harness import git
from tests.sync.remote_tools import (
    MAIN,
    commit_file,
    push_some_source,
    raw_git,
    refs,
    script,
    titles,
)

QUICKLY = {"BD_SYNC_TIMEOUT": "3"}


@pytest.fixture
def ana(team):
    clone = team.clone("ana")
    clone.create("precious")
    clone.run("sync")
    return clone


def is_gone(pid):
    for _ in range(200):
        try:
            os.kill(pid, 0)
            with open(f"/proc/{pid}/stat") as status:
                if ") Z " in status.read():
                    return True
        except ProcessLookupError:
            return True
        except FileNotFoundError:
            pass
        time.sleep(0.05)
    return False


def test_a_remote_emptied_by_a_mirror_push_is_refilled(team, ana):
    other = team.repository("other")
    other.git("remote", "add", "origin", team.remote)
    push_some_source(other)
    other.git("push", "-q", "--mirror")
    assert MAIN not in refs(team.remote)

    result = ana.attempt("sync")

    assert result.code == 0 and "rewritten or lost" in result.err
    ben = team.clone("ben")
    ben.run("sync")
    assert titles(ben) == ["precious"]


def test_a_remote_restored_from_an_older_backup_gets_the_rest_again(team, ana):
    ana.create("later")
    ana.run("sync")
    git(team.remote, "update-ref", MAIN, MAIN + "~")
    assert ana.json("sync")["sent"] == 1


@pytest.mark.parametrize(
    ("content", "name", "problem"),
    [
        (b"\x00garbage", "batch-0000", "not a beadlog batch"),
        (b"text", "README", "holds no batch"),
        (bytes(33 << 20), "batch-0000", "a file of over"),
    ],
    ids=["garbage", "stray", "huge"],
)
def test_garbage_is_named_once_and_good_batches_merge(team, ana, content, name, problem):
    bad = commit_file(team.remote, content, MAIN, name)
    git(team.remote, "update-ref", MAIN, bad)
    ben = team.clone("ben")
    ben.create("after the garbage")

    complaint = ben.fails("sync")

    assert bad[:12] in complaint and problem in complaint
    assert ben.attempt("sync").err == ""
    assert problem in ben.run("sync", "status")
    ana.fails("sync")
    assert titles(ana) == titles(ben) == ["after the garbage", "precious"]


def test_an_altered_batch_is_replaced_by_a_sound_copy(team, ana):
    batch = raw_git(team.remote, "cat-file", "blob", f"{MAIN}:batch-0000")
    git(team.remote, "update-ref", MAIN, commit_file(team.remote, batch.replace(b"prec", b"spur")))
    ben = team.clone("ben")

    assert "fails its checksum" in ben.fails("sync")
    assert titles(ben) == []
    ana.fails("sync")
    ben.run("sync")
    assert titles(ben) == ["precious"]


def test_a_main_ref_that_is_no_commit_is_written_around(team, ana):
    git(team.remote, "update-ref", MAIN, f"{MAIN}:batch-0000")
    assert "not a commit" in ana.fails("sync")
    ben = team.clone("ben")
    ben.fails("sync")
    assert titles(ben) == ["precious"]
    assert ana.json("sync")["sent"] == 0


def test_locks_left_by_a_killed_git_stop_nothing_and_spills_are_tidied(refs_in_files, team, ana):
    ben = team.clone("ben")
    stale = team.remote / f"{MAIN}.lock"
    stale.touch()
    (ana.path / ".git/refs/beads-remotes/origin/beads/tracker/main.lock").touch()
    ana.create("spilled")
    ana.run("sync")
    assert len(refs(team.remote)) == 2

    stale.unlink()
    ben.run("sync")

    assert titles(ben) == ["precious", "spilled"]
    assert refs(team.remote) == [MAIN]
    assert ana.attempt("sync")[::2] == (0, "")


def test_a_missing_remote_is_named_and_the_changes_wait(team, ana):
    ana.create("offline")
    away = team.remote.rename(team.root / "away")
    assert "does not appear to be a git repository" in ana.fails("sync")
    assert ana.json("sync", "status")["remotes"][0]["unsent"] == 1
    away.rename(team.remote)
    assert ana.json("sync")["sent"] == 1


def test_a_remote_whose_objects_are_garbled_is_called_damaged(team, ana):
    for path in team.remote.glob("objects/??/*"):
        path.unlink()
        path.write_bytes(b"junk")
    ana.create("kept here")
    assert "git fsck" in ana.fails("sync")
    assert "git fsck" in team.clone("ben").fails("sync")


def test_a_refused_push_still_tells_what_came_in(team, ana):
    ben = team.clone("ben")
    script(team.remote / "hooks/pre-receive", "echo 'read only today'; exit 1")
    complaint = ben.fails("sync")
    assert "Received 2 events" in complaint and "read only today" in complaint


@pytest.mark.parametrize("side", ["uploadpack", "receivepack"])
def test_a_remote_that_hangs_is_given_up_on_and_its_processes_end(team, ana, side):
    hang = script(team.root / "hang", f"echo $$ > {team.root}/pid; exec sleep 600")
    ana.git("config", f"remote.origin.{side}", hang)
    ana.create("stuck")
    assert "timed out" in ana.fails("sync", env=QUICKLY)
    assert is_gone(int((team.root / "pid").read_text()))


def test_a_terminated_sync_takes_git_with_it(team, ana):
    os.mkfifo(team.root / "pid")
    hang = script(team.root / "hang", f"echo $$ > {team.root}/pid; exec sleep 600")
    ana.git("config", "remote.origin.uploadpack", hang)
    process = ana.start("sync")
    pid = int((team.root / "pid").read_text())
    ana.create("writers do not wait for the network")
    process.send_signal(signal.SIGTERM)
    process.communicate()
    assert is_gone(pid)


class WantsPassword(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(401)
        self.send_header("WWW-Authenticate", 'Basic realm="git"')
        self.end_headers()

    def log_message(self, *arguments):
        pass


@pytest.fixture
def guarded_host(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("SSH_ASKPASS", raising=False)
    with http.server.HTTPServer(("127.0.0.1", 0), WantsPassword) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_password_prompt_with_no_terminal_fails_as_authentication(ana, guarded_host):
    ana.git("remote", "set-url", "origin", f"http://{guarded_host}/x.git")
    assert "authentication to origin failed" in ana.fails("sync")


def test_an_askpass_that_never_answers_is_ended(team, ana, guarded_host):
    ana.git("remote", "set-url", "origin", f"http://{guarded_host}/x.git")
    asker = script(team.root / "asker", f"echo $$ > {team.root}/pid; exec sleep 600")
    complaint = ana.fails("sync", env=QUICKLY | {"GIT_ASKPASS": str(asker)})
    assert "authentication to origin failed: the password program" in complaint
    assert is_gone(int((team.root / "pid").read_text()))


def test_an_ssh_key_that_is_refused_fails_as_authentication(team, ana):
    ssh = script(team.root / "ssh", "echo 'git@host: Permission denied (publickey).' >&2; exit 255")
    ana.git("remote", "set-url", "origin", "git@host.invalid:x.git")
    assert "authentication to origin" in ana.fails("sync", env={"GIT_SSH_COMMAND": str(ssh)})


def test_credentials_in_a_url_are_never_printed(ana, guarded_host):
    url = f"http://ana:s3cret@{guarded_host}/x.git?token=s3cret"
    commands = (
        ("dolt", "remote", "add", "hub", url),
        ("dolt", "remote", "list"),
        ("sync", "status"),
        ("sync", "--remote", "hub"),
        ("sync", "--remote", url),
    )
    for command in commands:
        for flags in ((), ("--json",)):
            _, out, err = ana.attempt(*command, *flags)
            assert "s3cret" not in out + err
    tracked = subprocess.run(["git", "grep", "--untracked", "s3cret"], cwd=ana.path, check=False)
    assert tracked.returncode == 1


@pytest.mark.parametrize("value", ["--upload-pack=touch ran;:/x", "ext::touch ran"])
def test_a_remote_in_the_tracked_config_never_becomes_an_option_or_a_command(ana, value):
    (ana.beads / "config.yaml").write_text(f'sync.remote: "{value}"\n')
    assert "is not a git URL" in ana.fails("sync")
    assert not (ana.path / "ran").exists()


def test_a_host_that_hides_our_refs_is_not_called_synced(team):
    ana, ben = team.clone("ana"), team.clone("ben")
    git(team.remote, "config", "uploadpack.hideRefs", "refs/beads")
    ana.create("unseen")
    for _ in range(2):
        complaint = ana.fails("sync")
        assert "does not show it" in complaint
    ana.run(*complaint.split("`")[1].split()[1:])
    ana.run("sync")
    ben.run("sync")
    assert titles(ben) == ["unseen"]


class ForbidsPushes(WantsPassword):
    """An empty repository that greets a push and then turns it down."""

    def do_GET(self):
        service = self.path.rpartition("=")[2]
        lines = (f"# service={service}\n", f"{self.server.greeting}\n")
        self.send_response(200)
        self.send_header("Content-Type", f"application/x-{service}-advertisement")
        self.end_headers()
        self.wfile.write("".join(f"{len(line) + 4:04x}{line}0000" for line in lines).encode())

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_error(403)


def test_a_403_for_what_was_pushed_is_a_refusal_of_the_ref(ana, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    algorithm = ana.git("rev-parse", "--show-object-format").strip()
    nothing = hashlib.new(algorithm).digest_size * "00"
    with http.server.HTTPServer(("127.0.0.1", 0), ForbidsPushes) as server:
        server.greeting = f"{nothing} capabilities^{{}}\0report-status object-format={algorithm}"
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        ana.git("remote", "set-url", "origin", f"http://127.0.0.1:{server.server_port}/x.git")
        complaint = ana.fails("sync")
        server.shutdown()
    assert "HTTP 403" in complaint and "sync.ref-prefix" in complaint
    assert "authentication" not in complaint


TRICKLE = """import os, time
while piece := os.read(0, 8192):
    os.write(1, piece)
    time.sleep(0.1)
"""


def test_a_later_download_that_is_slow_but_alive_is_waited_for(team, ana):
    ben = team.clone("ben")
    ben.create("large", "-d", random.Random(1).randbytes(300_000).hex())
    ben.run("sync")
    slow = f"git upload-pack \"$1\" | '{sys.executable}' -S -c '{TRICKLE}'"
    ana.git("config", "remote.origin.uploadpack", script(team.root / "slow", slow))
    ana.run("sync", env=QUICKLY)
    assert titles(ana) == ["large", "precious"]
