"""`bd hook`, which the git hooks of some older releases of bd call."""

from copy import copy

from beadlog.cli.commands.hooks import run

command = copy(run)
command.hidden = True
