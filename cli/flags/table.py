"""`--csv`: a command's JSON rows, for a spreadsheet."""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

import click

from beadlog.cli.app import App
from beadlog.eventstore.errors import Refusal

Run = Callable[..., None]

ISSUE_COLUMNS = (
    "id",
    "title",
    "status",
    "priority",
    "issue_type",
    "assignee",
    "owner",
    "labels",
    "created_at",
    "created_by",
    "updated_at",
    "closed_at",
    "close_reason",
)


def csv_flag(columns: Sequence[str], *, not_with: Sequence[str] = ()) -> Callable[[Run], Run]:
    """`not_with` names the parameters under which the answer is not those rows."""

    def decorate(run: Run) -> Run:
        @wraps(run)
        def with_csv(app: App, /, *, csv: bool, **given: Any) -> None:
            if csv:
                _refuse_other_forms(app, [name for name in not_with if given[name]])
                app.output.columns = columns
            run(app, **given)

        return click.option("--csv", is_flag=True, help="Print CSV, for a spreadsheet.")(with_csv)

    return decorate


def _refuse_other_forms(app: App, names: list[str]) -> None:
    parameters = click.get_current_context().command.params
    flags = [parameter.opts[-1] for parameter in parameters if parameter.name in names]
    flags += (f"--{name}" for name in ("json", "format") if app.flags.get(name))
    if flags:
        raise Refusal(f"--csv cannot be combined with {flags[0]}", hint="leave one of them out")
