import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from beadlog.projections import Refusal
from beadlog.projections.values import patterns
from beadlog.projections.workflows import blueprints
from beadlog.projections.workflows.formulas import variables
from beadlog.projections.workflows.formulas.compiler import cook
from beadlog.projections.workflows.formulas.context import InvalidFormula
from beadlog.projections.workflows.formulas.model import walk
from beadlog.projections.workflows.formulas.parsing import parse
from tests.projections.workflows.helpers import step

REVIEW = {
    "type": "expansion",
    "vars": {"who": {"default": "anyone"}},
    "template": [
        {"id": "{target}.do", "title": "Do {target.title}"},
        {"id": "{target}.check", "title": "{who} checks {{who}}", "needs": ["{target}.do"]},
    ],
}


def cooked(*steps, values=None, others=None, warn=lambda message: None, **keys):
    files = {"main": {"steps": steps, **keys}, "review": REVIEW, **(others or {})}

    def load(name):
        if name not in files:
            raise Refusal(f'formula "{name}" not found in search paths')
        return parse(json.dumps({"formula": name, **files[name]}), f"{name}.formula.json")

    return cook(load("main"), load, values, warn)


def edges(formula):
    return {each.id: list(each.blockers) for each in walk(formula.steps)}


def faults(*steps, **keys):
    with pytest.raises(InvalidFormula) as refusal:
        cooked(*steps, **keys)
    return refusal.value.faults


def loop(step_id, *body, needs=(), **keys):
    return step(step_id, *needs, loop={"body": body, **keys})


def test_every_fault_is_listed_at_once_with_its_file_and_step():
    found = faults(
        {"id": "a"},
        step("b", "ghost", priority=9),
        step("b", waits_for="some-children", condition="rain"),
        step("c", children=[{"title": "Nameless"}]),
        step("d", "e"),
        step("e", "d"),
        step("f", expand="absent"),
        loop("g", step("h"), count=1, range="1..2"),
        type="recipe",
        version=-1,
        extends=["base"],
        others={"base": {"steps": [step("old", depends_on=["gone"])]}},
        vars={"v": {"required": True, "default": "x"}, "w": {"pattern": "("}},
        compose={
            "bond_points": [{"before_step": "a", "after_step": "z"}],
            "hooks": [{"trigger": "t"}],
            "branch": [{"from": "a", "steps": ["nowhere"]}],
            "gate": [{"before": "a", "condition": "whenever"}],
        },
    )
    expected = [
        'steps[0] (old): depends_on references unknown step "gone" [base.formula.json]',
        "steps[0] (a): title is required (unless using expand) [main.formula.json]",
        'steps[1] (b): needs references unknown step "ghost"',
        "steps[1] (b): priority must be 0-4",
        'steps[2] (b): duplicate id "b"',
        "steps[2] (b): waits_for has invalid value",
        "steps[2] (b): invalid step condition",
        "steps[3].children[0]: id is required",
        "dependency cycle: ",
        'steps[6] (f): formula "absent" not found',
        "steps[7] (g): loop: exactly one of",
        'type: invalid value "recipe"',
        "version: must be >= 1",
        "vars.v: cannot have both",
        "vars.w: invalid pattern",
        "compose.bond_points[0]: id is required",
        "compose.bond_points[0]: cannot have both",
        'compose.bond_points[0]: after_step references unknown step "z"',
        "compose.hooks[0]: attach is required",
        'compose.branch[0]: steps: step "nowhere" not found',
        "compose.branch[0]: join is required",
        "compose.gate[0]: invalid condition",
    ]
    assert [part for part in expected if not any(part in fault for fault in found)] == []
    assert len(found) == len(expected)


def test_a_required_variable_with_a_default_is_a_fault_only_where_it_is_used():
    torn, warnings = {"v": {"required": True, "default": "x"}}, []
    assert "cannot have both" in faults(step("a", title="{{v}}"), vars=torn)[0]
    cooked(step("a"), vars=torn, warn=warnings.append)
    assert "cannot have both" in warnings[0]


def test_on_complete_is_refused_since_nothing_would_run_it():
    action = {"for_each": "items", "parallel": True, "sequential": True}
    assert len(faults(step("a", on_complete=action))) == 4
    [fault] = faults(step("a", on_complete={"for_each": "output.x", "bond": "arm"}))
    assert "not supported" in fault


