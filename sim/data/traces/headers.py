"""Finding the separator and the header of a table whose column names are not known."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from statistics import median

from sim.data.traces.cells import MISSING, is_number
from sim.data.traces.tables import HEADER_LINES, Header, names_in, split

FILLERS = "\t;|, "  # The separators. Of two that fit equally, the first is taken.


def share_of_numbers(cells: Sequence[str]) -> float:
    """Among the cells that are not missing readings."""
    present = [cell for cell in cells if cell.casefold() not in MISSING]
    return sum(map(is_number, present)) / max(1, len(present))


def _width(cells: Sequence[str]) -> int:
    return sum(map(bool, cells))


def _counts_up(cells: Sequence[str]) -> bool:
    """Whether its numbers are 0, 1, 2 and so on, or 1, 2, 3, as those of a header that numbers the columns."""
    numbers = [cell for cell in cells if is_number(cell)]
    if len(numbers) < 2 or numbers[0] not in ("0", "1") or not all(map(str.isdigit, numbers)):
        return False
    return all(int(second) == int(first) + 1 for first, second in pairwise(numbers))


def _is_row(cells: Sequence[str], width: float) -> bool:
    """Whether a line holds readings, be they missing or mistyped, and is no title."""
    if all(cell.casefold() in MISSING for cell in cells):
        return "-" not in cells
    return len(cells) > width / 2 and share_of_numbers(cells) > 0 and _width(cells) >= min(width, 4) - 1


def guess_header(path: Path, lines: list[str]) -> Header:
    """The separator that leaves most numbers, the first row of readings, and the fullest line of names above it."""
    filled = [number for number, line in enumerate(lines[: 4 * HEADER_LINES]) if line.strip(FILLERS)]
    later = [lines[number] for number in filled[len(filled) // 2 :]]

    def share(separator: str) -> float:
        return share_of_numbers([cell for line in later for cell in split(line, separator)])

    present = [separator for separator in FILLERS if any(separator in line.strip() for line in later)]
    separator = max(present, key=share, default=",")
    if not share(separator):
        raise ValueError(f"{path} has no header with the parties' names, and no rows of numbers")
    rows = {number: split(lines[number], separator) for number in filled if not lines[number].startswith(("# ", "%"))}
    width = median(_width(split(line, separator)) for line in later)
    start = next((number for number, cells in rows.items() if _is_row(cells, width)), filled[-1])
    if _counts_up(rows.get(start, ())):
        named = any(cell and not is_number(cell) for cell in rows[start])
        return Header(names_in(lines[start], separator) if named else [], start + 1, separator)
    above = [names_in(lines[number], separator) for number in reversed(filled) if number < start]
    names = max(above, key=lambda names: len(set(names) - {""}), default=[])
    has_all = max(1, width - 1) <= _width(names) and len(names) >= width and (width < 2 or _width(names) > 1)
    return Header(names if has_all and (width > 1 or len(names) == 1) else [], start, separator)
