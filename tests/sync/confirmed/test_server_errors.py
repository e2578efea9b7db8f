"""A server's refusals are told apart by their codes, in any language."""

import select
import socket
import socketserver

import pytest

from tests.eventstore.processes import fork, kill

PASSWORD = {"PGPASSWORD": "s3cret/pw"}


class Translator(socketserver.BaseRequestHandler):
    """Stands before the server, and rewords its errors at the same length."""

    def handle(self):
        with socket.create_connection(("127.0.0.1", self.server.behind)) as server:
            other = {self.request: server, server: self.request}
            while data := (source := select.select(other, [], [])[0][0]).recv(65536):
                data = data.replace(b"does not exist", b"n'existe pas. ")
                other[source].sendall(data.replace(b"password auth", b"Passwort-Auth"))


@pytest.fixture
def foreign_url(postgres):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Translator) as proxy:
        proxy.behind, proxy.daemon_threads = postgres.port, True
        process = fork(proxy.serve_forever)
        yield postgres.url(user="guarded").replace(str(postgres.port), str(proxy.server_address[1]))
        kill(process)


def test_a_server_in_another_language_gets_its_database_and_a_true_hint(bd, foreign_url):
    for env in ({}, {"PGPASSWORD": "wrong"}):
        complaint = bd.fails("server", "use", foreign_url, env=env)
        assert "PGPASSWORD" in complaint and "is running" not in complaint
    bd.run("server", "use", foreign_url, env=PASSWORD)
    bd.run("create", "Stored", env=PASSWORD)


@pytest.mark.parametrize(
    ("statement", "hint"),
    [
        ("REVOKE CREATE ON SCHEMA public FROM PUBLIC", "CREATE on a schema"),
        ("REVOKE ALL ON SCHEMA public FROM PUBLIC", "CREATE on a schema"),
        ("ALTER DATABASE {} SET default_transaction_read_only = on", "name the primary"),
    ],
)
def test_a_server_that_is_running_and_refuses_says_what_it_takes(bd, postgres, statement, hint):
    url = postgres.url(user="guarded")
    database = url.rpartition("/")[2]
    postgres.execute("postgres", f"CREATE DATABASE {database}")
    postgres.execute(database, statement.format(database))
    assert hint in bd.fails("server", "use", url, env=PASSWORD)


def test_a_database_is_made_with_no_failed_login_which_a_pooler_would_punish(bd, postgres):
    bd.run("server", "use", postgres.url("never_missed"))
    assert '"never_missed" does not exist' not in (postgres.folder / "log").read_text()
