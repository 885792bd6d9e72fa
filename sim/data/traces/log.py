"""What one file holds, whatever its kind: arrays by name."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from sim.data.traces.cells import column_key

UNNAMED = "matrix"  # The name of the one array in a file that names none.


def leaf(name: str) -> str:
    """The last part of a name such as `log.device`, as a `column_key`, less a unit in brackets."""
    return column_key(re.sub(r"[ _]*[(\[].*[)\]]$", "", name).rpartition(".")[2])


@dataclass
class Log:
    """The `arrays` of a file, each read when it is called. A struct's fields are named `struct.field`.

    `texts` holds the columns that are not numbers. `members` names the columns, such as `csi_0` and `csi_1`, that
    also stand together in one array. `notes` says what was decided in reading.
    """

    path: Path
    arrays: dict[str, Callable[[], np.ndarray]] = field(default_factory=dict)
    texts: dict[str, pd.Series] = field(default_factory=dict)
    members: set[str] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)
    is_text: bool = False

    @property
    def listing(self) -> str:
        """Its names, for a message."""
        names = list(self.arrays)
        return ", ".join(name[:30] for name in names[:20]) + (" and more" if len(names) > 20 else "") or "nothing"

    def find(self, wanted: str) -> str | None:
        """The full name that `wanted` stands for, in any letter case, with its `:INDEX` if it has one."""
        for same in (column_key, leaf):
            matches = [name for name in self.arrays if same(name) == column_key(wanted)]
            if len(matches) > 1:
                raise ValueError(f"{self.path} holds both {matches[0]} and {matches[1]}: name one with --columns")
            if matches:
                return matches[0]
        if indexed := re.fullmatch(r"(?:(.*):)?(\d+)", wanted):
            whole = self.find(indexed[1] or UNNAMED)
            return whole and f"{whole}:{indexed[2]}"
        return None

    def read(self, name: str) -> np.ndarray:
        """The array of a name from `find`, without axes of length one."""
        if name in self.arrays:
            values = np.atleast_1d(np.squeeze(self.arrays[name]()))
            if not np.issubdtype(values.dtype, np.number):
                raise ValueError(f"{name} in {self.path} is not an array of numbers")
            return values
        whole, _, index = name.rpartition(":")
        matrix = self.read(whole)
        matrix = matrix.reshape(-1, 1) if matrix.ndim == 1 else matrix
        matrix = matrix.T if matrix.ndim == 2 and len(matrix) <= 4 < matrix.shape[1] else matrix
        if int(index) >= matrix.shape[1]:
            raise ValueError(f"{whole} in {self.path} has no column {index}: they run from 0 to {matrix.shape[1] - 1}")
        return matrix[:, int(index)]
