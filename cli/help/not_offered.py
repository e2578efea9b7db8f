"""bd's commands that beadlog lacks, and what to use instead. A module in commands/ overrides."""

from beadlog.eventstore.errors import Refusal

_DOLT = "it works on a Dolt database, and beadlog keeps a log"
_TRACKER = "beadlog does not talk to other trackers"
# Clients look for bd's own words in these two, and then fall back on other commands.
_RETIRED = "bd has retired it, and it is an unknown command there too"
_NO_SQL = 'beadlog keeps a log, not a database; bd calls this "not yet supported in embedded mode"'
_LACKING = "it has no counterpart"
_EXCHANGE = "exchange JSONL with `bd export` and `bd import`"

NOT_OFFERED = {
    "sql": (_NO_SQL, "use `bd query`, or `bd export` with jq"),
    "vc": (_DOLT, "every write is already committed; use `bd log`, `bd diff` and `bd sync`"),
    "admin": (_DOLT, "use `bd doctor --fix`, `bd delete` or `bd purge`"),
    "branch": (_DOLT, "work in another clone, and merge with `bd sync`"),
    "compact": (_DOLT, "old issues slow nothing down; `bd purge` frees the space of wisps"),
    "flatten": (_DOLT, "`bd redact` erases one text; for no history, export and import anew"),
    "gc": (_DOLT, "nothing piles up; `bd purge` frees the space of wisps"),
    "recompute-blocked": (_DOLT, "blocked state is always current; `bd verify` checks it"),
    "restore": (_DOLT, "no text is compacted away; use `bd history ID` or `bd show ID --at TIME`"),
    **dict.fromkeys(("ado", "github", "github-sync", "gitlab"), (_TRACKER, _EXCHANGE)),
    **dict.fromkeys(("jira", "linear", "notion"), (_TRACKER, _EXCHANGE)),
    "audit": (_LACKING, "every change is in `bd log`; record anything else with `bd comment`"),
    "create-form": (_LACKING, "use `bd create`, then `bd edit`"),
    "find-duplicates": (_LACKING, "use `bd duplicates` or `bd search`"),
    "init-safety": (_LACKING, "`bd init` never destroys anything; see `bd init --help`"),
    "metrics": ("beadlog sends no usage data", "there is nothing to turn off"),
    "preflight": (_LACKING, "use `bd doctor` and `bd lint`"),
    "provenance": (_LACKING, "use `bd update --external-ref`, `bd comment` and `bd log`"),
    "prune": (_LACKING, "use `bd delete`; closed issues slow nothing down"),
    "rules": (_LACKING, "keep agents' rules in AGENTS.md, or with `bd remember`"),
    "schema": (_LACKING, "use `bd info --schema`"),
    "upgrade": (_LACKING, "upgrade with the tool that installed beadlog, such as pipx or uv"),
    "mail": (_LACKING, "use `bd comment`, or `bd create -t message`"),
    "migrate-personal": (_LACKING, _EXCHANGE),
    **dict.fromkeys(("daemon", "daemons"), (_RETIRED, "no daemon is needed; use `bd sync`")),
    "template": (_RETIRED, "use `bd formula` and `bd mol`"),
    "activity": (_RETIRED, "use `bd events tail --follow`"),
}


def not_offered(name: str) -> Refusal | None:
    if name not in NOT_OFFERED:
        return None
    reason, instead = NOT_OFFERED[name]
    message = f"`bd {name}` is not offered by beadlog: {reason}"
    return Refusal(message, hint=instead, code="not_offered")
