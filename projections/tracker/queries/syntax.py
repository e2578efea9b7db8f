"""Parses the language of `bd query`: terms joined by NOT, AND and OR, the tightest first."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from beadlog.eventstore.errors import Refusal

MAX_NESTING = 100
QUERY_HINT = "write terms such as status=open AND (priority<2 OR label=urgent)"

_TOKEN = re.compile(
    r"""(?P<mark>!=|<=|>=|==|[=<>()])|(?P<quoted>"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+')"""
    r"""|(?P<word>[^\s=<>!()"']+)|(?P<stray>\S)""",
    re.DOTALL,
)
_OPERATORS = ("=", "==", "!=", "<", "<=", ">", ">=")


class Term(NamedTuple):
    field: str
    operator: str
    value: str
    is_quoted: bool

    def __str__(self) -> str:
        escaped = self.value.replace("\\", "\\\\").replace('"', '\\"')
        return self.field + self.operator + (f'"{escaped}"' if self.is_quoted else self.value)


class Junction(NamedTuple):
    word: str
    """NOT, which has one operand, AND or OR."""
    operands: tuple[Term | Junction, ...]

    def __str__(self) -> str:
        joined = f" {self.word} ".join(map(str, self.operands))
        return f"NOT {joined}" if self.word == "NOT" else f"({joined})"


Node = Term | Junction


class _Token(NamedTuple):
    kind: str
    text: str
    column: int


def parse_query(text: str) -> Node:
    parser = _Parser(text)
    node = parser.any_of(0)
    if parser.next.kind != "end":
        raise parser.refusal("AND, OR or the end")
    return node


def terms_of(node: Node) -> Iterator[Term]:
    if isinstance(node, Term):
        yield node
    else:
        for operand in node.operands:
            yield from terms_of(operand)


class _Parser:
    def __init__(self, text: str) -> None:
        found = [_Token(m.lastgroup or "", m[0], m.start() + 1) for m in _TOKEN.finditer(text)]
        self._tokens = [_Token("end", "", len(text) + 1), *reversed(found)]

    @property
    def next(self) -> _Token:
        return self._tokens[-1]

    def refusal(self, expected: str) -> Refusal:
        found = repr(self.next.text[:40]) if self.next.text else "the end"
        found = "an unclosed quote" if self.next.text in ("'", '"') else found
        return Refusal(
            f"invalid query: expected {expected} at column {self.next.column}, found {found}",
            hint=QUERY_HINT,
        )

    def any_of(self, depth: int) -> Node:
        return self._joined("OR", lambda: self._joined("AND", lambda: self._operand(depth)))

    def _joined(self, word: str, operand: Callable[[], Node]) -> Node:
        operands = [operand()]
        while self._takes(word):
            operands.append(operand())
        return Junction(word, tuple(operands)) if len(operands) > 1 else operands[0]

    def _operand(self, depth: int) -> Node:
        if depth > MAX_NESTING:
            raise Refusal(f"invalid query: nested over {MAX_NESTING} deep", hint="flatten it")
        if self._takes("NOT"):
            return Junction("NOT", (self._operand(depth + 1),))
        if self._takes("("):
            node = self.any_of(depth + 1)
            if not self._takes(")"):
                raise self.refusal("`)`")
            return node
        field = self._expect(self.next.kind == "word", "a field")
        operator = self._expect(self.next.text in _OPERATORS, "one of = != < <= > >=")
        is_quoted = self.next.kind == "quoted"
        value = self._expect(is_quoted or self.next.kind == "word", "a value")
        if is_quoted:
            value = re.sub(r"""\\([\\"'])""", r"\1", value[1:-1])
        return Term(field, "=" if operator == "==" else operator, value, is_quoted)

    def _takes(self, word: str) -> bool:
        return self.next.text.upper() == word and bool(self._tokens.pop())

    def _expect(self, is_there: bool, expected: str) -> str:
        if not is_there:
            raise self.refusal(expected)
        return self._tokens.pop().text
