"""The tracker's everyday operations: `workspace.tracker`. Each call is one transaction."""

from beadlog.projections.tracker.operations.creating import Creating
from beadlog.projections.tracker.operations.editing import Editing
from beadlog.projections.tracker.operations.linking import Linking
from beadlog.projections.tracker.operations.reading import Reading
from beadlog.projections.tracker.operations.working import Working


class Tracker(Creating, Editing, Working, Linking, Reading):
    """Wherever an id is taken, the start of one will do, except for a parent or in `depends_on`."""
