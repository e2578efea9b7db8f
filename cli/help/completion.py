"""Shell completion of commands, flags and issue ids."""

from itertools import islice

import click
from click.shell_completion import CompletionItem, get_completion_class, shell_complete

from beadlog.cli.app import App
from beadlog.cli.render.terminal import visible
from beadlog.cli.root import root
from beadlog.eventstore.errors import Failure, Refusal
from beadlog.projections.tracker.board import Board

VARIABLE = "_BD_COMPLETE"
_MOST_IDS = 200


class IssueId(click.types.StringParamType):
    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> list[CompletionItem]:
        def matches(board: Board) -> list[CompletionItem]:
            keys = board.state.indexes.ids.keys(incomplete.encode(errors="replace"))
            beads = filter(None, (board.by_id(key.decode()) for key in islice(keys, _MOST_IDS)))
            return [
                CompletionItem(visible(bead.id), help=visible(" ".join(bead.title.split())))
                for bead in beads
            ]

        try:
            return (ctx.find_object(App) or App()).tracker.read(matches)
        except Failure:
            return []


def complete_ids(command: click.Command) -> None:
    for parameter in command.params:
        words = set((parameter.name or "").split("_"))
        is_text = parameter.type is click.STRING
        if is_text and words & {"id", "ids", "issue", "parent", "depends"}:
            parameter.type = IssueId()


def complete(instruction: str) -> int:
    """Answer the shell function that `script` defines."""
    return shell_complete(root, {"obj": App()}, "bd", VARIABLE, instruction)


def script(shell: str) -> str:
    completion = get_completion_class(shell)
    if completion is None:
        raise Refusal(f"the installed click cannot complete for {shell}", hint="upgrade click")
    return completion(root, {}, "bd", VARIABLE).source()
