"""Input means what its writer meant, or gets a message."""

import click
import pytest

import beadlog
from beadlog.cli.flags.empty import TEXT_FLAGS
from beadlog.cli.parsing import options_of
from beadlog.cli.root import root
from beadlog.eventstore.store import Surroundings
from tests.cli.invocations import INVOCATIONS, Stage

SWEEPING = ("conflicts resolve", "gate check", "mol wisp gc", "purge", "ready", "reclaim")
"""These choose by their flags what to change."""


def test_commas_separate_labels_in_every_command(bd):
    epic = bd.create("Epic")
    child = bd.create("Child", "--parent", epic)
    assert [row["label"] for row in bd.json("label", "add", epic, "red, blue")] == ["red", "blue"]
    bd.run("tag", epic, "green,grey")
    bd.run("label", "remove", epic, "red,grey")
    bd.run("label", "propagate", epic, "x,y")
    assert (bd.show(epic)["labels"], bd.show(child)["labels"]) == (["blue", "green"], ["x", "y"])
    assert "label cannot be empty" in bd.fails("label", "add", epic, ",")


def test_a_stored_label_with_a_comma_can_be_removed(bd):
    with bd.open() as workspace:
        issue = workspace.tracker.create("Old", labels=["a,b", "a"])["id"]
    bd.run("label", "remove", issue, "a,b")
    assert bd.show(issue)["labels"] == ["a"]


def test_a_word_beside_an_id_is_not_taken_for_another(bd):
    for id in ("t-9xq2mb", "t-ui7k2m", "t-add4f2"):
        bd.create("Work", "--id", id)
    before = bd.run("export")
    for command in (
        "label add t-9xq2mb ui bug",
        "label remove 9xq ui bug",
        "comment add t-9xq2mb hello",
        "comments add add t-9xq2mb hello",
        "note add t-9xq2mb hello",
        "close t-9xq2mb ui",
        "update t-9xq2mb ui -p 0",
        "defer t-9xq2mb ui",
        "reopen t-9xq2mb ui",
        "todo done t-9xq2mb ui",
        "delete t-9xq2mb ui --force",
        "mol burn t-9xq2mb ui --force",
    ):
        assert "is a word, and only happens to start the id" in bd.fails(*command.split()), command
    assert bd.run("export") == before
    bd.run("done", "t-9xq2mb", "ui")
    assert bd.show("t-9xq2mb")["close_reason"] == "ui"


def test_short_ids_may_be_letters_alone_where_a_command_takes_only_ids(bd):
    for id in ("t-k7m2xb", "t-abc4f2"):
        bd.create("Work", "--id", id)
    for command in ("update -p 0", "defer", "undefer", "close", "reopen", "delete --force"):
        result = bd.attempt(*command.split(), "k7m", "abc")
        assert result.code == 0 and "No change" not in result.out, command
        assert 'the word "abc" was taken for the start of the id t-abc4f2' in result.err
    assert bd.ids("list", "--all") == []


def test_a_program_hears_that_a_label_with_a_comma_is_one_label(bd):
    warnings = []
    with bd.open(surroundings=Surroundings(warn=warnings.append)) as workspace:
        issue = workspace.tracker.create("Work", labels=["a,b"])["id"]
        workspace.tracker.update(issue, add_labels=["c,d"])
        labels = workspace.tracker.label(issue, add=["e,f"])["labels"]
    assert labels == ["a,b", "c,d", "e,f"]
    assert warnings == [f"the label {x!r} has a comma in it, and is stored as one" for x in labels]


def test_letters_alone_still_name_an_issue_with_a_warning(bd):
    for id in ("t-kxq7ab", "t-login"):
        bd.create("Work", "--id", id)
    result = bd.attempt("comment", "kxq", "Seen", "again")
    assert result.code == 0 and 'the word "kxq" was taken for the start of' in result.err
    assert not bd.attempt("close", "kxq7", "login").err