@pytest.mark.parametrize(
    "steps",
    [
        [step("a", "a")],
        [step("a", children=[step("b", "a")])],
        [step("a", "b", children=[step("b")])],
        [step("a", "c", children=[step("b")]), step("c", "b")],
        [step("a", children=[step("b", waits_for="children-of(a)")])],
    ],
)
def test_steps_that_could_never_finish_are_refused(steps):
    assert "dependency cycle" in faults(*steps)[0]


def test_inheritance_keeps_everything_and_the_nearest_wins():
    others = {
        "root": {"steps": [step("a")], "phase": "vapor", "pour": True},
        "left": {
            "extends": ["root"],
            "steps": [step("b"), step("c")],
            "vars": {"x": {"default": "left"}, "y": {"default": "left"}},
            "advice": [{"target": "c", "after": {"id": "{step.id}-log"}}],
            "compose": {
                "branch": [{"from": "a", "steps": ["b"], "join": "c"}],
                "bond_points": [{"id": "p", "after_step": "a"}],
            },
        },
        "right": {"extends": ["root"], "vars": {"x": {"default": "right"}}},
    }
    formula = cooked(
        step("b", title="Mine"),
        step("d"),
        extends=["left", "right"],
        vars={"y": {"default": "own"}},
        compose={"bond_points": [{"id": "p", "after_step": "d"}]},
        others=others,
    )
    assert edges(formula) == {"a": [], "b": ["a"], "c": ["b"], "c-log": ["c"], "d": []}
    assert formula.steps[1].title == "Mine"
    assert formula.defaults == {"x": "left", "y": "own"}
    assert (formula.phase, formula.pour) == ("vapor", True)
    assert [point.after_step for point in formula.compose.bond_points] == ["d"]


def test_circular_inheritance_names_the_circle():
    [fault] = faults(extends=["b"], others={"b": {"extends": ["main"]}})
    assert "circular extends detected: main -> b -> main" in fault


def test_a_loop_keeps_the_edges_around_it_and_its_notes():
    body = [step("x", notes="lap {n}", metadata={"k": 1}), step("y", "x", "before")]
    formula = cooked(
        step("before"), loop("l", *body, needs=["before"], count=2, var="n"), step("after", "l")
    )
    assert edges(formula) == {
        "before": [],
        "l.iter1.x": ["before"],
        "l.iter1.y": ["l.iter1.x", "before"],
        "l.iter2.x": ["l.iter1.y"],
        "l.iter2.y": ["l.iter2.x", "before"],
        "after": ["l.iter2.y"],
    }
    assert (formula.steps[3].notes, formula.steps[3].metadata) == ("lap 2", {"k": 1})


def test_loops_nest_and_ranges_use_variables_and_outer_counters():
    inner = loop("j", step("s", title="{i}.{j} {{i}}"), range="1..{i}", var="j")
    outer = loop("i", inner, range="(7-5)/2..2^{n}-2", var="i")
    formula = cooked(outer, vars={"n": {"default": "9"}}, values={"n": "2"})
    assert [each.title for each in formula.steps] == ["1.1 {{i}}", "2.1 {{i}}", "2.2 {{i}}"]
    assert edges(formula)["i.iter2.j.iter1.s"] == ["i.iter1.j.iter1.s"]


def test_an_until_loop_makes_one_labelled_round():
    [only] = cooked(loop("l", step("try"), until="try.status == 'complete'", max=3)).steps
    assert only.labels == ("""loop:{"max":3,"until":"try.status == 'complete'"}""",)
    assert "max is required" in faults(loop("l", step("try"), until="a.b == 1"))[0]


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("1..9^9^9", "too large"),
        ("1..10^12", "limit of 10000 steps"),
        ("3..1", "less than its start"),
        ("1..1/0", "division by zero"),
        ("1..{n}", "n has no value"),
        ("1..(2", "is missing"),
        ("1..abs(2)", 'unexpected "a"'),
        ("1.." + "(" * 5000, "over 200 characters"),
        ("5", "START..END"),
    ],
)
def test_a_bad_range_is_refused(text, problem):
    assert problem in faults(loop("l", step("s"), range=text))[0]


