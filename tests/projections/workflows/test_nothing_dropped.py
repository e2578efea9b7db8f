"""All of a formula reaches its issues, or a warning names what does not."""

import json

import pytest

from tests.projections.workflows.helpers import pour, step, write_formula

AWKWARD = 'a "quoted" \\ bolt'


@pytest.mark.parametrize("is_stored", [False, True])
def test_variables_reach_labels_and_metadata(bd, is_stored):
    checked = step(
        "s",
        labels=["part:{{part}}"],
        tags=["lane"],
        acceptance="{{part}} fits",
        metadata={"of": [{"part": "{{part}}"}], "n": 10**30},
    )
    path = write_formula(bd, "f", checked, vars={"part": {}})
    if is_stored:
        bd.run("cook", "f", "--persist")
        path.unlink()
    else:
        [cooked] = bd.json("cook", "f", "--var", "part=nut")["steps"]
        assert "{{" not in json.dumps(cooked)
    assert "missing required variables: part" in bd.fails("mol", "pour", "f")
    made = bd.show(pour(bd, "f", "--var", f"part={AWKWARD}")["s"])
    assert made["labels"] == ["lane", f"part:{AWKWARD}"]
    assert made["metadata"] == {"of": [{"part": AWKWARD}], "n": 10**30}
    assert made["acceptance_criteria"] == f"{AWKWARD} fits"


def test_a_counter_reaches_all_of_a_step(bd):
    body = step("s", labels=["n:{i}"], assignee="agent-{i}", metadata={"n": "{i}"})
    write_formula(bd, "f", step("each", loop={"range": "2..2", "var": "i", "body": [body]}))
    made = bd.show(pour(bd, "f")["each.iter1.s"])
    assert (made["labels"], made["assignee"], made["metadata"]) == (["n:2"], "agent-2", {"n": "2"})


def test_an_empty_title_or_desc_leaves_the_formulas_own(bd):
    empty = {"default": ""}
    write_formula(bd, "f", step("s"), description="Why", vars={"title": empty, "desc": empty})
    root = bd.show(pour(bd, "f")[""])
    assert (root["title"], root["description"]) == ("f", "Why")


def test_a_pour_names_all_that_it_passes_over(bd):
    write_formula(bd, "clean", step("a", condition="{{go}}"), step("b", type="Bug"))
    write_formula(
        bd,
        "f",
        step("a", type="spike", description="See {{issue}}"),
        step("b", need=["a"], gate={"type": "human", "condition": "x"}),
        step("c", labels=["lost"], loop={"count": 1, "body": [step("d", need=["a"])]}),
        legs=[{"id": "a"}],
        vars={"version": {"defualt": "1"}},
    )
    assert bd.attempt("formula", "list").err == ""
    assert bd.attempt("mol", "pour", "clean", "--var", "go=1").err == ""
    said = bd.attempt("mol", "pour", "f", "--var", "verison=2")
    assert said.code == 0
    for words in (
        "steps[1].need (did you mean needs?; and 1 more)",
        "steps[1].gate.condition",
        "legs",
        "vars.version.defualt (did you mean default?)",
        "become tasks: spike",
        "does not hand on were left out: labels",
        "keeps {{issue}}",
        "unknown variables were left out: verison",
    ):
        assert words in said.err


def test_distilling_keeps_a_steps_texts_and_names_the_edges_that_it_loses(bd):
    epic, outside = bd.create("Release", "-t", "epic"), bd.create("Outside")
    flags = ("--acceptance", "Green", "--design", "Plan", "--metadata", '{"a": 1}')
    build = bd.create("Build", "--parent", epic, "--deps", outside, *flags)
    assert f"{build} → {outside} (blocks)" in bd.attempt("mol", "distill", epic, "again").err
    made = bd.show(pour(bd, "again")["build"])
    kept = (made["acceptance_criteria"], made["design"], made["metadata"])
    assert kept == ("Green", "Plan", {"a": 1})