@pytest.mark.parametrize("word", ["CRITCAL:", "BLOCKER:", "[blocker]", "Hihg -", "P0:"])
def test_a_severity_that_is_none_of_the_four_is_refused(bd, word):
    bd.run("bookbag", "submit", "t-1", "--output", "Done")
    verdict = ("bookbag", "verdict", "t-1", "--judge", "cto", "--verdict", "PASS", "--finding")
    assert "invalid severity" in bd.fails(*verdict, f"{word} it leaks")
    result = bd.attempt(*verdict, "SQL: built by hand")
    assert result.code == 0 and "counts as MEDIUM" in result.err


def test_a_claim_is_not_widened_by_an_empty_or_mistyped_filter(bd):
    issue = bd.create("Crash", "-t", "bug")
    assert "did you mean bug?" in bd.fails("ready", "--claim", "--exclude-type", "bgu")
    with beadlog.open(bd.path) as project, pytest.raises(beadlog.Refusal, match="parent is empty"):
        project.tracker.claim_ready(beadlog.Filter(parent=""))
    assert bd.ids("ready", "--claim", "--exclude-type", "convoy") == [issue]


def test_an_estimate_is_minutes_or_a_duration(bd):
    for given in ("90", "1h30m"):
        assert bd.json("create", "Work", "--estimate", given)["estimated_minutes"] == 90


def test_a_blank_is_no_assignee(bd):
    assert "the assignee is blank" in bd.fails("assign", bd.create("Work"), " ")


def _with_one_value_emptied(stage, name):
    """Each flag and argument of a command, with the call in which it is empty."""
    command, call = root, stage.arguments(name)
    for word in name.split():
        command = command.get_command(click.Context(command), word)
    meant = getattr(command.callback, "means_empty", ())
    for option in options_of(command):
        is_text = TEXT_FLAGS.intersection(option.opts) or option.name in meant
        if not (option.is_flag or is_text):
            yield option.opts[-1], [*call, option.opts[-1], ""]
    for at in range(len(name.split()), len(call)):
        if "-" not in (call[at][0], call[at - 1][0]) and not (meant and at == len(call) - 1):
            yield f"argument {at}", [*call[:at], "", *call[at + 1 :]]


def test_no_empty_value_passes_in_silence_or_widens_a_write(tmp_path):
    stage, wrong = Stage(tmp_path), {}
    before = stage.heads()
    for name in INVOCATIONS:
        for place, call in _with_one_value_emptied(stage, name):
            result = stage.bd.attempt(*call)
            is_told = "is empty" in result.err or (result.code and "a bug" not in result.err)
            is_widened = name in SWEEPING and stage.heads() != before
            if is_widened or not is_told:
                wrong[name, place] = result
            if not result.code:
                stage.reset()
    assert not wrong


def test_an_empty_value_that_clears_a_field_needs_no_warning(bd):
    issue = bd.create("Work", "-a", "ben", "-d", "Text", "-l", "ui")
    result = bd.attempt("update", issue, "-a", "", "--description=", "--set-labels", "")
    assert (result.code, result.err) == (0, "")
    assert not {"assignee", "description", "labels"} & bd.show(issue).keys()


def test_a_program_hears_of_a_finding_with_no_severity_and_of_a_late_verdict(bd):
    warnings = []
    findings = ["slow", {"description": "untested"}, '[{"description": "long"}]', "LOW: a typo"]
    with bd.open(surroundings=Surroundings(warn=warnings.append)) as workspace:
        first = workspace.bookbag.submit("t-1", "Done")["submission"]
        workspace.bookbag.verdict("t-1", "cto", "PASS", findings=iter(findings))
        workspace.bookbag.submit("t-1", "Done again")
        workspace.bookbag.verdict("t-1", "coo", "PASS", submission=first)
    assert warnings == [
        "the finding 'slow' names no severity, so it counts as MEDIUM",
        "the finding 'untested' names no severity, so it counts as MEDIUM",
        "the finding 'long' names no severity, so it counts as MEDIUM",
        "that submission was superseded: the verdict is kept, but does not count",
    ]
