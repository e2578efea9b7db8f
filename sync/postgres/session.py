"""A connection to the server that is opened when needed, with its errors put into words."""

from collections.abc import Callable
from typing import Any, LiteralString, TypeVar

from beadlog.sync.mailbox import RemoteFailure
from beadlog.sync.postgres.address import Address, Connection, failure, open_connection

# isort: split
import psycopg

T = TypeVar("T")


class LockWait(RemoteFailure):
    pass


class Disconnected(RemoteFailure):
    pass


class Session:
    def __init__(self, address: Address) -> None:
        self._address = address
        self._connection: Connection | None = None

    def create_database(self) -> None:
        """If it is missing."""
        self.close()
        self._connection = open_connection(self._address, may_create=True)

    @property
    def is_in_transaction(self) -> bool:
        idle = psycopg.pq.TransactionStatus.IDLE
        return self._connection is not None and self._connection.info.transaction_status != idle

    def run(self, query: LiteralString, values: Any = None) -> psycopg.Cursor[tuple[Any, ...]]:
        return self.use(
            lambda connection: connection.execute(query, values, binary=values is not None),
            only_reads=query.lstrip().startswith("SELECT"),
        )

    def use(self, work: Callable[[Connection], T], *, only_reads: bool = False) -> T:
        # A connection that lay idle may have outlived its session, which is worth one more try.
        may_retry = self._connection is not None and (only_reads or not self.is_in_transaction)
        self._connection = self._connection or open_connection(self._address)
        try:
            return work(self._connection)
        except psycopg.errors.LockNotAvailable as error:
            raise LockWait(failure(self._address, error, "use").message) from None
        except psycopg.errors.UndefinedTable:
            self.close()
            raise RemoteFailure(
                f"{self._address.url} holds no beadlog project",
                hint="`bd server use URL` sets it up, and fills it from this clone",
            ) from None
        except psycopg.Error as error:
            is_lost, cause = self._connection.broken, failure(self._address, error, "use")
            self.close()
            if not is_lost:
                raise cause from None
            if may_retry:
                return self.use(work)
            raise Disconnected(cause.message, hint=cause.hint, code=cause.code) from None

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()
            self._connection = None
