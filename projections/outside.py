"""Keeps slow questions, to GitHub or to another repository, away from the writers' lock.

A write that meets such a question goes on with a guess and is then taken back. The question is
asked with the lock free, and the write is decided again with the answer.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from beadlog.eventstore.errors import Refusal

T = TypeVar("T")

_MOST_ROUNDS = 8


class Questions:
    """Those of one write."""

    def __init__(self) -> None:
        self.answers: dict[Hashable, Any] = {}
        self.unanswered: dict[Hashable, Callable[[], Any]] = {}
        self._rounds = 0

    def ask_all(self) -> None:
        # Each decision draws new ids, so a question about a new issue is never the same twice.
        self._rounds += 1
        if self._rounds > _MOST_ROUNDS:
            raise Refusal(
                "a guard cannot be checked for an issue that this same transaction creates",
                hint="nothing was changed; create the issue first, then close it",
            )
        self.answers |= {question: ask() for question, ask in self.unanswered.items()}
        self.unanswered.clear()


class Outside(threading.local):
    def __init__(self, warn: Callable[[str], None] = lambda message: None) -> None:
        self.warn = warn
        self.questions: Questions | None = None
        """Set while this thread decides a write."""

    def ask(self, question: Hashable, ask: Callable[[], T], *, guess: T) -> T:
        if self.questions is None:
            return ask()
        if question not in self.questions.answers:
            self.questions.unanswered[question] = ask
        answer: T = self.questions.answers.get(question, guess)
        return answer
