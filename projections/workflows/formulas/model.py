"""A formula, with the keys that its file has."""

from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import Struct, field, to_builtins
from msgspec.structs import replace

WORKFLOW, EXPANSION, ASPECT = "workflow", "expansion", "aspect"
FORMULA_TYPES = (WORKFLOW, EXPANSION, ASPECT, "convoy")
VAPOR = "vapor"
STEP_TYPES = ("task", "bug", "feature", "epic", "chore")
STEP_TEXTS = ("title", "description", "notes", "design", "acceptance", "assignee")


class Part(Struct, frozen=True, omit_defaults=True):
    pass


class Variable(Part, frozen=True):
    description: str = ""
    default: str | None = None
    required: bool = False
    enum: tuple[str, ...] = ()
    pattern: str = ""
    type: str = ""


class Gate(Part, frozen=True):
    type: str = ""
    id: str = ""
    await_id: str = ""
    timeout: str = ""


class Loop(Part, frozen=True):
    count: int = 0
    range: str = ""
    until: str = ""
    max: int = 0
    var: str = ""
    body: "tuple[Step, ...]" = ()


class OnComplete(Part, frozen=True):
    for_each: str = ""
    bond: str = ""
    vars: dict[str, str] = {}
    parallel: bool = False
    sequential: bool = False


class Origin(Part, frozen=True):
    """What the compiler remembers about a step, and no file holds."""

    file: str = ""
    place: str = ""
    conditions: tuple[str, ...] = ()
    """Those of the loops and expanded steps that it came from."""


class Step(Part, frozen=True):
    id: str = ""
    title: str = ""
    description: str = ""
    notes: str = ""
    design: str = ""
    acceptance: str = ""
    type: str = ""
    priority: int | None = None
    assignee: str = ""
    labels: tuple[str, ...] = ()
    metadata: dict[str, Any] = {}
    depends_on: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()
    waits_for: str = ""
    condition: str = ""
    expand: str = ""
    expand_vars: dict[str, str] = {}
    gate: Gate | None = None
    loop: Loop | None = None
    on_complete: OnComplete | None = None
    children: "tuple[Step, ...]" = ()
    # Keys are trimmed as a file is read, so no file can set this one.
    origin: Origin | None = field(default=None, name=" origin")

    @property
    def blockers(self) -> tuple[str, ...]:
        return (*self.needs, *self.depends_on)

    @property
    def has_exit_gate(self) -> bool:
        """Whether the step prepares for its gate, instead of waiting for it."""
        return self.gate is not None and self.type == "gate"

    @property
    def spawner(self) -> str:
        """The step whose children `waits_for` means, if there is one."""
        if self.waits_for.startswith("children-of(") and self.waits_for.endswith(")"):
            return self.waits_for[len("children-of(") : -1].strip()
        return self.needs[0] if self.waits_for and self.needs else ""


class BondPoint(Part, frozen=True):
    id: str = ""
    description: str = ""
    before_step: str = ""
    after_step: str = ""
    parallel: bool = False


class Hook(Part, frozen=True):
    trigger: str = ""
    attach: str = ""
    at: str = ""
    vars: dict[str, str] = {}


class ExpandRule(Part, frozen=True):
    target: str = ""
    expansion: str = field(default="", name="with")
    vars: dict[str, str] = {}


class MapRule(Part, frozen=True):
    select: str = ""
    expansion: str = field(default="", name="with")
    vars: dict[str, str] = {}


class Branch(Part, frozen=True):
    source: str = field(default="", name="from")
    steps: tuple[str, ...] = ()
    join: str = ""


class GateRule(Part, frozen=True):
    before: str = ""
    condition: str = ""


class Compose(Part, frozen=True):
    bond_points: tuple[BondPoint, ...] = ()
    hooks: tuple[Hook, ...] = ()
    expand: tuple[ExpandRule, ...] = ()
    map: tuple[MapRule, ...] = ()
    branch: tuple[Branch, ...] = ()
    gate: tuple[GateRule, ...] = ()
    aspects: tuple[str, ...] = ()


class AdviceStep(Part, frozen=True):
    id: str = ""
    title: str = ""
    description: str = ""
    type: str = ""
    args: dict[str, str] = {}
    output: dict[str, str] = {}


class Around(Part, frozen=True):
    before: tuple[AdviceStep, ...] = ()
    after: tuple[AdviceStep, ...] = ()


class Advice(Part, frozen=True):
    target: str = ""
    before: AdviceStep | None = None
    after: AdviceStep | None = None
    around: Around | None = None


class Pointcut(Part, frozen=True):
    glob: str = ""
    type: str = ""
    label: str = ""


class Formula(Part, frozen=True):
    name: str = field(default="", name="formula")
    description: str = ""
    version: int = 0
    type: str = ""
    extends: tuple[str, ...] = ()
    phase: str = ""
    pour: bool = False
    vars: dict[str, Variable] = {}
    steps: tuple[Step, ...] = ()
    template: tuple[Step, ...] = ()
    compose: Compose | None = None
    advice: tuple[Advice, ...] = ()
    pointcuts: tuple[Pointcut, ...] = ()
    source: str = ""

    @property
    def defaults(self) -> dict[str, str]:
        return {name: v.default for name, v in self.vars.items() if v.default is not None}

    def as_data(self) -> dict[str, Any]:
        """Plain data, as a file would hold it, with its `source`."""
        bare = replace(self, steps=_bare(self.steps), template=_bare(self.template))
        data: dict[str, Any] = to_builtins(bare)
        return data


Steps = tuple[Step, ...]


def walk(steps: Iterable[Step]) -> Iterator[Step]:
    """Each step, followed by its descendants. A loop's body is not entered."""
    for step in steps:
        yield step
        yield from walk(step.children)


def _bare(steps: Steps) -> Steps:
    return tuple(
        replace(
            step,
            origin=None,
            children=_bare(step.children),
            loop=step.loop and replace(step.loop, body=_bare(step.loop.body)),
        )
        for step in steps
    )
