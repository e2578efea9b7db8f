"""The scenarios recorded from bd, with each `bd init` pointed at a schema of its own.

Most of a command in server mode is imports, psycopg's above all. So each runs in a fork of this
process, which has done those, with the caller's arguments, folder, environment and streams.
"""

import gc
import json
import os
import pkgutil
import socket
import socketserver
import subprocess
import sys
import time
from importlib import import_module
from pathlib import Path

import beadlog
from beadlog.cli.main import run

SHARED = Path(os.environ["SHARED"])
CLIENT = """#!{python} -IS
import json, os, socket, sys

with socket.socket(socket.AF_UNIX) as link:
    link.connect({path!r})
    socket.send_fds(link, [b"."], [0, 1, 2])
    link.sendall(json.dumps([sys.argv[1:], os.getcwd(), dict(os.environ)]).encode() + b"\\n")
    sys.exit(link.recv(1)[0])
"""


class Command(socketserver.StreamRequestHandler):
    def handle(self):
        gc.disable()  # As `bd` does.
        for number, descriptor in enumerate(socket.recv_fds(self.request, 1, 3)[1]):
            os.dup2(descriptor, number)
        sys.stdin, sys.stdout, sys.stderr = (
            os.fdopen(number, mode, encoding="utf-8") for number, mode in enumerate("rww")
        )
        arguments, folder, environ = json.loads(self.rfile.readline())
        os.chdir(folder)
        os.environ.clear()
        os.environ.update(environ)
        time.tzset()
        if arguments[:1] == ["init"]:
            postgres, schema = self.server.postgres, f"scenario_{os.urandom(8).hex()}"
            postgres.execute("postgres", f"CREATE SCHEMA {schema}")
            url = f"{postgres.url('postgres')}?options=-csearch_path%3D{schema}"
            arguments += ["--server", url]
        code = run(arguments)
        sys.stdout.flush()
        sys.stderr.flush()
        self.wfile.write(bytes([code]))


class Forks(socketserver.ForkingMixIn, socketserver.UnixStreamServer):
    timeout = 0.1


def test_every_scenario_passes_in_server_mode(postgres, tmp_path):
    for module in pkgutil.walk_packages(beadlog.__path__, "beadlog."):
        if not module.name.endswith("__main__"):
            import_module(module.name)
    import_module("yaml")
    client, path = tmp_path / "bd", str(postgres.folder / "commands")
    client.write_text(CLIENT.format(python=sys.executable, path=path))
    client.chmod(0o755)
    scenarios = list((SHARED / "conformance").rglob("*.json"))
    command = [sys.executable, SHARED / "tools" / "conformance", "--bd", client, "-j", "2"]

    with Forks(path, Command) as forks, subprocess.Popen([*command, *scenarios]) as checker:
        forks.postgres = postgres
        while checker.poll() is None:
            forks.handle_request()
            forks.service_actions()

    assert checker.returncode == 0
    projects = "SELECT count(*) FROM pg_tables WHERE schemaname LIKE 'scenario%'"
    assert postgres.execute("postgres", projects)[0][0] >= len(scenarios)
