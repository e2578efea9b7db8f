"""Shell completion of commands, flags and issue ids."""

import click
from click.shell_completion import (
    CompletionItem,
    ShellComplete,
    get_completion_class,
    shell_complete,
)

from beadlog.cli.app import App
from beadlog.cli.render.terminal import visible
from beadlog.cli.root import root
from beadlog.eventstore.errors import Failure, Refusal

VARIABLE = "_BD_COMPLETE"
_MOST_IDS = 200
_BARE = "_complete_bare"


def ids_starting(context: click.Context, start: str) -> list[CompletionItem]:
    try:
        titles = (context.find_object(App) or App()).tracker.titles(start, limit=_MOST_IDS)
    except Failure:
        return []
    return [
        CompletionItem(visible(id), help=visible(" ".join(title.split())))
        for id, title in titles.items()
    ]


def complete(instruction: str) -> int:
    """Answer the shell function that `script` defines."""
    if not instruction.endswith(_BARE):
        return shell_complete(root, {"obj": App()}, "bd", VARIABLE, instruction)
    completion = _completion(instruction.removesuffix(_BARE))
    items = completion.get_completions(*completion.get_completion_args())
    lines = (completion.format_completion(CompletionItem(i.value, i.type)) for i in items)
    click.echo("\n".join(lines))
    return 0


def script(shell: str, *, described: bool = True) -> str:
    source = _completion(shell).source()
    return source if described else source.replace(f"{shell}_complete", shell + _BARE)


def _completion(shell: str) -> ShellComplete:
    completion = get_completion_class(shell)
    if completion is None:
        raise Refusal(f"the installed click cannot complete for {shell}", hint="upgrade click")
    return completion(root, {"obj": App()}, "bd", VARIABLE)
