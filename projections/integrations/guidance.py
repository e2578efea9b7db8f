"""What agents are told about working with `bd`."""

HEADING = "# Beads Workflow Context"

_OPENING = """\
This project tracks its work with `bd` (beads). Keep tasks there, not in to-do lists or Markdown.
"""

_HABITS = """\
- File what you discover on the way with `bd create`, and link it with `--deps discovered-from:ID`.
- When it is done, `bd close ID --reason "..."`. If you stop early, `bd note ID "..."` and
  `bd unclaim ID`.
- Keep what later sessions should know with `bd remember "..."`.
"""

RULES = f"""\
{_OPENING}
- Before you start, claim an issue. This takes the next that nothing blocks:
  `bd ready --claim --exclude-type epic --ttl 1h --fields id,title,description`.
- As you go, `bd note ID "what is done, what is next"`. That renews your claim, and `bd prime`
  gives it back to you if your session ends.
{_HABITS}"""

COMMANDS = """\
## Commands

Add `--fields id,title` to any of them for small JSON; `--json` has every field, and is long.
`bd edit` opens an editor, so use `bd update`.

| To | Run |
|---|---|
| see what can start, or what waits | `bd ready -n 10`, `bd blocked` |
| wait for work, without polling | `bd ready --claim --wait 5m` |
| see what is under way | `bd list --status in_progress` |
| read or find an issue | `bd show ID`, `bd search --full-text WORDS -n 5` |
| file one | `bd create "Title" -d "Why, and what" -t task -p 2` |
| split one up | `bd create "Step" --parent ID` |
| make A wait for B | `bd dep add A B` |
| take a particular one | `bd update ID --claim` |
| show that you still hold it | `bd heartbeat ID` |
| change or discuss one | `bd update ID --priority 1`, `bd comment ID "..."` |
| finish, and see what that frees | `bd close ID --reason "..." --suggest-next` |
| see who changed what | `bd log ID` |

Priorities run from 0 (most urgent) to 4. Types include task, bug, feature, epic and chore.
"""

SYNCING = """\
## Before you end the session

Close or release what you claimed, and run `bd sync`. It exchanges issues with the git remote, never
stops at a conflict, and leaves your branch and files alone.
"""

NOT_SYNCING = """\
## Before you end the session

Close or release what you claimed. Every write is already saved; this project wants no git
operations for its issues.
"""

# Projects keep this in their files, where an older `bd` may read it, so it uses no newer flag.
INSTRUCTIONS = f"""\
## Issue tracking

{_OPENING}
- Before you start, claim an issue: `bd ready --claim --json` takes the next that nothing blocks.
{_HABITS}
Run `bd prime` for the commands and this project's memories.
"""

POINTER = """\
## Issue tracking

This project tracks its work with `bd` (beads). Run `bd prime` to learn how.
"""

QUICKSTART = f"""\
# bd quick start

`bd` tracks issues and what they wait for, so that `bd ready` always knows what can start.

    bd init --prefix app                  # once a project; commit the .beads folder
    bd create "Design the schema" -p 1    # prints an id such as app-k3x9qa
    bd create "Write the API" --deps app-k3x9qa
    bd ready                              # the schema alone: the API waits for it
    bd ready --claim                      # take it; nobody else gets it
    bd close app-k3x9qa --reason "Done"   # now the API is ready
    bd sync                               # share through the git remote

{COMMANDS}
## For agents

`bd setup claude`, `bd setup codex` or `bd setup cursor` loads this guidance into each session.
`bd onboard` prints a section for AGENTS.md. `bd --help` lists every command.
"""
