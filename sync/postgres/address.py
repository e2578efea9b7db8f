"""Where a PostgreSQL server is, and connecting to it. A password is never kept or shown."""

import socket
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

from beadlog.eventstore.errors import Refusal
from beadlog.sync.mailbox import RemoteFailure

try:
    import psycopg
    from psycopg import sql
    from psycopg.conninfo import conninfo_to_dict, make_conninfo
except ImportError:
    raise Refusal(
        "server mode needs psycopg, which is not installed",
        hint="install beadlog with its extra, as in `pipx install '.[server]'` from a clone",
    ) from None

Connection = psycopg.Connection[tuple[Any, ...]]

_SECRETS = (
    "password",
    "sslpassword",
    "oauth_client_secret",
    "scram_client_key",
    "scram_server_key",
)
# The URL comes from a tracked file, so it may not name files to write or programs' settings.
_KEPT = (
    "host",
    "hostaddr",
    "port",
    "user",
    "dbname",
    "service",
    "connect_timeout",
    "options",
    "sslmode",
    "sslrootcert",
    "sslcert",
    "sslkey",
    "channel_binding",
    "target_session_attrs",
    "application_name",
)
_DEFAULTS = {
    "application_name": "beadlog",
    "connect_timeout": "5",
    # The timeout counts only unacknowledged data, so a wait for a reply needs the probes too.
    "tcp_user_timeout": "30000",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
}
_PASSWORD_HINT = "a password comes from PGPASSWORD or ~/.pgpass"
_IS_IT_RUNNING = "check that it is running; `bd server leave --force` goes on without it"
_NEEDS_RIGHTS = (
    "the role needs CREATEDB, or a database made for it; USAGE and CREATE on a schema of its "
    "search path; and SELECT, INSERT and UPDATE on beadlog_batches"
)
_HINTS = {
    "42501": _NEEDS_RIGHTS,
    "3F000": _NEEDS_RIGHTS,
    "25006": "it is read-only: name the primary, or turn default_transaction_read_only off",
    "53": "the server is short of disk space, memory or connections",
    "57014": "the server cancelled a query: raise the role's statement_timeout",
}
"""By SQLSTATE, or by its class."""
_NOT_POSTGRES = "server mode needs PostgreSQL; `bd export` from the Dolt store and `bd import` here"


class Address(NamedTuple):
    settings: dict[str, str]
    secrets: dict[str, str]

    @property
    def url(self) -> str:
        """With no secret in it."""
        rest = dict(self.settings)
        user = quote(rest.pop("user"), safe="") + "@" if "user" in rest else ""
        place = ""
        if "," not in rest.get("host", ",") and not rest["host"].startswith(("/", "@")):
            host = rest.pop("host")
            place = f"[{host}]" if ":" in host else host
            place += ":" + rest.pop("port") if "port" in rest else ""
        database = quote(rest.pop("dbname", ""), safe="")
        query = "?" + urlencode(sorted(rest.items()), quote_via=quote) if rest else ""
        return f"postgresql://{user}{place}/{database}{query}"

    def __repr__(self) -> str:
        return self.url


def parse_address(url: str = "", **given: str | None) -> Address:
    """A URL, under any of libpq's settings (`host`, `port`, `user`, `dbname`)."""
    scheme = url.partition("://")[0].lower() if "://" in url else ""
    if scheme in ("mysql", "dolt", "mariadb"):
        raise Refusal("that URL names a Dolt or MySQL server", hint=_NOT_POSTGRES)
    try:
        if url and scheme not in ("postgres", "postgresql"):
            raise ValueError(scheme)
        found = {key: str(value) for key, value in conninfo_to_dict(url).items()}
    except (psycopg.Error, ValueError):
        # The parser's own message quotes the URL, with any password in it.
        raise Refusal(
            "the server's URL is not valid", hint="write postgresql://USER@HOST:PORT/DATABASE"
        ) from None
    found |= {key: value for key, value in given.items() if value}
    secrets = {key: found.pop(key) for key in _SECRETS if key in found}
    if "@" in found.get("host", "")[1:] + found.get("dbname", "") or not all(
        port.isdecimal() for port in found.get("port", "0").split(",")
    ):
        hint = f"the port is a number, and an @ or / in a password is %40 or %2F; {_PASSWORD_HINT}"
        raise Refusal("the server's host or port is not valid", hint=hint)
    if unknown := sorted(found.keys() - set(_KEPT)):
        hint = "set it through libpq's environment or a service file"
        raise Refusal(f"the server's URL may not set {unknown[0]}", hint=hint)
    return Address(found, secrets)


