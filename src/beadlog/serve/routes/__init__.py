"""The operations, one subject a file. Importing this package fills their table."""

from beadlog.serve.operations import OPERATIONS
from beadlog.serve.routes import (  # noqa: F401
    applying,
    bookbag,
    creating,
    dependencies,
    editing,
    events,
    handshake,
    leases,
    reading,
    removing,
    settings,
    signing,
    working,
)

__all__ = ["OPERATIONS"]
