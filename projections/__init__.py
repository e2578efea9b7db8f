"""What events mean. `Workspace` opens a project's tracker and bookbag, and is the Python API."""

from beadlog.eventstore.errors import Failure, Refusal
from beadlog.projections.workspace import Workspace

__all__ = ["Failure", "Refusal", "Workspace"]
