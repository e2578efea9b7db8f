"""Events fold alike, whether one by one or on a shared draft."""

import pytest

from beadlog.eventstore.projection import Fact
from beadlog.projections.tracker import events
from beadlog.projections.tracker.fold.apply import apply
from beadlog.projections.tracker.fold.draft import Draft
from beadlog.projections.tracker.fold.model import Bead
from tests.projections.test_event_types import fact_of

HEADER = fact_of(events.MetadataChanged).header


def keys(*unset, **given):
    return Fact(bytes(16), HEADER, events.MetadataChanged(set=tuple(given), unset=unset), given)


def whole(text):
    body = events.Updated(names=("metadata",), values=events.Fields())
    return Fact(bytes(16), HEADER, body, {"metadata": text})


@pytest.mark.parametrize(
    ("facts", "metadata"),
    [
        ([keys(b="1"), keys(a="2", c="3"), keys("c")], '{"a":2,"b":1}'),
        ([keys(a="1"), keys("a")], ""),
        ([keys(a="1"), whole('{"z":1,"y":2}')], '{"z":1,"y":2}'),
        ([keys(a="1"), whole('{"z":1}'), keys(b="2")], '{"b":2,"z":1}'),
        ([keys(a="1"), keys(b="not JSON"), keys(c="3")], '{"c":3}'),
        ([keys(a=" 1"), keys(b="2")], '{"a":1,"b":2}'),
    ],
)
def test_metadata_does_not_depend_on_which_events_share_a_draft(facts, metadata):
    alone, draft = Bead(uid=bytes(16)), Draft(Bead(uid=bytes(16)))
    for fact in facts:
        apply(alone, fact)
        apply(draft.bead, fact, None, draft)
    draft.finish()

    assert alone == draft.bead and alone.metadata == metadata
