"""A bead's labels, metadata keys, edges and comments, when facts come at any place."""

from bisect import bisect
from collections.abc import Iterable
from operator import attrgetter

from msgspec.structs import replace

from beadlog.eventstore.projection import Fact
from beadlog.projections.tracker import events
from beadlog.projections.tracker.fold import apply
from beadlog.projections.tracker.fold.chains import FIRST, Place, Placed
from beadlog.projections.tracker.fold.draft import Draft
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.tracker.vocabulary import PARENT_CHILD
from beadlog.projections.values import jsontext

_place = attrgetter("place")


class _Register(dict[str, Place]):
    """Where each of some names was last written."""

    def __missing__(self, name: str) -> Place:
        return FIRST

    def take(self, names: Iterable[str], place: Place) -> tuple[str, ...]:
        """Note a write, and give the names that no later one overwrites."""
        taken = tuple(name for name in names if self[name] <= place)
        self.update(dict.fromkeys(taken, place))
        return taken


class Members:
    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._labels, self._dimensions, self._keys = _Register(), _Register(), _Register()
        self._whole_metadata = self._any_key = FIRST
        self._edges: dict[tuple[bytes, str], Placed] = {}
        """The last fact that named each."""
        self._moves: list[Placed] = []
        self._moves_to: dict[bytes, Place] = {}

    def add(self, placed: Placed) -> None:
        place, fact = placed
        match body := fact.body:
            case events.Labelled():
                self._add_labels(place, fact)
            case events.MetadataChanged() if self._whole_metadata < place:
                self._any_key = max(self._any_key, place)
                keys = self._keys.take(body.set, place), self._keys.take(body.unset, place)
                self._apply(replace(fact, body=events.MetadataChanged(*keys)))
            case events.Updated() if "metadata" in body.names and self._whole_metadata < place:
                self._replace_metadata(place, apply.updated_value(fact, "metadata"))
            case events.Linked():
                self._name_edge((body.edge.target, body.edge.type), placed)
            case events.Unlinked():
                self._name_edge((body.target, body.type), placed)
            case events.Reparented():
                self._add_move(placed)
            case events.Commented() | events.CommentEdited() | events.CommentDeleted():
                self._apply(fact)

    def _apply(self, fact: Fact) -> None:
        apply.apply(self._draft.bead, fact, None, self._draft)

    def _add_labels(self, place: Place, fact: Fact) -> None:
        def take(labels: Iterable[str]) -> tuple[str, ...]:
            left = (x for x in labels if ":" not in x or self._dimensions[x.split(":")[0]] <= place)
            return self._labels.take(left, place)

        body: events.Labelled = fact.body
        self._dimensions.take(filter(None, [body.dimension]), place)
        removed = apply.labels_removed(self._draft.labels, body)
        self._apply(replace(fact, body=events.Labelled(take(body.added), take(removed))))

    def _replace_metadata(self, place: Place, text: str) -> None:
        draft, self._whole_metadata = self._draft, place
        if self._any_key < place:
            draft.finish_metadata()
            draft.bead.metadata = text
        else:
            given = {k: v for k, v in jsontext.members(text).items() if self._keys[k] < place}
            later = {k: v for k, v in draft.metadata.items() if self._keys[k] > place}
            draft.metadata = given | later

    def _add_move(self, move: Placed) -> None:
        """A move also leaves the parent that the move before it chose."""
        body: events.Reparented = move.fact.body
        at = bisect(self._moves, move.place, key=_place)
        self._moves.insert(at, move)
        for target in body.left:
            self._name_edge((target, PARENT_CHILD), move)
        if edge := body.edge:
            self._moves_to[edge.target] = max(move.place, self._moves_to.get(edge.target, FIRST))
            self._name_edge((edge.target, PARENT_CHILD), move)
        if at and (former := self._moves[at - 1].fact.body.edge):
            self._settle_edge((former.target, PARENT_CHILD))

    def _name_edge(self, key: tuple[bytes, str], placed: Placed) -> None:
        self._edges[key] = max(placed, self._edges.get(key, placed), key=_place)
        self._settle_edge(key)

    def _settle_edge(self, key: tuple[bytes, str]) -> None:
        """The last fact that named it decides, with the last move there and the move after that."""
        deciding = dict([self._edges[key]])
        if key[1] == PARENT_CHILD and key[0] in self._moves_to:
            at = bisect(self._moves, self._moves_to[key[0]], key=_place)
            deciding.update(self._moves[at - 1 : at + 1])
        trial = Draft(Bead(uid=b""))
        for place in sorted(deciding):
            apply.apply(trial.bead, deciding[place], None, trial)
        if key in trial.edges:
            self._draft.edges[key] = trial.edges[key]
        else:
            self._draft.edges.pop(key, None)
