"""What bd's editors and orchestrators call first, and the words on which they fall back."""

import json

import pytest


def test_vscode_beads_hears_that_there_is_no_sql_server(bd):
    assert bd.json("dolt", "show")["embedded"] is True


def test_perles_and_beads_viewer_hear_of_dolt_only_when_asked_for(bd):
    def backends():
        metadata = json.loads((bd.beads / "metadata.json").read_text("utf-8"))
        return {each["backend"] for each in (metadata, bd.json("context"), bd.json("dolt", "show"))}

    assert backends() == {"beadlog"}
    bd.run("config", "set", "dolt.report-as", "1.3.1")
    assert backends() == {"dolt"}


def test_beadbox_hears_that_activity_is_unknown(bd):
    assert "unknown command" in bd.fails("activity", "--json")


def test_gas_city_hears_that_there_is_no_sql(bd):
    complaint = bd.fails("sql", "--json", "select 1")
    assert all(words in complaint for words in ("bd sql", "not yet supported", "embedded mode"))


def test_gas_city_gets_no_children_of_an_absent_parent(bd):
    result = bd.attempt("list", "--json", "--parent", "t-absent")
    assert (result.code, json.loads(result.out)) == (0, [])
    assert "t-absent" in result.err
    assert "no issue found" in bd.fails("list", "--parent", "t-absent")


def test_ralph_tui_flushes_the_export_and_sends_nothing(team):
    ana = team.clone("ana")
    issue, export = ana.create("Mine"), ana.beads / "issues.jsonl"
    assert "read-only" in ana.fails("--readonly", "sync", "--flush-only")
    assert not export.exists()
    ana.run("sync", "--flush-only")
    assert json.loads(export.read_text("utf-8"))["id"] == issue
    assert not ana.git("ls-remote", "origin")


def test_a_flush_spares_an_export_with_issues_that_were_never_imported(bd):
    export, theirs = bd.beads / "issues.jsonl", '{"id": "t-theirs", "title": "Theirs"}\n'
    export.write_text(theirs, "utf-8")
    assert "that this clone lacks" in bd.fails("sync", "--flush-only")
    assert export.read_text("utf-8") == theirs


@pytest.mark.parametrize("flags", [(), ("--remove",)])
def test_setup_takes_the_null_hook_lists_of_an_older_bd(bd, flags):
    settings = bd.path / ".claude" / "settings.json"
    settings.parent.mkdir()
    settings.write_text('{"model": "x", "hooks": {"PreCompact": null, "SessionStart": null}}')
    bd.run("setup", "claude", *flags)
    written = settings.read_text("utf-8")
    assert json.loads(written)["model"] == "x"
    assert flags or ("bd prime" in written and "null" not in written)
