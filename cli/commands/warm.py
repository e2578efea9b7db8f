"""`bd warm`."""

import os
import sys
from contextlib import suppress
from typing import Any

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.warm import RunsCold, is_wanted, switch_path
from beadlog.projections.values.nouns import counted


@click.group("warm", cls=parsing.Group, default="status")
def command() -> None:
    """Make calls quicker, with a process that has imported the code already."""


@command.command()
@click.pass_obj
def on(app: App) -> None:
    """Run this user's calls warm, in every project, and start the resident process."""
    app.refuse_if_read_only()
    os.makedirs(os.path.dirname(switch_path()), exist_ok=True)
    with open(switch_path(), "w", encoding="utf-8") as file:
        file.write("While this file is here, bd starts warm. `bd warm off` removes it.\n")
    if sys.platform == "linux" and is_wanted():
        from beadlog.cli.warm.control import start_and_wait

        with suppress(RunsCold, OSError):  # The state says why.
            start_and_wait()
    app.output.result(*_report())


@command.command()
@click.pass_obj
def off(app: App) -> None:
    """Run calls cold again, and end the resident process. Calls that have begun go on."""
    app.refuse_if_read_only()
    with suppress(FileNotFoundError):
        os.remove(switch_path())
    if sys.platform == "linux":
        from beadlog.cli.warm.control import stop_all

        with suppress(RunsCold, OSError):
            stop_all()
    app.output.result(*_report())


@command.command()
@click.pass_obj
def status(app: App) -> None:
    """Say whether calls run warm, or why they cannot."""
    app.output.answer(*_report())


def _state() -> dict[str, Any]:
    pid, calls, obstacle = None, 0, "warm start needs Linux"
    if sys.platform == "linux":
        from beadlog.cli.warm.control import survey

        try:
            pid, calls, obstacle = survey()
        except RunsCold as reason:
            obstacle = str(reason)
        except OSError as error:
            obstacle = f"cannot use {error.filename}: {error.strerror}"
    return {
        "enabled": is_wanted(),
        "running": pid is not None,
        "pid": pid,
        "calls": calls,
        "cold_because": obstacle or None,
    }


def _report() -> tuple[dict[str, Any], str]:
    state = _state()
    by_variable = f", since BD_WARM is {choice}" if (choice := os.environ.get("BD_WARM")) else ""
    lines = [f"Warm start is {'on' if state['enabled'] else 'off'}{by_variable}"]
    if state["running"]:
        lines.append(
            f"The resident, pid {state['pid']}, has served {counted(state['calls'], 'call')}"
        )
    if state["enabled"] and state["cold_because"]:
        lines.append(f"Calls from here run cold: {state['cold_because']}")
    elif state["enabled"]:
        lines += [] if state["running"] else ["The next call starts the resident"]
        lines.append("Calls on a terminal always run cold")
    return state, "\n".join(lines)