def open_connection(address: Address, *, may_create: bool = False) -> Connection:
    try:
        if may_create and (name := address.settings.get("dbname")):
            _create_if_missing(address, name)
        return _connect(address)
    except psycopg.Error as error:
        raise failure(address, error, "reach") from None


def failure(address: Address, error: psycopg.Error, verb: str) -> RemoteFailure:
    """It goes by codes where there are any, since the server writes in its own language."""
    cause = " ".join(str(error).strip().splitlines()[:1]).rpartition("failed: ")[2]
    if error.sqlstate:
        hint = _HINTS.get(error.sqlstate) or _HINTS.get(error.sqlstate[:2], _IS_IT_RUNNING)
    elif (error.pgconn and error.pgconn.needs_password) or "password authentication" in str(error):
        return RemoteFailure(
            f"authentication with {address.url} failed: {cause}", hint=_PASSWORD_HINT, code="auth"
        )
    elif verb == "reach" and _is_answering(address, error):
        hint = f"check the user and the database, which `bd server use URL` makes; {_PASSWORD_HINT}"
    elif verb == "reach" and not _is_timeout(error) and _greets_as_mysql(address):
        message = f"{address.url} is a Dolt or MySQL server, not PostgreSQL"
        return RemoteFailure(message, hint=_NOT_POSTGRES, code="not_postgres")
    else:
        hint = _IS_IT_RUNNING
    message = f"cannot {verb} the server {address.url}: {cause}"
    return RemoteFailure(message, hint=hint, code="server")


def _create_if_missing(address: Address, name: str) -> None:
    """It asks first: a failed login has no code, and makes pgbouncer refuse others for a while."""
    try:
        admin = _connect(address, dbname="postgres")
    except psycopg.OperationalError as error:
        if _is_timeout(error):
            raise
        return  # Many roles may enter only their own database.
    with admin, suppress(psycopg.errors.DuplicateDatabase, psycopg.errors.UniqueViolation):
        if not admin.execute("SELECT FROM pg_database WHERE datname = %s", [name]).rowcount:
            admin.execute(sql.SQL("CREATE DATABASE {}").format(sql.Identifier(name)))


def _is_timeout(error: psycopg.Error) -> bool:
    return isinstance(error, psycopg.errors.ConnectionTimeout)


def _is_answering(address: Address, error: psycopg.Error) -> bool:
    """Whether it was PostgreSQL itself, or a pooler, that turned a connection down."""
    if _is_timeout(error):
        return False
    conninfo = make_conninfo("", **(_DEFAULTS | address.settings | {"dbname": "postgres"}))
    return psycopg.pq.PGconn.ping(conninfo.encode()) == psycopg.pq.Ping.OK


def _connect(address: Address, **instead: str) -> Connection:
    settings: dict[str, Any] = _DEFAULTS | address.settings | address.secrets | instead
    # Prepared statements would not survive a connection pooler.
    return psycopg.connect(autocommit=True, prepare_threshold=None, **settings)


def _greets_as_mysql(address: Address) -> bool:
    """PostgreSQL waits for its client to speak. MySQL opens with protocol 10, or an error."""
    host, port = address.settings.get("host", ""), address.settings.get("port", "5432")
    if not host or host.startswith("/") or "," in host + port:
        return False
    try:
        with socket.create_connection((host, int(port)), timeout=1) as probe:
            return probe.recv(5)[3:] in (b"\x00\x0a", b"\x00\xff")
    except (OSError, OverflowError):
        return False
