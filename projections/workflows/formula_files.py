"""Formula files on disk: `workflows.formulas`. It needs no workspace."""

import os
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import Any, Self, TypedDict

from beadlog.eventstore.disk import Disk
from beadlog.eventstore.errors import Refusal, StorageFailure
from beadlog.projections.project import discovery
from beadlog.projections.project.textfiles import read_text
from beadlog.projections.values.dropped import Dropped
from beadlog.projections.workflows.formulas import compiler, parsing, variables
from beadlog.projections.workflows.formulas.model import Formula, walk

TOML, JSON = ".formula.toml", ".formula.json"
_SUMMARY_CHARACTERS = 60


class FormulaNotFound(Refusal):
    def __init__(self, name: str, folders: list[str]) -> None:
        super().__init__(
            f'formula "{name}" not found in search paths',
            hint=f"`bd formula list` shows those in {', '.join(folders)}",
        )


class FormulaEntry(TypedDict):
    name: str
    type: str
    description: str
    source: str
    steps: int
    vars: int


class Library:
    def __init__(
        self, folders: Iterable[str], warn: Callable[[str], None] = lambda message: None
    ) -> None:
        """The first of the `folders` that has a name wins."""
        self.folders = list(dict.fromkeys(map(os.path.abspath, folders)))
        self.warn: Callable[[str], None] = cache(warn)  # Each warning is given once.

    @classmethod
    def around(
        cls,
        start: str,
        beads_dir: str | None,
        environ: Mapping[str, str],
        warn: Callable[[str], None],
    ) -> Self:
        """The usual search path of a command that is run in `start`."""
        checkout = discovery.find_checkout(os.path.realpath(start))
        home = environ.get("HOME") or environ.get("USERPROFILE")
        roots = (checkout.root if checkout else start, home, environ.get("GT_ROOT"))
        places = [beads_dir, *(os.path.join(root, discovery.FOLDER) for root in roots if root)]
        return cls((os.path.join(place, "formulas") for place in places if place), warn)

    def path_of(self, name: str) -> str:
        """The file of a formula that is given by its name or its path."""
        try:
            return self._find(name)
        except FormulaNotFound:
            if os.path.isfile(name) and name.lower().endswith((".toml", ".json", ".gz")):
                return os.path.abspath(name)
            raise

    def load(self, name: str) -> Formula:
        """A formula as it is written."""
        return self._read(self.path_of(name))

    def cook(self, name: str, values: Mapping[str, str] | None = None) -> Formula:
        """Its steps, with placeholders intact. Conditions are decided only given `values`."""
        formula = self.load(name)
        # A file that is given by its path may build on those beside it.
        nearby = Library([*self.folders, os.path.dirname(formula.source)])
        return compiler.cook(formula, lambda n: self._read(nearby._find(n)), values, self.warn)

    def resolve(self, name: str, values: Mapping[str, str]) -> Formula:
        """A runtime cook, which fills in every placeholder or refuses."""
        return variables.resolve_all(self.cook(name, values), values)

    def entries(self, type: str = "") -> list[FormulaEntry]:
        """The formulas by name. A file that is shadowed or cannot be parsed is left out."""
        found = []
        for path in self.files():
            try:
                formula = parsing.parse(read_text(path), path)
            except Refusal as refusal:
                self.warn(f"skipped: {refusal.message}")
                continue
            if type.lower() in ("", formula.type):
                found.append(_entry(formula))
        return sorted(found, key=lambda entry: entry["name"])

    def files(self, suffixes: tuple[str, ...] = (TOML, JSON)) -> list[str]:
        """The first file of each name."""
        paths: dict[str, str] = {}
        for folder in self.folders:
            names = sorted(os.listdir(folder)) if os.path.isdir(folder) else []
            for suffix in suffixes:
                for name in (name for name in names if name.endswith(suffix)):
                    paths.setdefault(name.removesuffix(suffix), os.path.join(folder, name))
        return list(paths.values())

    def as_toml(self, name: str) -> str:
        """A JSON formula as TOML, with its unknown keys too."""
        import tomli_w

        path = self._json_file(name)
        text = read_text(path)
        parsing.parse(text, path)
        data = parsing.parse_data(text, path, dropped := Dropped(path))
        dropped.tell(self.warn)
        return tomli_w.dumps(_without_nulls(data), multiline_strings=True)

    def convert(self, name: str, *, delete: bool = False) -> str:
        """Write a JSON formula as TOML beside it, and give the new path."""
        source = self._json_file(name)
        target = source[: -len(".json")] + ".toml"
        self.save(target, self.as_toml(source))
        if delete:
            os.remove(source)
        return target

    def save(self, path: str, text: str) -> None:
        """Write a formula file. A different one that was there is kept as `.bak`."""
        disk, data = Disk(), text.encode(errors="replace")
        try:
            disk.make_folder(os.path.dirname(path))
            if os.path.exists(path):
                with open(path, "rb") as file:
                    former = file.read()
                if former != data:
                    disk.replace(path + ".bak", former)
                    self.warn(f"{path} was there already; it is now {os.path.basename(path)}.bak")
            disk.replace(path, data)
        except OSError as error:
            raise StorageFailure("write the formula", error) from None

    def writable_folder(self) -> str:
        for folder in self.folders:
            existing = folder
            while not os.path.exists(existing):
                existing = os.path.dirname(existing)
            if os.path.isdir(existing) and os.access(existing, os.W_OK):
                return folder
        raise Refusal("no formula folder is writable", hint="name one with --output")

    def _find(self, name: str, suffixes: tuple[str, ...] = (TOML, JSON)) -> str:
        for folder in self.folders if name == os.path.basename(name) else ():
            for suffix in suffixes:
                if os.path.isfile(path := os.path.join(folder, name + suffix)):
                    return path
        raise FormulaNotFound(name, self.folders)

    def _json_file(self, name: str) -> str:
        try:
            path = self._find(name, (JSON,))
        except FormulaNotFound:
            path = self.path_of(name)
        if not path.lower().endswith(".json"):
            raise Refusal(f"{path} is not a JSON formula", hint="only JSON is converted, to TOML")
        return path

    def _read(self, path: str) -> Formula:
        return parsing.parse(read_text(path), path, self.warn)


def _entry(formula: Formula) -> FormulaEntry:
    summary = formula.description.strip().partition("\n")[0]
    if len(summary) > _SUMMARY_CHARACTERS:
        summary = summary[: _SUMMARY_CHARACTERS - 3] + "..."
    return {
        "name": formula.name or os.path.basename(formula.source)[: -len(TOML)],
        "type": formula.type,
        "description": summary,
        "source": formula.source,
        "steps": sum(1 for _ in walk(formula.steps)),
        "vars": len(formula.vars),
    }


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [_without_nulls(item) for item in value if item is not None]
    return value
