"""The loop that the sweeps of whole scenes share: every batch, at every point, for every frame."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple, TypeVar

from sim.data.scenes import Scenes
from sim.protocol.conditions import Conditions
from sim.support.runner.tasks import Runner

Result = TypeVar("Result")


class Point(NamedTuple):
    """One point of a curve. Its fields are the columns of its rows."""

    scheme: str
    channel: str
    snr_db: float


class Step(NamedTuple):
    """One sending of one batch of scenes."""

    batch: int
    frame: int


def frame_conditions(conditions: Conditions, point: Point, step: Step) -> Conditions:
    """The radio of one step. All schemes and SNRs meet the same fading and unit noise."""
    return replace(conditions, channel=point.channel, snr_db=point.snr_db).frame(*step)


def scene_results(
    job: Callable[[tuple[Point, Step]], Result],
    points: Sequence[Point],
    batches: Sequence[Scenes],
    frames: int,
    runner: Runner,
    is_narrow: Callable[[Point], bool],
    description: str,
) -> Iterator[tuple[Point, Scenes, Result]]:
    """`job`'s result for each step. A point stops at the end of a fair group of scenes, once it `is_narrow`."""
    steps = [Step(batch, frame) for frame in range(frames) for batch in range(len(batches))]
    tasks = ((point, step) for step, point in product(steps, points))

    def settled(point: Point, step: Step) -> bool:
        return batches[step.batch].ends_group and is_narrow(point)

    for (point, step), result in runner.refine(job, tasks, settled, description, len(steps) * len(points)):
        yield point, batches[step.batch], result
