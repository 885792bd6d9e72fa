"""The one way that sweeps run: in process or on a cluster, with results in task order, saved as they come.

A job is a picklable callable. Each worker receives it once and keeps it, so it may build and cache what it needs on
its first call. Its result must depend on the task alone, and be plain data (see `runner_journal.pack`).
"""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from operator import length_hint
from typing import Any, Protocol, TypeVar

from tqdm import tqdm

from sim.sweeps.runner_journal import Journal, pack, unpack

Task = TypeVar("Task")
Point = TypeVar("Point")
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
        return 1

    def start(self, job: Callable[[Any], Any], task: Any) -> Callable[[], bytes]:
        return lambda: pack(job(task))


def _progress(description: str, total: int | None) -> tqdm:
    return tqdm(desc=description, total=total, delay=2, mininterval=1)


@dataclass(frozen=True)
class Runner:
    """By default it runs in process and saves nothing. Memory does not grow with the number of tasks."""

    workers: Workers = field(default_factory=InProcess)
    journal: Journal | None = None

    def map(
        self, job: Callable[[Task], Result], tasks: Iterable[Task], description: str, total: int | None = None
    ) -> Iterator[Result]:
        """`job(task)` for each task, in order. `tasks` is read only as far as needed; give `total` for a generator."""
        named = ((str(index), task) for index, task in enumerate(tasks))
        with _progress(description, total or length_hint(tasks) or None) as bar:
            for _, result in self._results(job, named, lambda task: True):
                yield result
                bar.update()

    def refine(
        self,
        job: Callable[[tuple[Point, int]], Result],
        points: Sequence[Point],
        steps: int,
        settled: Callable[[Point], bool],
        description: str,
    ) -> Iterator[tuple[Point, Result]]:
        """Each point with `job((point, step))`, for one step after another until `settled(point)` or `steps` are done.

        `settled` judges the results yielded so far, and once true stays true. Steps that workers ran beyond it are
        dropped, so every point stops at the same step on any number of workers.
        """

        def named() -> Iterator[tuple[str, tuple[Point, int]]]:
            for index, point in enumerate(points):
                for step in range(steps):
                    if step and settled(point):
                        break
                    yield f"{index}-{step}", (point, step)

        with _progress(description, len(points) * steps) as bar:
            for (point, step), result in self._results(job, named(), lambda task: not (task[1] and settled(task[0]))):
                yield point, result
                bar.update(steps - step if settled(point) else 1)

    def _results(
        self, job: Callable[[Task], Result], named: Iterator[tuple[str, Task]], wanted: Callable[[Task], bool]
    ) -> Iterator[tuple[Task, Result]]:
        sweep = self.journal.begin_sweep() if self.journal else None
        ahead: deque[tuple[Task, Callable[[], Result]]] = deque()
        while True:
            for name, task in islice(named, max(0, self.workers.room() - len(ahead))):
                ahead.append((task, self._start(job, task, f"{sweep}-{name}")))
            if not ahead:
                return
            task, finish = ahead.popleft()
            if wanted(task):
                yield task, finish()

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