def test_runaway_growth_is_stopped():
    nested = step("s")
    for depth in range(6):
        nested = loop(f"l{depth}", nested, count=30)
    assert "limit of 10000 steps" in faults(nested)[0]
    doubling = {"map": [{"select": "*", "with": "review"}] * 40}
    assert "grows past the limit" in faults(step("a"), compose=doubling)[0]
    again = {"type": "expansion", "template": [{"id": "{target}.x", "expand": "again"}]}
    assert "depth limit" in faults(step("a", expand="again"), others={"again": again})[0]
    echo = {"type": "expansion", "template": [{"id": "{target}", "title": "{target.title}" * 99}]}
    louder = {"map": [{"select": "*", "with": "echo"}] * 9}
    assert "limit of 32 MiB" in faults(step("a"), compose=louder, others={"echo": echo})[0]


@pytest.mark.parametrize(
    "condition",
    [
        "review.output.approved == true",
        "children(build).all(status == 'complete')",
        "descendants(a).count(status == 'failed') < 2",
        "steps.complete >= 3",
        "file.exists('go.mod')",
        "env.CI == 'true'",
    ],
)
def test_a_composed_gate_only_labels_its_step(condition):
    [only] = cooked(step("a"), compose={"gate": [{"before": "a", "condition": condition}]}).steps
    assert json.loads(only.labels[0].removeprefix("gate:")) == {"condition": condition}


def test_advice_chains_around_its_targets_and_rewires_nothing_else():
    rule = {
        "target": "b*",
        "before": {"id": "{step.id}-1", "title": "Before {step.title}"},
        "around": {"before": [{"id": "{step.id}-2"}], "after": [{"id": "{step.id}-3"}]},
    }
    formula = cooked(step("a", children=[step("b", "z")]), step("c", "b"), step("z"), advice=[rule])
    assert edges(formula) == {
        "a": [],
        "b-1": [],
        "b-2": ["b-1"],
        "b": ["z", "b-2"],
        "b-3": ["b"],
        "c": ["b"],
        "z": [],
    }
    assert [each.title for each in formula.steps[0].children] == ["Before B", "b-2", "B", "b-3"]


def test_an_inline_expansion_takes_over_the_edges_gate_and_condition_of_its_step():
    target = step("b", "a", expand="review", expand_vars={"who": "Ana"}, condition="{{go}}")
    steps = [step("a"), target | {"gate": {"type": "human"}}, step("c", "b")]
    formula = cooked(*steps)
    assert edges(formula) == {"a": [], "b.do": ["a"], "b.check": ["b.do"], "c": ["b.check"]}
    assert formula.steps[1].gate.type == "human"
    assert formula.steps[2].title == "Ana checks {{who}}"
    assert edges(cooked(*steps, values={})) == {"a": [], "c": []}


def test_a_map_expands_every_match_and_chains_them():
    compose = {"map": [{"select": "impl.*", "with": "review"}]}
    formula = cooked(step("impl.a"), step("impl.b", "impl.a"), compose=compose)
    assert edges(formula)["impl.b.do"] == ["impl.a.check"]
    assert formula.steps[1].title == "anyone checks {{who}}"


def test_a_template_may_keep_the_id_of_its_target():
    template = [step("{target}"), step("{target}.qa", "{target}")]
    others = {"qa": {"type": "expansion", "template": template}}
    formula = cooked(step("a", expand="qa"), step("b", "a"), others=others)
    assert edges(formula) == {"a": [], "a.qa": ["a"], "b": ["a.qa"]}


def test_an_expansion_needs_the_right_type_and_unique_ids():
    assert "not an expansion" in faults(step("a", expand="main"))[0]
    assert "not an aspect" in faults(step("a"), compose={"aspects": ["review"]})[0]
    assert 'duplicate id "a.do"' in faults(step("a", expand="review"), step("a.do"))[0]


def test_an_expansion_alone_expands_main():
    assert list(edges(cooked(**REVIEW))) == ["main.do", "main.check"]


@pytest.mark.parametrize(
    ("condition", "value", "is_kept"),
    [
        *(("{{v}}", word, False) for word in ("", "FALSE", "0", "No", "off")),
        *(("{{v}}", "yes", True), ("!{{v}}", "off", True), ("!{{v}}", "1", False)),
        *(("{{v}} == 'a b'", "a b", True), ("{{v}} != prod", "prod", False)),
        *(("{{unset}}", "x", False), ('{{unset}} == ""', "x", True)),
    ],
)
def test_a_false_condition_drops_the_step_its_children_and_the_edges_to_them(
    condition, value, is_kept
):
    optional = step("b", "a", condition=condition, children=[step("kid")])
    found = edges(cooked(step("a"), optional, step("c", "b", "kid"), values={"v": value}))
    assert found["c"] == (["b", "kid"] if is_kept else [])
    assert ("kid" in found) == is_kept


