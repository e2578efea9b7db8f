"""`bd report`: one HTML page that needs no network, no server and no terminal.

Users' text reaches the page only as JSON, which its script shows as text and never as markup.
"""

import os
from base64 import b64encode
from collections import defaultdict
from hashlib import sha256
from html import escape
from importlib.resources import files
from string import Template
from typing import Any

from msgspec import json

from beadlog.eventstore.causality import fold_order
from beadlog.eventstore.errors import BadEvents
from beadlog.eventstore.event import Event
from beadlog.eventstore.folding import View
from beadlog.projections.audit import entries, judgments, trends
from beadlog.projections.audit.bead_replay import present_id
from beadlog.projections.audit.verification import Audit, Checks
from beadlog.projections.bead_names import Lookup
from beadlog.projections.bookbag import records, rounds
from beadlog.projections.bookbag.events import JUDGES
from beadlog.projections.bookbag.model import Bag, Round
from beadlog.projections.bookbag.names import GLOBAL
from beadlog.projections.bookbag.state import EVERY_RECORD, BookbagState
from beadlog.projections.history import SHORT_HASH, Past
from beadlog.projections.streams import BOOKBAG, TRACKER
from beadlog.projections.tracker.board import Board, Locality
from beadlog.projections.tracker.events import VOCABULARY
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.values import jsontext
from beadlog.projections.values.times import format_time
from beadlog.projections.workspace import Workspace

_TEXT_CHARACTERS = 1200
Row = dict[str, Any]


def render_report(source: Workspace | Past, checks: Checks, audit: Audit) -> str:
    """The page for `check_workspace(source)` and its `audit_of`. Wisps and memories stay out."""
    workspace = source.workspace if isinstance(source, Past) else source
    now = source.time if isinstance(source, Past) else workspace.surroundings.clock()
    assets = files(__package__)
    script = assets.joinpath("report.js").read_text("utf-8")
    verdict = "The history is intact" if audit.ok else "The history failed verification"
    data = json.encode(_data(checks, audit, now)).decode()
    return Template(assets.joinpath("report.html").read_text("utf-8")).substitute(
        project=escape(os.path.basename(os.path.dirname(workspace.location.files_dir))),
        time=format_time(now).replace("T", " ").replace("Z", " UTC"),
        state="good" if audit.ok else "bad",
        verdict=verdict,
        events=f"{audit.events:,}",
        digest=audit.state_digest,
        style=assets.joinpath("report.css").read_text("utf-8"),
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        data=data.replace("<", "\\u003c"),
    )


def _data(checks: Checks, audit: Audit, now: int) -> Row:
    board = Board(checks[TRACKER].view, now, Locality())
    logged = {stream: check.events[stream] for stream, check in checks.items()}
    beads = [bead for _, bead in board.state.beads.scan() if bead.id]
    activity = trends.activity(logged)
    try:
        work = trends.logged_work(logged[TRACKER])
    except BadEvents:
        work = []  # Damage cut a transaction, and the page says so at its top.
    return {
        "audit": audit,
        "activity": activity,
        "work": work,
        "importedWork": trends.imported_work(beads, activity["start"]),
        "beads": _beads(board, beads, logged[TRACKER], checks[BOOKBAG].view),
    }


def _beads(
    board: Board, beads: list[Bead], logged: list[Event], bookbag: View[BookbagState]
) -> list[Row]:
    histories: dict[bytes, list[Event]] = defaultdict(list)
    for event in logged:
        histories[event.header.subject].append(event)
    judged: dict[str, list[Row]] = defaultdict(list)
    own: dict[bytes, list[Row]] = {bead.uid: [] for bead in beads}
    lookup = Lookup(board)
    for bag in bookbag.projection.queue(EVERY_RECORD):
        named = lookup.judged(bag.bead, bag.latest)
        home = own[named.uid] if named and named.uid in own else judged[bag.bead]
        home.append(_record(bookbag, bag))
    rows = [_bead(board, b, histories[b.uid]) | {"records": own[b.uid]} for b in beads]
    rows += (
        {"id": id, "title": "", "status": "untracked", "history": [], "records": found}
        | {"updated": max(event[1] for record in found for event in record["history"])}
        for id, found in judged.items()
    )
    return sorted(rows, key=lambda row: (-row["updated"], row["id"]))


def _bead(board: Board, stored: Bead, history: list[Event]) -> Row:
    bead = board.get(stored.uid) or stored

    def summary(event: Event) -> str:
        return entries.summary_of(
            VOCABULARY.read(event),
            lambda fact: entries.tracker_summary(fact, lambda uid: present_id(board, uid)),
        )

    return {
        "id": bead.id,
        "title": bead.title,
        "status": "deleted" if bead.is_deleted else bead.status,
        "blockers": board.direct_blockers(bead) if bead.is_live and not bead.is_deleted else [],
        "priority": bead.priority,
        "type": bead.issue_type,
        "assignee": bead.assignee,
        "labels": bead.labels,
        "description": _clipped(bead.description),
        "created": bead.created_at,
        "closed": bead.closed_at,
        "reason": _clipped(bead.close_reason),
        "updated": bead.updated_at,
        "history": [_line(event, summary(event)) for event in sorted(history, key=fold_order)],
    }


def _record(view: View[BookbagState], bag: Bag) -> Row:
    history = judgments.history_of(view, bag)
    return {
        "repo": "" if bag.namespace == GLOBAL else bag.namespace,
        "rounds": [_round(bag, told.round) for told in rounds.rounds_of(view, bag.key)],
        "history": [_line(e, judgments.bookbag_entry(view, e)["summary"]) for e in history],
    }


def _round(bag: Bag, round: Round) -> Row:
    record, decision = records.record(bag.key, round), round.decision
    verdicts = [
        {
            "judge": judge,
            "verdict": verdict.verdict if verdict else "",
            "score": verdict.score if verdict else None,
            "actor": verdict.actor if verdict else "",
            "findings": _findings(record.get(f"{judge}_findings")),
        }
        for judge in JUDGES
        for verdict in [round.verdict(judge)]
    ]
    return {
        "student": round.submission.student,
        "time": round.submission.time,
        "output": _clipped(record.get("output") or ""),
        "verdicts": verdicts,
        "outcome": round.outcome,
        "decider": decision.actor if decision else "",
        "override": bool(decision and decision.is_override),
        "reason": _clipped(decision.reason if decision else ""),
    }


def _findings(given: Any) -> list[str]:
    def text(finding: Any) -> Any:
        if isinstance(finding, dict) and finding.get("description"):
            return f"{finding.get('severity') or 'Note'}: {finding['description']}"
        return finding

    return [_clipped(text(finding)) for finding in given] if isinstance(given, list) else []


def _line(event: Event, summary: str) -> tuple[str, int, str, str, str]:
    header = event.header
    return (
        event.hash.hex()[:SHORT_HASH],
        header.time,
        header.actor,
        header.writer.hex()[:8],
        summary,
    )


def _clipped(value: Any) -> str:
    text = value if isinstance(value, str) else jsontext.dump(value)
    more = len(text) - _TEXT_CHARACTERS
    return text if more <= 0 else f"{text[:_TEXT_CHARACTERS]}… ({more:,} more characters)"
