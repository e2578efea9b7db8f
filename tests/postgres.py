"""A private PostgreSQL on loopback, for tests and benchmarks."""

import itertools
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path


def find_programs():
    """Debian keeps the server's programs off PATH."""
    packaged = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    found = packaged[-1] if packaged else shutil.which("initdb")
    return Path(found).parent if found else None


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Postgres:
    """`bd` is trusted; the role `guarded` needs the password `s3cret/pw`."""

    def __init__(self, *, is_durable=True):
        """Without fsync a commit still outlives a crash of the server, if not of the machine."""
        self._is_durable = is_durable
        self.folder = Path(tempfile.mkdtemp(prefix="beadlog-postgres-"))
        self.port = free_port()
        self._names = itertools.count()
        # PostgreSQL refuses to run as root.
        self._user = {"user": "nobody"} if os.geteuid() == 0 else {}
        if self._user:
            shutil.chown(self.folder, "nobody")
        self._run("initdb", "-D", "data", "-U", "bd", "-A", "trust", "-E", "UTF8", "--no-sync")
        rules = "host all guarded 127.0.0.1/32 scram-sha-256\nhost all bd 127.0.0.1/32 trust\n"
        (self.folder / "data" / "pg_hba.conf").write_text(rules)

    def __enter__(self):
        self.start()
        self.execute("postgres", "CREATE ROLE guarded LOGIN CREATEDB PASSWORD 's3cret/pw'")
        return self

    def __exit__(self, *exception):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        options = f"-p {self.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories=''"
        options += "" if self._is_durable else " -c fsync=off"
        self._run("pg_ctl", "-D", "data", "-l", "log", "-o", options, "-w", "start")

    def stop(self):
        """As abruptly as a crash."""
        self._run("pg_ctl", "-D", "data", "-m", "immediate", "-w", "stop")

    def url(self, database=None, user="bd"):
        """Of a database that does not exist yet, unless one is named."""
        return f"postgresql://{user}@127.0.0.1:{self.port}/{database or f'db{next(self._names)}'}"

    def execute(self, database, statement):
        import psycopg

        with psycopg.connect(self.url(database), autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def _run(self, program, *arguments):
        command = [find_programs() / program, *arguments]
        subprocess.run(command, cwd=self.folder, check=True, capture_output=True, **self._user)


def join(team, name, url):
    """A new clone in server mode."""
    clone = team.repository(name, actor=name)
    clone.run("init", "--server", url, "--prefix", "t")
    return clone
