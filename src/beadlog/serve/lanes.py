"""The threads that use the store, so that the network never waits for a disk or a lock.

Each lane has a client of its own, and so the others go on while one waits. Writes that are waiting
together are stored together: each is its own transaction, and they share one fsync.
"""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from queue import SimpleQueue
from threading import Thread
from typing import Any, TypeVar

from beadlog.client import Client
from beadlog.eventstore.errors import Refusal
from beadlog.projections.project.config import Config
from beadlog.projections.streams import LOCAL
from beadlog.projections.tracker.session import Session, Sessions
from beadlog.projections.tracker.vocabulary import NEEDS_CONFIRMATION
from beadlog.serve.log import warn
from beadlog.serve.problems import Problem
from beadlog.serve.project import NAMELESS, Project

T = TypeVar("T")

AT_ONCE = 16
WAIT_S = 10.0
_CONFIG_CHECK_S = 1.0


@dataclass
class _Job:
    work: Callable[[Project], Any]
    actor: str
    is_shared: bool
    outcome: Future[Any] = field(default_factory=Future)


class GoesAlone(Refusal):
    """Shared work was not stored, and must be run by itself."""

    def __init__(self, *, needs_remote: bool = False) -> None:
        super().__init__("this write cannot share a transaction", hint="")
        self.needs_remote = needs_remote


class Lane:
    def __init__(self, origin: Client) -> None:
        self._origin = origin
        self._open()
        self._waiting: SimpleQueue[_Job | None] = SimpleQueue()
        self._thread = Thread(target=self._work, daemon=True)
        self._thread.start()

    async def run(
        self, work: Callable[[Project], T], actor: str = NAMELESS, *, is_shared: bool = False
    ) -> T:
        """Shared work is one transaction of the tracker, and may be decided more than once.

        If it has to wait for anything but the disk, this raises `GoesAlone`.
        """
        job = _Job(work, actor, is_shared)
        outcome: asyncio.Future[T] = asyncio.wrap_future(job.outcome)
        self._waiting.put(job)
        await asyncio.wait([outcome], timeout=WAIT_S)
        if job.outcome.cancel():
            raise Problem("busy", retry_s=1)
        return await outcome

    def close(self) -> None:
        self._waiting.put(None)
        self._thread.join(WAIT_S)

    def _work(self) -> None:
        while True:
            taken = [self._waiting.get()]
            while len(taken) < AT_ONCE and not self._waiting.empty():
                taken.append(self._waiting.get())
            jobs = list(filter(None, taken))
            if shared := [j for j in jobs if j.is_shared and _start(j)]:
                self._run_together(shared)
            for job in jobs:
                if not job.is_shared and _start(job):
                    self._run_alone(job)
            if None in taken:
                return self._project.close()

    def _run_alone(self, job: _Job) -> None:
        try:
            project = self._current()
            with project.acting_as(job.actor):
                job.outcome.set_result(job.work(project))
        except Exception as error:
            job.outcome.set_exception(error)

    def _run_together(self, jobs: list[_Job]) -> None:
        is_deciding = False

        def decide(session: Session) -> list[object]:
            nonlocal is_deciding
            is_deciding = True
            outcomes = [_decide(project, session, job) for job in jobs]
            is_deciding = False
            return outcomes

        try:
            project = self._current()
            # With no way to the remote, so that one job's need of it is not every job's.
            outcomes = Sessions(project.tracker.access, project.locality, project.outside).write(
                decide
            )
        except Exception as error:
            for job in jobs:
                # While deciding, nothing was stored, and the fault may be a single job's.
                job.outcome.set_exception(GoesAlone() if is_deciding else error)
            return
        for job, outcome in zip(jobs, outcomes, strict=True):
            if isinstance(outcome, Refusal):
                job.outcome.set_exception(outcome)
            else:
                job.outcome.set_result(outcome)

    def _open(self) -> None:
        self._project = Project.beside(self._origin)
        # Kept apart, since a write of any setting makes the project read its files again.
        self._opened_with = self._project.config.values
        self._checked_at = time.monotonic()

    def _current(self) -> Project:
        """Opened anew once a config file has changed, as by `bd server use`."""
        if time.monotonic() - self._checked_at >= _CONFIG_CHECK_S:
            former = self._project
            config = Config(former.beads_dir, former.environ, former.location.files_dir)
            try:
                if config.values != self._opened_with:
                    self._open()
                    former.close()
            except Refusal as refusal:  # It is the operator's to mend, and not the caller's.
                warn(refusal.message)
                raise Problem("db_unavailable", retry_s=5) from None
            self._checked_at = time.monotonic()
        return self._project


def _start(job: _Job) -> bool:
    return job.outcome.set_running_or_notify_cancel()


def _decide(project: Project, session: Session, job: _Job) -> object:
    """The job's result, or its refusal, which takes back that job's events alone."""
    transaction = session.transaction
    transaction.actor, transaction.now = job.actor, project.tracker.access.now()

    questions = project.outside.questions
    assert questions

    def work() -> object:
        result = job.work(project)
        # Once a database has the others' events, failing to store a wisp's would only be a warning.
        is_wisp_at_risk = LOCAL in transaction.finish() and project.tracker.access.is_confirming
        if is_wisp_at_risk or questions.unanswered:
            raise GoesAlone
        return result

    try:
        with project.acting_as(job.actor):
            return project.tracker.batch(work)
    except Refusal as refusal:
        if refusal.code == NEEDS_CONFIRMATION:
            return GoesAlone(needs_remote=True)
        return GoesAlone() if questions.unanswered else refusal  # It may rest on a wrong guess.
    finally:
        questions.unanswered.clear()
