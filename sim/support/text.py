"""Showing a user's names and captions as the text that they are."""

import sys
import unicodedata
from collections.abc import Callable


def _is_harmless(letter: str) -> bool:
    """All but control codes, the bytes of a name that is not Unicode, and marks that reorder a line."""
    overrides = ("LRO", "RLO", "LRE", "RLE", "LRI", "RLI", "FSI", "PDF", "PDI")
    return unicodedata.category(letter) not in ("Cc", "Cs") and unicodedata.bidirectional(letter) not in overrides


def escaped(text: str, keeps: Callable[[str], bool] = _is_harmless) -> str:
    r"""`text`, with an escape sequence for each letter that it does not keep.

    >>> print(escaped("mug\x1b[2J"))
    mug\x1b[2J
    """
    return "".join(letter if keeps(letter) else ascii(letter)[1:-1] for letter in text)


def say(line: str) -> None:
    """Print one line of a command's answer."""
    print(escaped(line))


def remark(line: str) -> None:
    """Print one line on standard error, beside the progress bars."""
    print(escaped(line), file=sys.stderr)
