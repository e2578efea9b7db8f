"""Real processes that race, or are killed."""

import shutil
import socket
import socketserver
import subprocess
import threading

import pytest

from tests.sync.remote_tools import hashes, script, titles


class Daemon(socketserver.BaseRequestHandler):
    """Hands each connection to `git daemon`, so that the system can choose the port."""

    def handle(self):
        options = ["--inetd", "--export-all", "--enable=receive-pack", "--log-destination=none"]
        command = ["git", "daemon", *options, f"--base-path={self.server.root}"]
        subprocess.run(command, stdin=self.request, stdout=self.request, check=False)


@pytest.fixture(params=["path", "daemon"])
def url(request, team):
    if request.param == "path":
        yield team.remote
        return
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Daemon) as server:
        server.root = team.root
        server.socket.listen(socket.SOMAXCONN)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield f"git://127.0.0.1:{server.server_address[1]}/remote.git"
        server.shutdown()


def all_succeed(processes):
    outcomes = [(process.communicate()[1], process.returncode) for process in processes]
    assert outcomes == [("", 0)] * len(processes)


def test_twelve_clones_sync_at_once_and_converge(team, url):
    clones = [team.clone(f"clone{number}") for number in range(12)]
    for clone in clones:
        clone.git("remote", "set-url", "origin", url)
    for _ in range(2):
        for clone in clones:
            with clone.open() as workspace:
                workspace.bookbag.submit(workspace.tracker.create("new")["id"], output="done")
        all_succeed([clone.start("sync") for clone in clones])

    states = set()
    for clone in clones:
        assert clone.json("sync")["sent"] == 0
        with clone.open() as workspace:
            states.add(frozenset(hashes(workspace) | hashes(workspace, "bookbag")))
    assert [len(state) for state in states] == [12 * 5]


def test_several_syncs_at_once_in_one_clone(team):
    ana, ben = team.clone("ana"), team.clone("ben")
    ana.create("a")
    ben.create("b")
    ben.run("sync")
    all_succeed([ana.start("sync") for _ in range(4)])
    assert ben.json("sync")["received"] == 2
    assert titles(ana) == titles(ben) == ["a", "b"]


@pytest.mark.parametrize("moment", ["before", "after"])
@pytest.mark.parametrize("step", ["fetch", "fast-import", "push"])
def test_a_sync_killed_at_any_step_is_finished_by_the_next(team, step, moment):
    ana, ben = team.clone("ana"), team.clone("ben")
    ana.create("a")
    ben.create("b")
    ben.run("sync")
    real = shutil.which("git")
    first = f'{real} "$@"; ' if moment == "after" else ""
    wrapper = f'case " $* " in *" {step} "*) {first}kill -9 $PPID; exit;; esac; exec {real} "$@"'
    script(team.root / "bin/git", wrapper)

    killed = ana.start("sync", env={"PATH": f"{team.root}/bin:/usr/bin:/bin"})
    killed.communicate()

    assert killed.returncode == -9
    assert ana.json("sync")["sent"] == (0 if (step, moment) == ("push", "after") else 2)
    ben.run("sync")
    assert titles(ana) == titles(ben) == ["a", "b"]
