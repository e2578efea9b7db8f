"""A bead's collections while events change them, so that each event need not copy them whole."""

from functools import cached_property

from beadlog.projections.tracker.events import Edge
from beadlog.projections.tracker.fold.model import Bead, Comment
from beadlog.projections.values import jsontext


class Draft:
    """Each is taken from the bead at its first use, and is stale there until `finish`."""

    def __init__(self, bead: Bead) -> None:
        self.bead = bead

    @cached_property
    def labels(self) -> set[str]:
        return set(self.bead.labels)

    @cached_property
    def edges(self) -> dict[tuple[bytes, str], Edge]:
        return {(edge.target, edge.type): edge for edge in self.bead.edges}

    @cached_property
    def removed(self) -> dict[str, int]:
        return dict(self.bead.removed)

    @cached_property
    def comments(self) -> dict[bytes, Comment]:
        return {comment.key: comment for comment in self.bead.comments}

    @cached_property
    def comment_ids(self) -> set[str]:
        return {comment.id for comment in self.bead.comments}

    @cached_property
    def metadata(self) -> dict[str, str]:
        return jsontext.members(self.bead.metadata) if self.bead.metadata else {}

    @property
    def has_keys(self) -> bool:
        """Whether the metadata is in use here, and is not empty."""
        return bool(vars(self).get("metadata"))

    @property
    def metadata_text(self) -> str:
        if (values := vars(self).get("metadata")) is None:
            return self.bead.metadata
        return jsontext.join(dict(sorted(values.items()))) if values else ""

    def finish_metadata(self) -> None:
        """Its next use takes it from the bead again."""
        self.bead.metadata = self.metadata_text
        vars(self).pop("metadata", None)

    def finish(self) -> Bead:
        bead, used = self.bead, vars(self)
        if "labels" in used:
            bead.labels = tuple(sorted(self.labels))
        if "edges" in used:
            bead.edges = tuple(self.edges.values())
        if "removed" in used:
            bead.removed = tuple(self.removed.items())
        if "comments" in used:
            bead.comments = tuple(self.comments.values())
        if "metadata" in used:
            self.finish_metadata()
        return bead
