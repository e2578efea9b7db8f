"""Every event type that is defined is known to whatever must give it a meaning."""

import pytest
from msgspec import inspect, msgpack, structs

from beadlog.eventstore.event import Body, Header, Lost, Redacted, seal
from beadlog.eventstore.projection import Fact
from beadlog.projections.audit import entries, judgments
from beadlog.projections.bookbag import events as bookbag_events
from beadlog.projections.bookbag.fold import fold
from beadlog.projections.tracker import events as tracker_events
from beadlog.projections.tracker.fold import apply, merge
from beadlog.projections.tracker.fold.model import Bead

SAMPLES = {
    inspect.StrType: "x",
    inspect.BytesType: bytes(16),
    inspect.IntType: 1,
    inspect.BoolType: True,
    inspect.VarTupleType: (),
}


def sample(kind):
    """A value of a msgspec type, with only what it requires."""
    if isinstance(kind, inspect.StructType):
        return kind.cls(**{f.name: sample(f.type) for f in kind.fields if f.required})
    return kind.values[0] if isinstance(kind, inspect.LiteralType) else SAMPLES[type(kind)]


def fact_of(body_type):
    header = sample(inspect.type_info(Header))
    header = structs.replace(header, type=body_type.TYPE, text_digest=b"")
    return Fact(bytes(16), header, sample(inspect.type_info(body_type)), {})


def types_in(module):
    found = (each for each in vars(module).values() if isinstance(each, type))
    return [*(each for each in found if issubclass(each, Body) and hasattr(each, "TYPE")), *SHARED]


def tracker_fold(fact):
    apply.apply(Bead(uid=bytes(16)), fact)


def tracker_summary(fact):
    assert entries.summary_of(fact, lambda each: entries.tracker_summary(each, bytes.hex))


def bookbag_fold(fact):
    fold(None, [fact_of(bookbag_events.Submitted), fact])


def bookbag_merge(fact):
    fold(None, [fact_of(bookbag_events.Submitted), fact], saw=lambda later, earlier: False)


def bookbag_summary(fact):
    assert entries.summary_of(fact, judgments.bookbag_summary)


SHARED = (Redacted, Lost)
READERS = {
    tracker_events: (tracker_fold, merge.writes, tracker_summary),
    bookbag_events: (bookbag_fold, bookbag_merge, bookbag_summary),
}


class Unheard(bookbag_events.Entry, frozen=True):
    TYPE = "unheard"


@pytest.mark.parametrize(
    ("module", "body_type"), [(module, each) for module in READERS for each in types_in(module)]
)
def test_a_type_is_known_to_the_vocabulary_the_fold_the_merge_and_the_summary(module, body_type):
    fact = fact_of(body_type)

    assert (
        module.VOCABULARY.read(seal(fact.header, msgpack.encode(fact.body), b"")).body == fact.body
    )
    for read in READERS[module]:
        read(fact)


@pytest.mark.parametrize("read", [read for readers in READERS.values() for read in readers])
def test_a_type_that_nobody_provided_for_does_not_pass_in_silence(read):
    with pytest.raises((AssertionError, KeyError), match="Unheard"):
        read(fact_of(Unheard))
