"""Formulas for the commands that need no workspace, and as text."""

import os
from collections.abc import Iterator, Mapping

from beadlog.cli.app import App
from beadlog.cli.output import one_line
from beadlog.projections.project.discovery import NoWorkspace
from beadlog.projections.workflows.formula_files import Library
from beadlog.projections.workflows.formulas.model import Formula, Step, Steps, Variable


def library(app: App, first: tuple[str, ...] = ()) -> Library:
    """The usual search path, after the folders in `first`."""
    try:
        beads_dir: str | None = app.location.files_dir
    except NoWorkspace:
        beads_dir = None
    usual = Library.around(app.directory, beads_dir, os.environ, app.output.warn)
    extra = (os.path.join(app.directory, folder) for folder in first)
    return Library([*extra, *usual.folders], app.output.warn)


def formula_lines(formula: Formula) -> Iterator[str]:
    yield f"{formula.name} ({formula.type})"
    yield f"Source: {formula.source}"
    if formula.description:
        yield from ("", formula.description.strip())
    compose = formula.compose
    sections = {
        "Extends": list(formula.extends),
        "Variables": [_variable(name, variable) for name, variable in formula.vars.items()],
        "Steps": list(_steps(formula.steps)),
        "Template": list(_steps(formula.template)),
        "Advice": [rule.target for rule in formula.advice],
        "Pointcuts": [" ".join(filter(None, (p.glob, p.type, p.label))) for p in formula.pointcuts],
    }
    if compose:
        sections |= {
            "Branches": [f"{b.source} → {', '.join(b.steps)} → {b.join}" for b in compose.branch],
            "Expansions": [f"{rule.target} with {rule.expansion}" for rule in compose.expand],
            "Maps": [f"{rule.select} with {rule.expansion}" for rule in compose.map],
            "Aspects": list(compose.aspects),
            "Bond points": [point.id for point in compose.bond_points],
        }
    for heading, lines in sections.items():
        if lines:
            yield from ("", f"{heading}:", *(f"  {line}" for line in lines))


def _variable(name: str, variable: Variable) -> str:
    facts = {
        "required": variable.required,
        f'default "{variable.default}"': variable.default is not None,
        f"one of {', '.join(variable.enum)}": variable.enum,
        f"matching {variable.pattern}": variable.pattern,
    }
    return _annotated("{{" + name + "}}", variable.description, facts)


def _steps(steps: Steps, indent: str = "") -> Iterator[str]:
    for step in steps:
        yield indent + _step(step)
        yield from _steps(step.children + (step.loop.body if step.loop else ()), indent + "  ")


def _step(step: Step) -> str:
    facts = {
        f"needs {', '.join(step.blockers)}": step.blockers,
        f"waits for {step.waits_for}": step.waits_for,
        f"if {step.condition}": step.condition,
        f"{step.gate and step.gate.type} gate": step.gate,
        f"expands to {step.expand}": step.expand,
        "loop": step.loop,
    }
    return _annotated(step.id, step.title, facts)


def _annotated(name: str, text: str, facts: Mapping[str, object]) -> str:
    true = "; ".join(fact for fact, holds in facts.items() if holds)
    return one_line(name + (f": {text}" if text else "") + (f" [{true}]" if true else ""))
