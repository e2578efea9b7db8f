"""What a project may ask of new issues and of close reasons. Each check gives its warnings."""

from collections.abc import Callable, Mapping
from typing import Any

from beadlog.eventstore.errors import Refusal
from beadlog.projections.tracker.vocabulary import canonical_type
from beadlog.projections.values.switches import is_on

Setting = Callable[[str], str | None]

ACCEPTANCE, SUCCESS = "Acceptance Criteria", "Success Criteria"
REQUIRED_SECTIONS = {
    "bug": ("Steps to Reproduce", ACCEPTANCE),
    "epic": (SUCCESS,),
    **dict.fromkeys(("task", "feature", "story"), (ACCEPTANCE,)),
}
SHORTEST_REASON = 20


def missing_sections(issue_type: str, description: str, acceptance_criteria: str) -> list[str]:
    """The headings that an issue of this type lacks. Criteria may be in their own field."""
    given = (ACCEPTANCE, SUCCESS) if acceptance_criteria.strip() else ()
    wanted = REQUIRED_SECTIONS.get(canonical_type(issue_type), ())
    return [
        name for name in wanted if name not in given and name.lower() not in description.lower()
    ]


def check_new_issue(
    setting: Setting, fields: Mapping[str, Any], *, is_strict: bool = False
) -> list[str]:
    description, issue_type = fields.get("description", ""), fields.get("issue_type", "task")
    if is_on(setting("create.require-description")) and not description.strip():
        raise Refusal(
            "description is required (create.require-description is on)",
            hint="say why the issue exists with --description",
        )
    missing = missing_sections(issue_type, description, fields.get("acceptance_criteria", ""))
    if not missing:
        return []
    headings = ", ".join(f"## {name}" for name in missing)
    problem = f"missing required sections for {issue_type}: {headings}"
    mode = "error" if is_strict else setting("validation.on-create")
    return _report(mode, Refusal(problem, hint="add them to the description"))


def check_close_reason(setting: Setting, reason: str) -> list[str]:
    if len(reason.strip()) >= SHORTEST_REASON:
        return []
    problem = f'close reason "{reason}" says too little (under {SHORTEST_REASON} characters)'
    hint = "say what was done with --reason"
    return _report(setting("validation.on-close"), Refusal(problem, hint=hint))


def _report(mode: str | None, refusal: Refusal) -> list[str]:
    if mode == "error":
        raise refusal
    return [refusal.message] if mode == "warn" else []
