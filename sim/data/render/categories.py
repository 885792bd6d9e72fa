"""Thirteen everyday categories. Each function draws one identity's shape."""

from collections.abc import Callable
from itertools import product

from numpy.random import Generator

from sim.data.render.shapes import Part, block, lathe, tube


def _legs(x: float, y: float, height: float, radius: float) -> list[Part]:
    return [tube([(a, b, 0), (a, b, height)], radius, "trim") for a, b in product((-x, x), (-y, y))]


def _handle(x: float, low: float, high: float, reach: float, radius: float) -> Part:
    rise = high - low
    path = [(x, 0.0, low), (x + 0.8 * reach, 0, low + 0.15 * rise), (x + reach, 0, low + 0.55 * rise)]
    return tube([*path, (x + 0.7 * reach, 0, high), (x, 0, high)], radius, "trim")


def mug(rng: Generator) -> list[Part]:
    """A cup with a handle."""
    height = rng.uniform(1.6, 2.6)
    base = rng.uniform(0.7, 1.0)
    outside = lathe([(0, 0), (base - 0.05, 0), (base, 0.1), (rng.uniform(base, 1.05), height / 2), (1, height)], "body")
    inside = lathe([(1, height), (0.92, height), (0.9, height - 0.1), (base - 0.1, 0.3), (0, 0.2)], "trim")
    return [outside, inside, _handle(0.9, 0.25 * height, 0.8 * height, rng.uniform(0.6, 0.9), rng.uniform(0.1, 0.16))]


def bottle(rng: Generator) -> list[Part]:
    """A body with a shoulder, a neck and a cap."""
    shoulder = rng.uniform(2.4, 3.4)
    neck = rng.uniform(0.3, 0.45)
    top = shoulder + rng.uniform(1.2, 1.9)
    body = [(0, 0), (0.9, 0), (1, 0.2), (rng.uniform(0.9, 1.05), shoulder / 2), (1, shoulder), (neck, shoulder + 0.9)]
    cap = tube([(0, 0, top - 0.1), (0, 0, top + 0.4)], neck + 0.07, "trim")
    return [lathe([*body, (neck, top)], "body"), cap]


def vase(rng: Generator) -> list[Part]:
    """A belly under a flared mouth."""
    height = rng.uniform(2.4, 3.4)
    neck = rng.uniform(0.3, 0.6)
    foot = rng.uniform(0.4, 0.7)
    lip = neck + rng.uniform(0.15, 0.35)
    body = lathe([(0, 0), (foot, 0), (1, height * rng.uniform(0.25, 0.55)), (neck, 0.85 * height)], "body")
    mouth = lathe([(neck, 0.85 * height), (lip, height), (lip - 0.08, height), (neck - 0.1, 0.8 * height)], "trim")
    return [body, mouth]


def bowl(rng: Generator) -> list[Part]:
    """An open dish on a foot."""
    height = rng.uniform(0.65, 1.1)
    foot = rng.uniform(0.3, 0.55)
    belly = rng.uniform(0.75, 0.95)
    outside = lathe([(0, 0), (foot, 0), (foot, 0.08), (belly, height / 2), (1, height)], "body")
    inside = lathe([(1, height), (0.94, height), (belly - 0.08, height / 2), (foot - 0.1, 0.2), (0, 0.16)], "trim")
    return [outside, inside]


def teapot(rng: Generator) -> list[Part]:
    """A pot with a lid, a spout and a handle."""
    height = rng.uniform(1.2, 1.8)
    mouth = rng.uniform(0.4, 0.6)
    body = lathe(
        [(0, 0), (0.65, 0), (1, height * rng.uniform(0.3, 0.55)), (0.85, 0.8 * height), (mouth, height)], "body"
    )
    lid = lathe([(mouth + 0.04, height), (0.3, height + 0.14), (0.08, height + 0.2), (0.15, height + 0.34)], "trim")
    knob = block((0.16, 0.16, 0.1), "trim", 1).moved(z=height + 0.34)
    path = [(-0.8, 0, 0.35 * height), (-1.25, 0, 0.5 * height), (-1.4, 0, 0.8 * height), (-1.65, 0, height)]
    return [body, lid, knob, tube(path, 0.24, "body", 0.45), _handle(0.8, 0.25 * height, 0.82 * height, 0.75, 0.1)]


def chair(rng: Generator) -> list[Part]:
    """A cushion and a back rest on four legs."""
    seat = rng.uniform(1.2, 1.8)
    back = rng.uniform(0.7, 1.1)
    width = rng.uniform(0.9, 1.15)
    soft = rng.uniform(0.15, 0.45)
    cushion = block((1, width, rng.uniform(0.16, 0.28)), "body", soft).moved(z=seat)
    rest = block((0.2, width, back), "body", soft).moved(x=-0.85, z=seat + back)
    return [cushion, rest, *_legs(0.78, width - 0.22, seat, rng.uniform(0.11, 0.17))]


