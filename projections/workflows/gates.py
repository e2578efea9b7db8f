"""Gates, which hold work back until something outside has happened: `workflows.gates`."""

import subprocess
from collections.abc import Iterable, Iterator
from datetime import timedelta
from functools import cache
from itertools import islice

from beadlog.eventstore.errors import Failure, Refusal
from beadlog.projections.stores import Stores
from beadlog.projections.tracker.board import Board, NotFound
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.tracker.operations import checks
from beadlog.projections.tracker.queries import records
from beadlog.projections.tracker.rules import editing, guards, links
from beadlog.projections.tracker.rules.values import check_text
from beadlog.projections.tracker.service import Tracker
from beadlog.projections.tracker.session import Session
from beadlog.projections.tracker.shapes import Issue
from beadlog.projections.tracker.vocabulary import BLOCKING_TYPES, BLOCKS, CLOSED
from beadlog.projections.values.arguments import checked_limit
from beadlog.projections.values.durations import parse_duration_ns
from beadlog.projections.workflows import gate_checks, trees
from beadlog.projections.workflows.blueprints import gate_fields
from beadlog.projections.workflows.gate_checks import CHECKED_TYPES, GH_RUN, GateCheck, repo_of
from beadlog.projections.workflows.gate_examiner import GateExaminer, question_of
from beadlog.projections.workflows.gate_runs import best_run
from beadlog.projections.workflows.github import TIMEOUT_S
from beadlog.projections.workflows.linked_beads import create_beside
from beadlog.projections.workflows.names import check_name


class Gates:
    def __init__(self, workspace: Stores, tracker: Tracker) -> None:
        self.examiner = GateExaminer(workspace)
        self._workspace = workspace
        self._tracker = tracker

    def create(
        self,
        blocks: str,
        type: str = "human",
        *,
        await_id: str = "",
        timeout: str = "",
        reason: str = "",
        title: str = "",
    ) -> Issue:
        """Put a gate before an issue. `timeout` is a duration such as `1h30m`."""
        timeout_ns = parse_duration_ns(timeout, "timeout") if timeout else 0
        if not (kind := type.strip().lower()):
            raise Refusal("the gate's type is empty", hint=f"use human, {', '.join(CHECKED_TYPES)}")

        def decide(session: Session) -> Issue:
            held = _find(session.board, blocks, "issue")
            guards.refuse_template(held)
            fields = gate_fields(kind, await_id, timeout_ns, repo_of(held))
            fields["title"] = title or fields["title"]
            fields["description"] = f"Ad-hoc gate blocking {held.id}"
            fields["description"] += f"\n\nReason: {reason}" if reason else ""
            gate = create_beside(session, held, fields)
            session.emit(links.link(session.board, session.actor, held, gate, BLOCKS))
            session.warnings += _doubts(session.board, gate)
            return records.issue(session.board, session.board[gate.uid])

        return self._tracker.write(decide)

    def entries(
        self, *, include_closed: bool = False, limit: int = 0, before: str | None = None
    ) -> list[Issue]:
        """With `before`, only the gates that this issue depends on."""

        def query(board: Board) -> list[Issue]:
            gates = iter(_gates(board, unclosed=not include_closed))
            if before is not None:
                own = {e.target for e in board.find(before).edges if e.type in BLOCKING_TYPES}
                gates = (gate for gate in gates if gate.uid in own)
            return [records.issue(board, gate) for gate in islice(gates, checked_limit(limit))]

        return self._tracker.read(query)

    def show(self, id: str) -> Issue:
        return self._tracker.read(lambda board: records.issue(board, _gate(board, id)))

    def resolve(self, id: str, reason: str = "") -> Issue:
        """Close a gate without checking it."""
        check_text("reason", reason)

        def decide(session: Session) -> Issue:
            gate = _gate(session.board, id)
            _close(session, gate, reason)
            return records.issue(session.board, session.board[gate.uid])

        return self._tracker.write(decide)

    def add_waiter(self, id: str, waiter: str) -> bool:
        """False if the name was there already. Nobody is notified."""
        check_name("waiter", waiter)

        def decide(session: Session) -> bool:
            gate = _gate(session.board, id)
            guards.refuse_template(gate)
            waiters = {"waiters": tuple(dict.fromkeys((*gate.waiters, waiter)))}
            return session.emit(editing.update(session.board, session.actor, gate, waiters))

        return self._tracker.write(decide)

    def check(self, type: str = "all", *, limit: int = 0, dry_run: bool = False) -> list[GateCheck]:
        """Close the gates that are satisfied. `type` is one that can be checked, `gh` or `all`."""
        kinds = [kind for kind in CHECKED_TYPES if type in ("", "all", kind, kind.split(":")[0])]
        if not kinds and type != "human":
            choices = ", ".join(("all", "gh", *CHECKED_TYPES))
            raise Refusal(f'invalid gate type "{type}"', hint=f"use one of {choices}")
        gates = self._open(kinds)[: checked_limit(limit)]
        findings = [self.examiner.examine(gate, self._tracker.access.now()) for gate in gates]
        return findings if dry_run else self._record(gates, findings)

    def unmet(self, id: str) -> Refusal | None:
        """Why `close` must leave this issue open, if it is a gate. A failed check only warns."""
        gate = self._tracker.read(lambda board: board.find(id))
        if gate.status == CLOSED:
            return None
        try:
            why = self._tracker.read(lambda board: self.examiner.why_unmet(board, gate))
        except Failure as failure:
            self._workspace.surroundings.warn(f"could not check gate {gate.id}: {failure.message}")
            return None
        return guards.against_opening(gate, why).refusal if why else None

    def discover(
        self,
        *,
        branch: str = "",
        limit: int = 10,
        max_age: timedelta = timedelta(minutes=30),
        dry_run: bool = False,
    ) -> list[GateCheck]:
        """Give `gh:run` gates that lack a run's number that of the likeliest recent run."""
        checked_limit(limit)
        gates = [gate for gate in self._open([GH_RUN]) if not gate_checks.is_run_id(gate.await_id)]
        here, commit = self.examiner.github.checked_out() if gates else ("", "")
        since = self._tracker.access.now() - max_age // timedelta(microseconds=1)
        runs_in = cache(lambda repo: self.examiner.github.runs_on(branch or here, limit, repo))
        findings = []
        for gate in gates:
            run = best_run(gate, runs_in(repo_of(gate)), here, commit, since)
            if not run and (file := gate.await_id).endswith((".yml", ".yaml")):
                runs = self.examiner.github.runs_of_file(branch or here, limit, repo_of(gate), file)
                run = best_run(gate, runs, here, commit, since)
            reason = f"run {run.database_id} ({run.status})" if run else "no matching run found"
            run_id = str(run.database_id) if run else ""
            findings.append(GateCheck(gate.id, gate_checks.PENDING, reason, run_id))
        return findings if dry_run else self._record(gates, findings)

    def escalate(self, finding: GateCheck) -> None:
        """Tell Gas Town's `gt` of a gate that failed. If that fails too, it is a warning."""
        text = f"Gate {finding.id} needs attention: {finding.reason}"
        try:
            subprocess.run(
                ["gt", "escalate", f"Gate escalation: {finding.id}", "-s", "HIGH", "-m", text],
                cwd=self._workspace.location.start,
                env=self._workspace.environ,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=TIMEOUT_S,
                check=True,
            )
        except (OSError, ValueError, subprocess.SubprocessError) as error:
            self._workspace.surroundings.warn(f"escalation failed for {finding.id}: {error}")

    def _open(self, kinds: list[str]) -> list[Bead]:
        def query(board: Board) -> list[Bead]:
            return trees.in_order(
                [g for g in _gates(board, unclosed=True) if g.await_type in kinds]
            )

        return self._tracker.read(query)

    def _record(self, gates: list[Bead], findings: list[GateCheck]) -> list[GateCheck]:
        pairs = list(zip(gates, findings, strict=True))
        if not any(each.run_id or each.outcome == gate_checks.RESOLVED for each in findings):
            return findings
        return self._tracker.write(lambda session: [_apply(session, *pair) for pair in pairs])


