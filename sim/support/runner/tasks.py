"""The one way that sweeps run: in process or on a cluster, with results in task order, saved as they come.

A job is a picklable callable. Each worker receives it once and keeps it, so it may build and cache what it needs on
its first call. Its result must depend on the task alone, and be plain data (see `journal.pack`).
"""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from operator import length_hint
from typing import Any, Protocol, TypeVar

from tqdm import tqdm

from sim.support.runner.journal import Journal, pack, unpack

Task = TypeVar("Task")
Point = TypeVar("Point")
Step = TypeVar("Step")
Result = TypeVar("Result")


class Workers(Protocol):
    """Where tasks run."""

    def room(self) -> int:
        """How many tasks may be under way at once."""

    def start(self, job: Callable[[Any], Any], task: Any) -> Callable[[], bytes]:
        """Begin a task. Calling what is returned waits for its packed result; dropping it gives the task up."""


class InProcess:
    """Runs each task when its result is asked for."""

    def room(self) -> int:
        """One task at a time."""
        return 1

    def start(self, job: Callable[[Any], Any], task: Any) -> Callable[[], bytes]:
        """A call that runs the task, and gives its packed result."""
        return lambda: pack(job(task))


@dataclass(frozen=True)
class Runner:
    """By default it runs in process and saves nothing. Memory does not grow with the number of tasks."""

    workers: Workers = field(default_factory=InProcess)
    journal: Journal | None = None

    def map(
        self, job: Callable[[Task], Result], tasks: Iterable[Task], description: str, total: int | None = None
    ) -> Iterator[Result]:
        """`job(task)` for each task, in order. `tasks` is read only as far as needed; give `total` for a generator."""
        lazy = (((), task) for task in tasks)
        for _, result in self._results(job, lazy, lambda point: True, description, total or length_hint(tasks)):
            yield result

    def refine(
        self,
        job: Callable[[tuple[Point, Step]], Result],
        tasks: Iterable[tuple[Point, Step]],
        settled: Callable[[Point, Step], bool],
        description: str,
        total: int,
    ) -> Iterator[tuple[tuple[Point, Step], Result]]:
        """Each task with its result, in order, less the further steps of any point that has `settled`.

        `settled` is asked after each result has been yielded. Steps that workers ran beyond it are dropped, so every
        point stops at the same step on any number of workers.
        """
        done: set[Point] = set()
        lazy = ((task[0], task) for task in tasks)
        for task, result in self._results(job, lazy, lambda point: point not in done, description, total):
            yield task, result
            if settled(*task):
                done.add(task[0])

    def _results(
        self,
        job: Callable[[Task], Result],
        tasks: Iterable[tuple[Point, Task]],
        wanted: Callable[[Point], bool],
        description: str,
        total: int,
    ) -> Iterator[tuple[Task, Result]]:
        sweep = self.journal.begin_sweep() if self.journal else 0
        waiting = ((index, point, task) for index, (point, task) in enumerate(tasks) if wanted(point))
        ahead: deque[tuple[int, Point, Task, Callable[[], Result]]] = deque()
        with tqdm(desc=description, total=total or None, delay=2, mininterval=1) as bar:
            while True:
                for index, point, task in islice(waiting, max(0, self.workers.room() - len(ahead))):
                    ahead.append((index, point, task, self._start(job, task, f"{sweep}-{index}")))
                if not ahead:
                    return
                index, point, task, finish = ahead.popleft()
                if wanted(point):
                    yield task, finish()
                bar.update(index + 1 - bar.n)

    def _start(self, job: Callable[[Task], Result], task: Task, name: str) -> Callable[[], Result]:
        if self.journal and (saved := self.journal.find(name)):
            return saved
        wait = self.workers.start(job, task)

        def finish() -> Result:
            start = time.perf_counter()
            result = unpack(wait())
            if self.journal:
                self.journal.write(name, result, time.perf_counter() - start)
            return result

        return finish


IN_PROCESS = Runner()
