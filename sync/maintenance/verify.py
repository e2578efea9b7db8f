"""Verification that reaches outside the workspace: to a bundle, a remote or a signed anchor."""

from collections.abc import Iterable, Sequence

from beadlog.eventstore.errors import BadEvents, Failure, Refusal
from beadlog.eventstore.event import Event
from beadlog.eventstore.follower import no_progress
from beadlog.eventstore.verify import Problem
from beadlog.projections.audit import anchors
from beadlog.projections.audit.verification import Checks, check_events, checked_streams
from beadlog.projections.streams import SYNCED_STREAMS
from beadlog.projections.workspace import Workspace
from beadlog.sync.git.errors import without_credentials


def check_source(
    source: str, streams: Sequence[str] = SYNCED_STREAMS, workspace: Workspace | None = None
) -> Checks:
    """Check a bundle file or a git URL; with a `workspace`, also one of its remotes by name."""
    checks: Checks = {}
    progress = workspace.surroundings.progress if workspace else no_progress
    for stream in checked_streams(streams):
        events, problems = _read(source, stream, workspace)
        checks |= check_events({stream: events}, without_credentials(source), progress)
        checks[stream].problems[:0] = problems
    if not any(check.problems or check.events[stream] for stream, check in checks.items()):
        raise Refusal(
            f"{without_credentials(source)} holds no events of the {' or the '.join(checks)}",
            hint="name a bundle, or a git repository that `bd sync` has pushed to",
        )
    return checks


def _read(
    source: str, stream: str, workspace: Workspace | None
) -> tuple[Iterable[Event], list[Problem]]:
    from beadlog.sync.sources import source_events

    problems: list[Problem] = []

    def on_fault(batch: str, failure: Failure) -> None:
        problems.append(
            Problem(stream, f"batch {batch}: {failure.message}", without_credentials(source))
        )

    try:
        return source_events(source, stream, workspace, on_fault), problems
    except BadEvents as bad:
        return [], [Problem(stream, bad.message.removeprefix(f"cannot use {source}: "), source)]


class KeptAnchor:
    """An anchor file, read and authenticated at once so that bad input is refused early."""

    def __init__(self, path: str, allowed_signers: str | None = None) -> None:
        self.path = path
        self.anchor = anchors.read_anchor(path)
        self._fault = ""
        self._note = f"the anchor {path} is not signed: it is as safe as the place it was kept in"
        if self.anchor.signature or allowed_signers is not None:
            self._authenticate(allowed_signers)

    def check(self, checks: Checks) -> None:
        """Add its verdict to the checks of a history."""
        stream, first = next(iter(checks.items()))
        if self._fault:
            first.problems.append(Problem(stream, self._fault, self.path))
        else:
            anchors.check_anchor(self.anchor, self.path, checks)
            first.notes.append(self._note)

    def _authenticate(self, allowed_signers: str | None) -> None:
        from beadlog.sync.maintenance.signing import BadSignature, signer_and_lapse

        try:
            signer, has_lapsed = signer_and_lapse(self.anchor, allowed_signers)
        except BadSignature as bad:
            self._fault = bad.message
        else:
            unknown = "a key that was not checked; --allowed-signers FILE checks whose it is"
            self._note = f"the anchor {self.path} is signed by {signer or unknown}"
            if has_lapsed:
                self._note += ", whose key has expired since the date that the anchor itself gives"