def _apply(session: Session, asked: Bead, finding: GateCheck) -> GateCheck:
    gate = session.board.get(asked.uid)
    # The answer came with no lock held, so the question may have changed since.
    if gate is None or question_of(gate) != question_of(asked):
        return GateCheck(asked.id, gate_checks.PENDING, "the gate changed while it was checked")
    if finding.run_id:
        found = {"await_id": finding.run_id}
        session.emit(editing.update(session.board, session.actor, gate, found))
    if finding.outcome == gate_checks.RESOLVED:
        _close(session, gate, finding.reason)
    return finding


def _gates(board: Board, *, unclosed: bool) -> Iterable[Bead]:
    gates = trees.find_all(board, issue_type=trees.GATE, unclosed=unclosed)
    return (gate for gate in gates if not gate.is_template)


def _find(board: Board, reference: str, what: str) -> Bead:
    try:
        return board.find(reference)
    except NotFound as missing:
        raise Refusal(
            f"{what} not found: {reference}", hint=missing.hint, code=missing.code
        ) from None


def _gate(board: Board, reference: str) -> Bead:
    gate = _find(board, reference, "gate")
    if gate.issue_type != trees.GATE:
        raise Refusal(
            f"{gate.id} is not a gate issue (type={gate.issue_type})",
            hint="`bd gate list` shows the gates",
        )
    return gate


def _close(session: Session, gate: Bead, reason: str) -> None:
    checks.close(session, gate, reason, advisory=guards.EVERY_GUARD, checks_gate=False)


def _doubts(board: Board, gate: Bead) -> Iterator[str]:
    """Why a new gate may never open by itself."""
    kind = gate.await_type
    if kind not in ("human", *CHECKED_TYPES):
        yield (
            f"nothing checks a gate of the type {kind!r}, so only `bd gate resolve` opens it; "
            f"the types are human, {', '.join(CHECKED_TYPES)}"
        )
    elif kind == gate_checks.TIMER and not gate.timeout:
        yield f"{gate.id} has no timeout, so it never expires"
    elif kind == "human" and gate.timeout:
        yield f"{gate.id} waits for a person, whatever its timeout; --type timer waits for the time"
    elif kind in (gate_checks.BEAD, gate_checks.GH_PR) and not gate.await_id:
        yield f"{gate.id} waits for nothing until `bd update {gate.id} --await-id` names it"
    elif kind == gate_checks.BEAD and _is_unknown_here(board, gate.await_id):
        yield f"no issue has the full id {gate.await_id}, so {gate.id} waits until one does"


def _is_unknown_here(board: Board, issue_id: str) -> bool:
    """An id with another prefix may be that of a project to which a route leads."""
    is_ours = issue_id.startswith(f"{board.prefix}-") or "-" not in issue_id
    return is_ours and not (board.by_id(issue_id) or board.formerly(issue_id))
