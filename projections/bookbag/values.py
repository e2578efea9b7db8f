"""Checks the values that a request gives, and who may set which key."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from beadlog.eventstore.errors import Refusal
from beadlog.projections.bookbag.events import JUDGES, Judge
from beadlog.projections.bookbag.records import DECISION_KEYS, Record, findings_in
from beadlog.projections.values import jsontext

SEVERITIES = ("CRITICAL", "HIGH", "MEDIUM", "LOW")
_OTHER_SEVERITIES = (
    "BLOCKER",
    "BLOCKING",
    "CRIT",
    "FATAL",
    "SEVERE",
    "SHOWSTOPPER",
    "URGENT",
    "MAJOR",
    "P0",
    "P1",
    "SEV0",
    "SEV1",
)
"""Graver than MEDIUM, which a finding with no severity gets."""
DIFFICULTIES = ("easy", "medium", "hard", "diploma", "blocker")
MAX_FIELDS_BYTES = 16 * 1024 * 1024

TRACKER_FIELDS = {
    "status": "bd update ID --status",
    "priority": "bd update ID --priority",
    "assignee": "bd update ID --assignee",
    **dict.fromkeys(("claim", "claimed_by"), "bd update ID --claim"),
    **dict.fromkeys(("dependencies", "deps", "depends_on", "blocked_by"), "bd dep add"),
    "labels": "bd label add",
    "parent": "bd update ID --parent",
    "board": "bd list",
}
"""Each with the command that it belongs to."""

STUDENT_TEXTS = ("task", "student", "domain", "difficulty", "output", "summary")
STUDENT_LISTS = ("ac_met", "files_changed", "blockers")
_JSON_STARTS = ('{"', "{'", "{}", "[{", '["', "['", "[]")
"""Not every bracket: `[high] no tests` is a finding in words."""
_AUTOMATIC = ("bead", "repo", "timestamp", "submission", "outcome", "schema_version")
_VERDICT_PARTS = ("verdict", "score", "confidence", "findings", "reviewed_at", "reviewed_by")


def tracker_field(name: str) -> Refusal:
    return Refusal(
        f"{name} belongs to the tracker, and the bookbag holds only judgments",
        hint=f"use `{TRACKER_FIELDS[name]}`",
    )


def checked_extra(extra: Mapping[str, Any] | None, judge: str = "") -> Record:
    """Keys of the writer's own choice, which must not stand in for anyone's proper ones."""
    for name in extra or ():
        if not isinstance(name, str) or not name:
            raise Refusal(f"invalid key {name!r}", hint="a key is a text that is not empty")
        if name in TRACKER_FIELDS:
            raise tracker_field(name)
        owner, _, part = name.partition("_")
        is_judges = owner in JUDGES and (owner != judge or part in _VERDICT_PARTS)
        if is_judges or name in ("verdict", "findings"):
            raise Refusal(
                f"{name} cannot be set here: it is part of a judge's verdict",
                hint="the judge gives it with the flags of `bd bookbag verdict`",
            )
        if name == "accepted" or name in DECISION_KEYS:
            raise Refusal(
                f"{name} cannot be set here: it is part of the decision",
                hint="use `bd bookbag accept` or `bd bookbag reject`",
            )
        if name in STUDENT_TEXTS or name in STUDENT_LISTS:
            raise Refusal(
                f"{name} cannot be set here: it is part of the submission",
                hint="the student gives it with its own flag of `bd bookbag submit`",
            )
        if name in _AUTOMATIC:
            raise Refusal(f"{name} is filled in by the bookbag", hint="choose another key")
    return dict(extra or {})


def checked_student_fields(given: Mapping[str, Any]) -> Record:
    values: Record = {}
    for name, value in given.items():
        if name in STUDENT_LISTS:
            value = [value] if isinstance(value, str) else list(value or ())
        elif name not in (*STUDENT_TEXTS, "verification", "lens"):
            checked_extra({name: value})
            raise Refusal(f"a submission has no field {name!r}", hint="pass other keys as `extra`")
        elif value is not None and not isinstance(value, str):
            raise Refusal(f"{name} must be text, not {type(value).__name__}", hint="give a string")
        if value:
            values[name] = value
    if not values.get("output", "").strip():
        raise Refusal("the output is empty", hint="give the artifact that is to be judged")
    if values.get("difficulty", DIFFICULTIES[0]) not in DIFFICULTIES:
        raise Refusal(
            f"invalid difficulty {values['difficulty']!r}",
            hint=f"use one of {', '.join(DIFFICULTIES)}",
        )
    return values


def checked_judge(judge: str) -> Judge:
    for known in JUDGES:
        if judge == known:
            return known
    raise Refusal(f"invalid judge {judge!r}", hint="use cto or coo")


def checked_number(name: str, value: float | None, most: int) -> float | None:
    if value is None:
        return None
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= most:
        raise Refusal(f"invalid {name} {value!r}", hint=f"give a number from 0 to {most}")
    return float(value)


def checked_findings(given: Iterable[Mapping[str, Any] | str]) -> list[Record]:
    """Each is an object, the JSON of one or of a list, or `[SEVERITY:] description`."""
    findings: list[Record] = []
    for finding in [given] if isinstance(given, str | Mapping) else given:
        if isinstance(finding, str) and "".join(finding.split()).startswith(_JSON_STARTS):
            findings += checked_findings(_parsed(finding))
        elif isinstance(finding, str) and finding.strip():
            severity, description = _severity_and_rest(finding)
            if not severity and ("CRITICAL" in finding or finding[:8].lower() == "critical"):
                raise Refusal(
                    f"cannot tell whether the finding {finding[:60]!r} is CRITICAL",
                    hint="start it with its severity and a colon, as in 'CRITICAL: it leaks'",
                )
            if not severity and (word := _would_be_severity(finding)):
                raise Refusal(
                    f"invalid severity {word!r}",
                    hint=f"start with one of {', '.join(SEVERITIES)}, as in 'HIGH: {word}: ...'",
                )
            findings.append(_whole({"severity": severity, "description": description}))
        elif isinstance(finding, Mapping) and finding:
            findings.append(_whole(finding))
        else:
            raise Refusal(f"invalid finding {finding!r:.60}", hint="give one like 'HIGH: no tests'")
    return findings


def without_severity(findings: Iterable[Mapping[str, Any] | str]) -> Iterator[str]:
    """The descriptions of those that leave their severity to the default."""
    for finding in [findings] if isinstance(findings, Mapping) else findings:
        if isinstance(finding, str) and "".join(finding.split()).startswith(_JSON_STARTS):
            yield from without_severity(_parsed(finding))
        elif not _severity(finding):
            yield finding if isinstance(finding, str) else str(finding.get("description", ""))


def has_critical(values: Record, name: str) -> bool:
    """Whether the named list of findings holds a CRITICAL one, in any case."""
    return any(_severity(finding) == "CRITICAL" for finding in findings_in(values, name))


def stored(fields: Record) -> dict[str, str]:
    """The text of an event that sets these keys."""
    if not fields:
        return {}
    text = jsontext.compact(jsontext.dump(fields), "record")
    if len(text) * 4 > MAX_FIELDS_BYTES and len(text.encode()) > MAX_FIELDS_BYTES:
        raise Refusal(
            f"the record is over the limit of {MAX_FIELDS_BYTES >> 20} MiB",
            hint="keep large content in a file and refer to it",
        )
    return {"fields": text}


def _parsed(text: str) -> list[Any]:
    value = jsontext.load(jsontext.compact(text, "JSON in a finding"))
    return value if isinstance(value, list) else [value]


def _severity(finding: Any) -> str:
    if isinstance(finding, Mapping):
        given = (value for name, value in finding.items() if str(name).lower() == "severity")
        return str(next(filter(None, given), "")).strip().upper()
    return _severity_and_rest(finding)[0] if isinstance(finding, str) else ""


def _severity_and_rest(text: str) -> tuple[str, str]:
    """Reads `high: x`, `[high] x` and `HIGH x`, but not a sentence such as `High memory use`."""
    bare = text.strip().removeprefix("[")
    for severity in SEVERITIES:
        word, rest = bare[: len(severity)], bare[len(severity) :]
        is_marked = rest.lstrip()[:1] in ("", ":", "]", "|") or rest.startswith(" - ")
        if (word.upper() == severity and is_marked) or (word == severity and rest[:1] == " "):
            return severity, rest.lstrip(" :]|").removeprefix("- ")
    return "", text


def _would_be_severity(text: str) -> str:
    """A first word that is marked as a severity is, and that is another name or a slip for one."""
    from difflib import get_close_matches

    marked = re.match(r"\s*\[?(\w+)\s*(?:[:\]|]|- )", text)
    word = marked[1].upper() if marked else ""
    is_slip = any(sorted(word) == sorted(severity) for severity in SEVERITIES)
    is_near = is_slip or get_close_matches(word, SEVERITIES[:3], cutoff=0.8)
    return marked[1] if marked and (is_near or word in _OTHER_SEVERITIES) else ""


def _whole(finding: Mapping[str, Any]) -> Record:
    severity = _severity(finding) or "MEDIUM"
    if severity not in SEVERITIES:
        raise Refusal(f"invalid severity {severity!r}", hint=f"use one of {', '.join(SEVERITIES)}")
    blank = dict.fromkeys(("section", "issue_class", "severity", "citation", "description"), "")
    return {**blank, "suggestion": None, **finding, "severity": severity}
