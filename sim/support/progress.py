"""Progress bars with time left, on standard error."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")


def track(items: Sequence[T], description: str, done: int = 0) -> Iterator[T]:
    """Iterate over `items` from position `done`. Work that ends within two seconds shows nothing."""
    yield from tqdm(items[done:], description, total=len(items), initial=done, delay=2, mininterval=1)
