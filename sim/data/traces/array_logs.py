"""Logs in NumPy and MATLAB files."""

import math
import warnings
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import scipy.io

from sim.data.traces.limits import MAX_READINGS
from sim.data.traces.log import UNNAMED, Log

_MOST_VALUES = 8 * MAX_READINGS  # In the variables of one MAT file, which may hold clocks beside the readings.
_FAULTS = (zipfile.BadZipFile, scipy.io.matlab.MatReadError, zlib.error, NotImplementedError, EOFError, OSError)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (*_FAULTS, ValueError, TypeError, LookupError, RecursionError) as error:
        raise ValueError(f"cannot read {path}: {error}") from error


def _stacked(items: list[Any]) -> np.ndarray:
    """One row for each item. Those that have not the usual shape, such as empty cells, count as missing."""
    arrays = [np.squeeze(np.asarray(np.nan if item is None else item)) for item in items]
    shapes = Counter(array.shape for array in arrays if array.size)
    usual = shapes.most_common(1)[0][0] if shapes else ()
    return np.stack([array if array.shape == usual else np.full(usual, np.nan) for array in arrays])


def _add(log: Log, name: str, value: Any) -> None:
    """Enter an array, the fields of a struct, or a cell array of either, with a row for each cell."""
    if isinstance(value, np.ndarray) and value.dtype.names:
        value = {field: value[field] for field in value.dtype.names}
    if isinstance(value, np.ndarray) and value.dtype == object:
        value = list(value.flat)
    if isinstance(value, list) and (first := next((item for item in value if isinstance(item, Mapping)), None)):
        value = {key: [item.get(key) if isinstance(item, Mapping) else None for item in value] for key in first}
    if isinstance(value, Mapping):
        for key, part in value.items():
            _add(log, f"{name}.{key}" if name else key, part)
    elif isinstance(value, list) and value:
        log.arrays[name] = cache(partial(_stacked, value))
    elif isinstance(value, np.ndarray) and value.size > 1:
        log.arrays[name] = lambda: value


def _from_archive(path: Path, name: str) -> np.ndarray:
    with _reading(path), np.load(path) as stored:
        return stored[name]


def numpy_log(path: Path) -> Log:
    """A .npy or .npz file. No pickle in it is run."""
    log = Log(path)
    with _reading(path):
        stored = np.load(path, mmap_mode="r")
    if isinstance(stored, np.ndarray):
        _add(log, "" if stored.dtype.names else UNNAMED, np.array(stored))
        return log
    with stored:
        log.arrays |= {name: cache(partial(_from_archive, path, name)) for name in stored}
    return log


def _variable_sizes(path: Path) -> dict[str, int]:
    if not h5py.is_hdf5(path):
        return {name: math.prod(shape) for name, shape, _ in scipy.io.whosmat(path)}
    sizes: Counter[str] = Counter()
    with h5py.File(path) as stored:
        stored.visititems(lambda name, item: sizes.update({name.partition("/")[0]: getattr(item, "size", 0) or 0}))
    if sizes["#refs#"] > _MOST_VALUES:
        raise ValueError(f"its cells hold more than {MAX_READINGS:,} readings for each party")
    return {name: size for name, size in sizes.items() if not name.startswith("#")}


def _from_hdf5(item: Any) -> Any:
    """A variable of version 7.3, in which arrays are transposed and cells are references."""
    if isinstance(item, h5py.Group):
        return {name: _from_hdf5(part) for name, part in item.items()}
    if item.attrs.get("MATLAB_empty"):
        return None
    values = np.asarray(item[()]).T
    if h5py.check_dtype(ref=item.dtype):
        return [_from_hdf5(item.file[reference]) for reference in values.flat]
    return values["real"] + 1j * values["imag"] if values.dtype.names else values


def _variables(path: Path, names: list[str]) -> dict[str, Any]:
    if not h5py.is_hdf5(path):
        return scipy.io.loadmat(path, variable_names=names, simplify_cells=True)
    with h5py.File(path) as stored:
        return {name: _from_hdf5(stored[name]) for name in names}


def _too_large(path: Path, name: str) -> np.ndarray:
    raise ValueError(f"{name} in {path} has more than {MAX_READINGS:,} readings")


def matlab_log(path: Path) -> Log:
    """A MAT file of any version. It may be compressed, so the sizes of its variables are checked first."""
    log = Log(path)
    with _reading(path):
        sizes = _variable_sizes(path)
        smallest_first = sorted(sizes, key=sizes.__getitem__)
        totals = np.cumsum([sizes[name] for name in smallest_first])
        wanted = [name for name, total in zip(smallest_first, totals, strict=True) if total <= _MOST_VALUES]
        stored = _variables(path, wanted)
    for name in sizes:
        if name in wanted:
            _add(log, name, stored.get(name))
        else:
            log.arrays[name] = partial(_too_large, path, name)
    return log
