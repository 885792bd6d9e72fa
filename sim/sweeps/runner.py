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
_Place = tuple[int, ...]  # Where a task stands in its sweep.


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
        named = (((index,), task) for index, task in enumerate(tasks))
        with _progress(description, total or length_hint(tasks) or None) as bar:
            for _, result in self._results(job, named, lambda place: True):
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

        `settled` is asked after each result of its point has been yielded. Steps that workers ran beyond it are
        dropped, so every point stops at the same step on any number of workers.
        """
        done: set[int] = set()

        def named() -> Iterator[tuple[_Place, tuple[Point, int]]]:
            for index, point in enumerate(points):
                for step in range(steps):
                    if index in done:
                        break
                    yield (index, step), (point, step)

        with _progress(description, len(points) * steps) as bar:
            for (index, step), result in self._results(job, named(), lambda place: place[0] not in done):
                yield points[index], result
                if settled(points[index]):
                    done.add(index)
                bar.update(steps - step if index in done else 1)

    def _results(
        self, job: Callable[[Task], Result], named: Iterator[tuple[_Place, Task]], wanted: Callable[[_Place], bool]
    ) -> Iterator[tuple[_Place, Result]]:
        sweep = self.journal.begin_sweep() if self.journal else 0
        ahead: deque[tuple[_Place, Callable[[], Result]]] = deque()
        while True:
            for place, task in islice(named, max(0, self.workers.room() - len(ahead))):
                ahead.append((place, self._start(job, task, "-".join(map(str, (sweep, *place))))))
            if not ahead:
                return
            place, finish = ahead.popleft()
            if wanted(place):
                yield place, finish()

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