def test_a_runtime_cook_reports_all_that_is_wrong_with_the_values():
    declared = {
        "env": {"enum": ["dev"], "default": "typo"},
        "tag": {"pattern": r"^v\d+$"},
        "who": {"required": True},
    }
    formula = cooked(step("a", title="{{stray}} {{else}} {{.x}}"), vars=declared)
    with pytest.raises(Refusal) as refusal:
        variables.resolve_all(formula, {"tag": "v1\n"})
    for part in ("Missing: stray\n", "not in allowed values", "does not match", "is required"):
        assert part in refusal.value.message


def test_a_pattern_can_neither_hang_nor_fill_the_memory(monkeypatch):
    monkeypatch.setattr(patterns, "TIMEOUT_S", 0.05)
    assert "could not be checked" in patterns.mismatch("^(a|aa)+$", "a" * 200 + "!")
    assert "over the limit" in variables.pattern_fault("((a{1000}){1000}){1000}")
    assert patterns.mismatch(r"^[[:alpha:]$]{3}\p{Lu}\z", "a$bÉ") == ""
    assert patterns.mismatch(r"^\d$", "٣")


def test_a_file_may_spell_keys_types_and_priorities_as_people_do():
    text = 'Formula = "f"\ntype = "Workflow"\nlegs = 3\n[vars]\nEnv = "dev"\nn = {default = 3}\n'
    text += '[[Steps]]\nID = "a"\ntitle = "A"\ntype = "Bug"\npriority = "P1"\nmetadata = {Key = 1}'
    warnings = []
    formula = parse(text, "f.formula.toml", warnings.append)
    [only] = formula.steps
    assert (formula.name, formula.type, formula.defaults) == ("f", "workflow", {"Env": "dev"})
    assert (only.id, only.type, only.priority, only.metadata) == ("a", "bug", 1, {"Key": 1})
    assert "not in quotes were left out: vars.n" in warnings[-1]


@pytest.mark.parametrize(
    ("name", "text", "problem"),
    [
        ("f.toml", 'formula = "f"\nsteps = = 1', "line 2"),
        ("f.toml", '[[steps]]\nneeds = "a"', "steps[0].needs"),
        ("f.toml", '[[steps]]\npriority = "high"', "steps[0].priority"),
        ("f.toml", "[vars]\nn = 3", "vars.n must be a table"),
        ("f.json", '{"vars": {"n": "bare"}}', "vars.n must be a table"),
        ("f.json", "[]", "expected an object"),
        ("f.json", r'{"\ud800": 1}', "half of a character"),
        ("f.json", r'{"steps": [{"title": "\udc00"}]}', "half of a character"),
        ("f.toml", "[[steps]]\nmetadata = {cost = nan}", "nan is not a number"),
        ("f.json", "[" * 100_000, "nested past the limit"),
        ("f.json", " " * 5_000_000, "limit of 4 MiB"),
    ],
    ids=lambda value: value[:20],
)
def test_an_unreadable_file_is_refused_with_its_cause(name, text, problem):
    with pytest.raises(Refusal) as refusal:
        parse(text, name)
    assert name in refusal.value.message
    assert problem in refusal.value.message


IDS = st.sampled_from(["a", "b", "c", "d", "a.do", "gate-a", ""])


def steps_within(inner):
    optional = {
        "needs": st.lists(IDS, max_size=1),
        "children": inner,
        "loop": st.fixed_dictionaries({"count": st.integers(0, 2), "body": inner}),
        "expand": st.just("review"),
        "condition": st.just("{{v}}"),
        "waits_for": st.sampled_from(["any-children", "children-of(a)"]),
        "gate": st.just({"type": "human"}),
    }
    one = st.fixed_dictionaries({"id": IDS, "title": st.just("T")}, optional=optional)
    return st.lists(one, max_size=2, unique_by=lambda each: each["id"])


@settings(max_examples=150)
@given(st.recursive(st.just([]), steps_within, max_leaves=4), st.sampled_from(["", "yes"]))
def test_any_formula_is_refused_or_has_only_edges_between_its_own_steps(steps, value):
    try:
        drafts = blueprints.from_formula(cooked(*steps, values={"v": value})).drafts
    except Refusal:
        return
    keys = {draft.key for draft in drafts}
    assert all(link.key in keys - {draft.key} for draft in drafts for link in draft.links)