def table(rng: Generator) -> list[Part]:
    """A top and an apron on four legs."""
    height = rng.uniform(1.1, 1.6)
    length = rng.uniform(1.0, 1.6)
    thick = rng.uniform(0.1, 0.18)
    top = block((length, 1, thick), "body", rng.uniform(0.1, 0.35)).moved(z=height)
    apron = block((length - 0.15, 0.85, 0.18), "trim", 0.1).moved(z=height - 0.2)
    return [top, apron, *_legs(length - 0.25, 0.75, height, rng.uniform(0.1, 0.17))]


def lamp(rng: Generator) -> list[Part]:
    """A conical shade on a turned foot."""
    stem = rng.uniform(1.1, 1.7)
    shade = rng.uniform(1.0, 1.5)
    top = rng.uniform(0.45, 0.8)
    foot = [(0, 0), (0.55, 0), (0.5, 0.12), (0.15, 0.25), (rng.uniform(0.12, 0.45), stem / 2), (0.08, stem + 0.2)]
    return [lathe(foot, "trim"), lathe([(1, stem), ((1 + top) / 2, stem + shade / 2), (top, stem + shade)], "body")]


def sofa(rng: Generator) -> list[Part]:
    """A seat with a back and two arms."""
    length = rng.uniform(1.4, 2.2)
    back = rng.uniform(0.8, 1.1)
    arm = rng.uniform(0.5, 0.7)
    soft = rng.uniform(0.25, 0.5)
    seat = block((0.9, length, 0.35), "body", 0.3).moved(z=0.55)
    rest = block((0.3, length, back), "body", soft).moved(x=-0.75, z=back + 0.2)
    arms = [block((0.95, 0.27, arm), "trim", soft).moved(y=y, z=arm + 0.2) for y in (-length, length)]
    return [seat, rest, *arms, *_legs(0.7, length, 0.3, 0.1)]


def car(rng: Generator) -> list[Part]:
    """A body and a dark cabin on four wheels."""
    length = rng.uniform(1.8, 2.3)
    cabin = rng.uniform(0.9, 1.4)
    roof = rng.uniform(0.5, 0.75)
    wheel = rng.uniform(0.38, 0.52)
    shift = rng.uniform(-0.4, 0)
    parts = [
        block((length, 0.95, 0.42), "body", rng.uniform(0.3, 0.55)).moved(z=wheel + 0.3),
        block((cabin, 0.8, roof), "dark", 0.45).moved(x=shift, z=wheel + 0.65),
        block((0.85 * cabin, 0.74, 0.12), "trim", 0.45).moved(x=shift, z=wheel + 0.58 + roof),
    ]
    for x in (-0.6 * length, 0.6 * length):
        parts += [tube([(x, 0.7 * s, wheel), (x, s, wheel)], wheel, "dark") for s in (-1, 1)]
        parts.append(tube([(x, -1.03, wheel), (x, 1.03, wheel)], wheel / 2, "trim"))
    return parts


def hat(rng: Generator) -> list[Part]:
    """A crown with a band and a brim."""
    height = rng.uniform(1.0, 2.0)
    brim = rng.uniform(1.5, 1.9)
    curl = rng.uniform(0.02, 0.25)
    top = rng.uniform(0.7, 1.05)
    felt = [(brim, curl), (brim - 0.3, 0.03), (1.05, 0.03), (1, 0.2), (top, height - 0.2), (0.8 * top, height)]
    return [lathe([*felt, (0, height)], "body"), lathe([(1.07, 0.04), (1.04, 0.2), (1.02, 0.45)], "trim")]


def suitcase(rng: Generator) -> list[Part]:
    """An upright case with straps, wheels and a handle."""
    height = rng.uniform(0.8, 1.4)
    depth = rng.uniform(0.4, 0.6)
    pull = rng.uniform(0.3, 0.7)
    top = 2 * height + 0.15
    path = [(0.0, -0.4, top - 0.1), (0, -0.4, top + pull), (0, 0.4, top + pull), (0, 0.4, top - 0.1)]
    case = block((depth, 1, height), "body", rng.uniform(0.15, 0.35)).moved(z=height + 0.15)
    straps = [block((depth + 0.03, 0.1, height + 0.03), "trim").moved(y=y, z=height + 0.15) for y in (-0.55, 0.55)]
    wheels = [block((0.15, 0.08, 0.15), "dark", 1).moved(y=y, z=0.15) for y in (-0.8, 0.8)]
    return [case, tube(path, 0.08, "trim"), *straps, *wheels]


def umbrella(rng: Generator) -> list[Part]:
    """An open canopy on a hooked stick."""
    rim = rng.uniform(0.8, 1.2)
    dome = rng.uniform(0.5, 0.85)
    canopy = lathe([(1, rim), (0.85, rim + 0.5 * dome), (0.5, rim + 0.87 * dome), (0, rim + dome)], "body")
    hook = [(0.0, 0.0, 0.4), (0, 0, 0.15), (0.14, 0, 0.05), (0.28, 0, 0.15), (0.28, 0, 0.25)]
    return [canopy, tube([(0, 0, 0.3), (0, 0, rim + dome + 0.15)], 0.04, "trim"), tube(hook, 0.055, "trim")]


CATEGORIES: tuple[Callable[[Generator], list[Part]], ...] = (
    mug, bottle, vase, bowl, teapot, chair, table, lamp, sofa, car, hat, suitcase, umbrella,
)  # fmt: skip
