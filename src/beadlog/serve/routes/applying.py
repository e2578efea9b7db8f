"""Several writes of several kinds, in order, as one transaction."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal, NotRequired, TypedDict

from msgspec import UNSET, Raw, UnsetType

from beadlog.eventstore.errors import Refusal
from beadlog.projections.tracker.session import Session
from beadlog.projections.tracker.vocabulary import NEEDS_CONFIRMATION
from beadlog.serve.operations import LARGE_BODY, Shape, operation
from beadlog.serve.problems import invalid, problem_of
from beadlog.serve.project import Project
from beadlog.serve.routes import creating, editing, working
from beadlog.serve.routes.dependencies import link
from beadlog.serve.routes.values import Acted, Batch, Line, Name, Revision, Word, any_json, given

Kind = Literal["create", "update", "close", "dep_add"]


class Ref(Shape, kw_only=True):
    """An issue's id, or the key of an earlier `create`."""

    id: Name = ""
    key: Name = ""


class CreateStep(creating.NewIssue, kw_only=True):
    key: Name = ""
    metadata_refs: dict[str, Ref] = {}


class LabelPatch(Shape, kw_only=True):
    replace: list[Name] | UnsetType = UNSET
    add: list[Name] | UnsetType = UNSET
    remove: list[Name] | UnsetType = UNSET


class StepPatch(editing.FieldPatch, kw_only=True):
    owner: Name | UnsetType = UNSET
    labels: LabelPatch | UnsetType = UNSET


class UpdateStep(editing.Guards, kw_only=True):
    target: Ref
    patch: StepPatch


class CloseStep(Shape, kw_only=True):
    target: Ref
    reason: Line = ""
    session: Line = ""
    force: bool = False
    expected_version: Revision | UnsetType = UNSET


class LinkStep(Shape, kw_only=True):
    source: Ref
    target: Ref
    type: Word
    metadata: Raw = any_json()


Step = CreateStep | UpdateStep | CloseStep | LinkStep


class Item(Shape, kw_only=True):
    """It has the one member that `kind` names."""

    kind: Kind
    create: CreateStep | UnsetType = UNSET
    update: UpdateStep | UnsetType = UNSET
    close: CloseStep | UnsetType = UNSET
    dep_add: LinkStep | UnsetType = UNSET


class ApplyBatch(Acted, kw_only=True):
    """`bd log` shows `provenance` with each event. `skip_per_edge_cycle_check` changes nothing."""

    items: Batch[Item]
    force_id_prefix: bool = False
    provenance: Line = ""
    skip_per_edge_cycle_check: bool = False


class Applied(TypedDict):
    kind: Kind
    issue_id: str
    depends_on_id: NotRequired[str]
    changed: bool
    revision: str


class AppliedBatch(TypedDict):
    keys: dict[str, str]
    items: list[Applied]


_LABEL_ARGUMENTS = {"replace": "set_labels", "add": "add_labels", "remove": "remove_labels"}


@operation("POST", "issues:batchApply", "issues.batchApply", max_body_bytes=LARGE_BODY)
def apply_batch(project: Project, body: ApplyBatch) -> AppliedBatch:
    """Apply all of the items, or none. Each `revision` is the issue's after the last item."""

    def apply(session: Session) -> AppliedBatch:
        session.transaction.provenance = body.provenance
        try:
            return _Batch(project, body).apply()
        finally:
            session.transaction.provenance = ""  # Other requests may follow in the same append.

    return project.tracker.write(apply)


class _Batch:
    def __init__(self, project: Project, body: ApplyBatch) -> None:
        self._project = project
        self._body = body
        self._keys: dict[str, str] = {}
        self._results: list[Applied] = []

    def apply(self) -> AppliedBatch:
        for index, item in enumerate(self._body.items):
            with self._blaming(index):
                self._results.append(self._apply(item))
        # These may name later items, so they wait until every issue has its id.
        for index, item in enumerate(self._body.items):
            if item.create and item.create.metadata_refs:
                with self._blaming(index):
                    refs = {key: self._id(ref) for key, ref in item.create.metadata_refs.items()}
                    self._project.tracker.update(self._results[index]["issue_id"], metadata=refs)
        for result in self._results:
            if result["kind"] != "dep_add":
                result["revision"] = self._project.final_revision(result["issue_id"])
        return {"keys": self._keys, "items": self._results}

    def _apply(self, item: Item) -> Applied:
        if given(item, Item).keys() != {"kind", item.kind}:
            raise invalid(item.kind, f"an item of the kind {item.kind} has that member alone")
        step: Step = getattr(item, item.kind)
        id, changed = self._project.tracker.outcome(lambda: self._take(step))
        result = Applied(kind=item.kind, issue_id=id, changed=changed, revision="0")
        if isinstance(step, LinkStep):
            result["depends_on_id"] = self._id(step.target)
        return result

    def _take(self, step: Step) -> str:
        project = self._project
        match step:
            case CreateStep():
                return self._create(step)
            case LinkStep():
                source = self._id(step.source)
                link(project, "dep_add", source, self._id(step.target), step.type, step.metadata)
                return source
            case UpdateStep():
                changes = given(step.patch, StepPatch)
                if labels := changes.pop("labels", None):
                    edits = given(labels, LabelPatch).items()
                    changes |= {_LABEL_ARGUMENTS[name]: to for name, to in edits}
                return editing.update(project, self._target(step), changes, step)["id"]
            case CloseStep():
                project.expect(id := self._target(step), revision=step.expected_version)
                working.close(project, id, step.reason, step.session, force=step.force)
                return id

    def _create(self, step: CreateStep) -> str:
        if step.key in self._keys:
            raise invalid("create.key", f"an earlier item has the key {step.key!r}")
        fields = creating.arguments(step, creating.NewIssue)
        id = self._project.tracker.create(force=self._body.force_id_prefix, **fields)["id"]
        if step.key:
            self._keys[step.key] = id
        return id

    def _target(self, step: UpdateStep | CloseStep) -> str:
        id = self._id(step.target)
        if step.expected_version and any(each["issue_id"] == id for each in self._results):
            raise invalid("expected_version", f"an earlier item wrote {id}, so its revision is new")
        return id

    def _id(self, ref: Ref) -> str:
        if bool(ref.id) == bool(ref.key):
            raise invalid("", "a reference has either an id or a key")
        if ref.key and ref.key not in self._keys:
            is_later = any(item.create and item.create.key == ref.key for item in self._body.items)
            raise invalid("", f"no earlier item has the key {ref.key!r}", declared_later=is_later)
        return ref.id or self._keys[ref.key]

    @contextmanager
    def _blaming(self, index: int) -> Iterator[None]:
        try:
            yield
        except Refusal as refusal:
            if refusal.code == NEEDS_CONFIRMATION:
                raise
            item, problem = self._body.items[index], problem_of(refusal)
            step = getattr(item, item.kind)
            ref = getattr(step, "source", None) or getattr(step, "target", step)
            key = getattr(ref, "key", "")
            names = {
                "item_key": key,
                "item_issue_id": getattr(ref, "id", "") or self._keys.get(key),
            }
            problem.facts |= {"item_index": index, "item_kind": item.kind}
            problem.facts |= {name: value for name, value in names.items() if value}
            raise problem from None
