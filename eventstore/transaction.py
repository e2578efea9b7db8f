"""One command's events, staged in memory so that each of its rules sees the ones before."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Generic, TypeVar

from msgspec import Struct
from msgspec.structs import asdict, replace

from beadlog.eventstore.errors import Refusal
from beadlog.eventstore.event import (
    SALT_BYTES,
    Change,
    Event,
    Header,
    HeaderWithProvenance,
    digest,
    encode,
    seal,
)
from beadlog.eventstore.folding import P, View
from beadlog.eventstore.projection import Fact, Subject

if TYPE_CHECKING:
    from beadlog.eventstore.signatures import Signer

T = TypeVar("T")


class _Step(Struct, frozen=True, gc=False):
    stream: str
    events: list[Event]
    former: dict[bytes, Subject | None]


class Transaction(Generic[P]):
    def __init__(
        self,
        view: View[P],
        *,
        writer: bytes,
        actor: str,
        now: int,
        random: Callable[[int], bytes],
        last_written: Callable[[str], bytes],
        signers: Mapping[str, Signer],
    ) -> None:
        self.view = view
        self.writer = writer
        self.actor = actor
        self.now = now
        self.random = random
        self.provenance = ""
        """Goes into the headers of the events that are emitted while it is set."""
        self._last_written = last_written
        self._seen: Iterable[bytes] | None = None
        self._signers = signers
        self._steps: list[_Step] = []
        self._staged: dict[str, list[Event]] = {}

    def start_chain(
        self, writer: bytes, seen: Iterable[bytes], signers: Mapping[str, Signer]
    ) -> None:
        """Write one stream's events for a new writer, who knows only the past of `seen`."""
        assert not self._steps
        self.writer, self._seen, self._signers = writer, seen, signers
        self._last_written = lambda stream: b""

    def key_for(self, stream: str) -> bytes:
        """The public key that will sign this stream's events, if any."""
        return self._signers[stream].key if stream in self._signers else b""

    def emit(self, changes: Iterable[Change]) -> None:
        """Stage changes and fold them into the view."""
        by_stream: dict[str, list[Change]] = {}
        for change in changes:
            by_stream.setdefault(change.stream, []).append(change)
        sealed = [(stream, *self._seal(stream, wanted)) for stream, wanted in by_stream.items()]
        for stream, events, facts in sealed:
            # The newest event is a step of its own, because `finish` may have to seal it again.
            if len(events) > 1:
                self._stage(stream, events[:-1], facts)
            self._stage(stream, events[-1:], facts)

    def part(self, decide: Callable[[Transaction[P]], T]) -> T:
        """If `decide` raises, what it emitted is taken back and the rest stands."""
        mark = len(self._steps)
        try:
            return decide(self)
        except Exception:
            self.take_back(mark)
            raise

    def take_back(self, mark: int = 0) -> None:
        while len(self._steps) > mark:
            self._unstage(self._steps.pop())
        self.view.projection.settle()

    def finish(self) -> dict[str, list[Event]]:
        """Mark and sign the transaction's end in each stream, and give the events to append.

        That fixes their hashes. What is emitted afterwards is a new transaction in the same append.
        """
        view = self.view
        for stream, staged in self._staged.items():
            if _is_unfinished(staged):
                index = max(i for i, step in enumerate(self._steps) if step.stream == stream)
                last = staged[-1]
                header = replace(last.header, ends_transaction=True)
                end = seal(header, last.parts.body, last.parts.text)
                if stream in self._signers:
                    end = self._signers[stream].signed(stream, end)
                former = self._steps.pop(index).former
                self._steps.append(_Step(stream, [end], former))
                del view.in_memory[last.hash]
                staged[-1] = view.in_memory[end.hash] = end
                view.fold_onto(
                    stream, former[header.subject], [end], view.projection.vocabulary.read
                )
        self.view.projection.settle()
        return {stream: list(staged) for stream, staged in self._staged.items() if staged}

    def _stage(self, stream: str, events: list[Event], facts: dict[bytes, Fact]) -> None:
        for event in events:
            self.view.in_memory[event.hash] = event
        self._staged.setdefault(stream, []).extend(events)
        former = self.view.fold(stream, events, lambda event: facts[event.hash])
        self._steps.append(_Step(stream, events, former))

    def _unstage(self, step: _Step) -> None:
        for subject, state in step.former.items():
            self.view.projection.save(step.stream, subject, state)
        del self._staged[step.stream][-len(step.events) :]
        for event in step.events:
            self.view.in_memory.pop(event.hash, None)

    def _seal(self, stream: str, changes: list[Change]) -> tuple[list[Event], dict[bytes, Fact]]:
        seen: tuple[bytes, ...] = ()
        if staged := self._staged.get(stream):
            previous = staged[-1].hash
        else:
            previous = self._last_written(stream)
            tips = self.view.tips[stream].keys() if self._seen is None else self._seen
            seen = tuple(tip for tip in tips if tip != previous)
        newest: dict[bytes, Event] = {}
        events: list[Event] = []
        facts: dict[bytes, Fact] = {}
        key, read = self.key_for(stream), self.view.projection.vocabulary.read
        for change in changes:
            basis, order = self._basis(change, newest.get(change.subject))
            try:
                body = encode(change.body)
                text = self.random(SALT_BYTES) + encode(change.text) if change.text else b""
                header = Header(
                    previous,
                    change.body.TYPE,
                    change.body.MUST_UNDERSTAND,
                    change.subject,
                    basis,
                    seen,
                    order,
                    self.now,
                    self.writer,
                    self.actor,
                    False,
                    digest(body),
                    digest(text) if text else b"",
                    bool(events) or _is_unfinished(staged or []),
                    key,
                )
                if self.provenance:
                    header = HeaderWithProvenance(**asdict(header), provenance=self.provenance)
                event = newest[change.subject] = seal(header, body, text)
            except UnicodeEncodeError as error:
                raise Refusal(
                    f"the text {error.object[:40]!a} is not valid UTF-8",
                    hint="convert it to UTF-8 and try again",
                ) from None
            except OverflowError:
                raise Refusal("a number is too large to store", hint="use 64 bits") from None
            # Checked on write, so that a fold never has to pass over one of our own events.
            if (fact := read(event)) is None:
                raise Refusal(f"cannot store {change.body!r:.200}: a value has the wrong type")
            events.append(event)
            facts[event.hash] = fact
            previous, seen = event.hash, ()
        return events, facts

    def _basis(self, change: Change, newest: Event | None) -> tuple[tuple[bytes, ...], int]:
        time = self.now if change.happened_at is None else change.happened_at
        if newest is not None:
            return (newest.hash,), max(time, newest.header.order + 1)
        state = self.view.projection.load(change.stream, change.subject)
        if state is None:
            return (), time
        if state.is_read_only:
            raise Refusal(
                "this record is read-only here: a newer beadlog changed it in a way that this "
                "version does not understand",
                hint="upgrade beadlog",
            )
        return state.heads, max(time, state.order + 1)


def _is_unfinished(staged: list[Event]) -> bool:
    return bool(staged) and not staged[-1].header.ends_transaction
