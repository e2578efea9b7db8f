"""A round as `<bead>.json` has it, and the checks that its readers make."""

from typing import Any

from beadlog.projections.bookbag.events import FAIL, JUDGES, PASS
from beadlog.projections.bookbag.fold import REDACTED
from beadlog.projections.bookbag.model import (
    ACCEPTED,
    REJECTED,
    Decision,
    Round,
    Said,
    Submission,
    Verdict,
)
from beadlog.projections.bookbag.names import Key
from beadlog.projections.values import jsontext
from beadlog.projections.values.times import format_precisely, format_time

Record = dict[str, Any]

LENSES = {"cto": "correctness,security", "coo": "completeness"}
DECISION_KEYS = ("decision", "decision_reason", "decision_override", "decided_by", "decided_at")
NOT_FOUND = "verdict record not found"
_REQUIRED = ("bead", "cto_verdict", "coo_verdict", "accepted", "timestamp")


def blank_record(key: Key, student: str = "", timestamp: str = "") -> Record:
    """The keys that a student writes, in the order that the files have them."""
    return {
        "bead": key.bead,
        "repo": key.namespace,
        "task": None,
        "student": student,
        **dict.fromkeys(("domain", "difficulty", "output", "lens"), ""),
        **{f"{judge}_verdict": "" for judge in JUDGES},
        **{name: [] for name in ("findings", "ac_met", "files_changed")},
        **dict.fromkeys(("verification", "summary"), ""),
        "blockers": [],
        "accepted": False,
        "timestamp": timestamp,
    }


def record(key: Key, round: Round, judges: tuple[str, ...] = JUDGES) -> Record:
    """With one judge only, it is as that judge should see it: without the others' opinions."""
    values = submission_fields(key, round.submission)
    verdicts = [verdict for judge in judges if (verdict := round.verdict(judge))]
    for verdict in verdicts:
        values |= verdict_fields(verdict)
    if judges == JUDGES:
        for note in round.notes:
            values |= fields_of(note)
        if decision := round.decision:
            values |= decision_fields(decision)
    else:
        for note in _students_notes(round):
            values |= fields_of(note)
    for verdict in verdicts:
        # An imported record has its own list of all findings.
        if not verdict.fingerprint and (found := findings_in(values, f"{verdict.judge}_findings")):
            known = findings_in(values, "findings")
            values["findings"] = known + [finding for finding in found if finding not in known]
    return values


def _students_notes(round: Round) -> list[Said]:
    """The further keys that were written along with the submission, and with no opinion."""
    moment = (round.submission.actor, round.submission.time)
    if any((said.actor, said.time) == moment for said in (*round.verdicts, *round.decisions)):
        return []
    return [note for note in round.notes if (note.actor, note.time) == moment]


def fields_of(said: Said) -> Record:
    values = jsontext.load(said.fields) if said.fields else None
    return values if isinstance(values, dict) else {}


def findings_in(values: Record, name: str) -> list[Any]:
    found = values.get(name)
    return found if isinstance(found, list) else [found] if found else []


def submission_fields(key: Key, submission: Submission) -> Record:
    if submission.fingerprint and submission.fields is not None:
        return fields_of(submission)
    time = submission.order if submission.fingerprint else submission.time
    blank = blank_record(key, submission.student, format_time(time))
    return blank | ({"output": REDACTED} if submission.fields is None else fields_of(submission))


def verdict_fields(verdict: Verdict) -> Record:
    if verdict.fingerprint and verdict.fields is not None:
        return fields_of(verdict)
    values: Record = {"verdict": verdict.verdict, "findings": []}
    if verdict.fields is None and verdict.has_critical:
        values["findings"] = [{"severity": "CRITICAL", "description": REDACTED}]
    if verdict.score is not None:
        values["score"] = verdict.score
    values["lens"] = LENSES[verdict.judge]
    values["reviewed_at"] = format_precisely(verdict.time).removesuffix("Z") + "+00:00"
    values["reviewed_by"] = verdict.actor
    return {f"{verdict.judge}_{name}": value for name, value in values.items()} | fields_of(verdict)


def decision_fields(decision: Decision) -> Record:
    if decision.fingerprint:
        return fields_of(decision) | ({"accepted": True} if decision.is_accepted else {})
    return {
        "accepted": decision.is_accepted,
        "decision": ACCEPTED if decision.is_accepted else REJECTED,
        "decision_reason": decision.reason,
        "decision_override": decision.is_override,
        "decided_by": decision.actor,
        "decided_at": format_time(decision.time),
    }


def problems(values: Record) -> list[str]:
    """What a reader of the file would object to. Scores and findings are not looked at."""
    found = [f"missing verdict field: {name}" for name in _REQUIRED if name not in values]
    if values.get("accepted") is True:
        words = {judge: values.get(f"{judge}_verdict") for judge in JUDGES}
        if any(word != PASS for word in words.values()):
            found.append("accepted, but the verdicts are not both PASS")
        found += (f"accepted, but {j}_verdict is FAIL" for j, w in words.items() if w == FAIL)
    return found
