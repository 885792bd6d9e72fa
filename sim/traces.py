"""Reading measured traces from CSV, NumPy and MATLAB files."""

import math
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import scipy.io

from keygen.measured.innovations import Trace
from sim.tables import MAX_BYTES, column_key, numbers, read_table

MAX_READINGS = 2_000_000  # For each party.
DEFAULT_COLUMNS = ("device", "server", "eve")


def _pick(path: Path, stored: Mapping[str, Any], names: Sequence[str], required: int) -> list[Any]:
    """The entries of these names, in any letter case. Those after the first `required` may be absent."""
    picked = []
    for index, name in enumerate(names):
        matches = [key for key in stored if column_key(key) == column_key(name)]
        if len(matches) > 1:
            raise ValueError(f"{path} holds both {matches[0]} and {matches[1]}")
        if not matches and index < required:
            held = ", ".join(key for key in stored if not key.startswith(("__", "#")))
            raise ValueError(f"{path} holds no {name}, only {held}: name the parties' data with --columns")
        picked += [stored[key] for key in matches]
    return picked


def _from_hdf5(entry: Any) -> np.ndarray:
    """A MATLAB v7.3 array, which is stored transposed, and as pairs if it is complex."""
    if not isinstance(entry, h5py.Dataset) or entry.size > MAX_READINGS:
        raise ValueError(f"{entry.name} must be an array of at most {MAX_READINGS:,} readings")
    values = entry[()].T
    return values["real"] + 1j * values["imag"] if values.dtype.names else values


def _from_matlab(path: Path, name: str, shape: tuple[int, ...]) -> np.ndarray:
    """One variable of a MATLAB v5 file. It may be compressed, so its size is checked before it is read."""
    if math.prod(shape) > MAX_READINGS:
        raise ValueError(f"{name} in {path} has more than {MAX_READINGS:,} readings")
    return scipy.io.loadmat(path, variable_names=[name])[name]


def _arrays(path: Path, names: Sequence[str], required: int) -> list[np.ndarray]:
    suffix = path.suffix.lower()
    if suffix not in (".npz", ".mat"):
        try:
            table = read_table(path, names[:required])
        except ValueError as error:
            raise ValueError(
                f"{error}. Name other headers with --columns" if "no header" in str(error) else error
            ) from None
        return [numbers(table, key, path).to_numpy() for key in map(column_key, names) if key in table]
    try:
        if suffix == ".npz":
            with zipfile.ZipFile(path) as archive:
                if sum(item.file_size for item in archive.infolist()) > MAX_BYTES:
                    raise ValueError(f"it unpacks to more than {MAX_BYTES // 10**6} MB")
            with np.load(path) as stored:
                return _pick(path, stored, names, required)
        if not h5py.is_hdf5(path):
            listed = {name: (name, shape) for name, shape, _ in scipy.io.whosmat(path)}
            return [_from_matlab(path, *entry) for entry in _pick(path, listed, names, required)]
        with h5py.File(path) as stored:
            return [_from_hdf5(entry) for entry in _pick(path, stored, names, required)]
    except (
        ValueError,
        zipfile.BadZipFile,
        scipy.io.matlab.MatReadError,
        IndexError,
        TypeError,
        NotImplementedError,
        OSError,
        EOFError,
        zlib.error,
    ) as error:
        raise ValueError(str(error) if str(path) in str(error) else f"cannot read {path}: {error}") from error


def read_trace(path: Path, columns: Sequence[str] = ()) -> tuple[Trace, int]:
    """The trace, and how many probes were dropped because a party's reading was missing.

    `columns` names the data of the device, the server and optionally Eve.
    """
    if columns and (len(columns) not in (2, 3) or len(set(map(column_key, columns))) < len(columns)):
        raise ValueError("--columns takes two or three different names: DEVICE SERVER [EVE]")
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is larger than {MAX_BYTES // 10**6} MB")
    # An Eve who is in the file is never overlooked because the other two have names of their own.
    names = [*columns, *(name for name in DEFAULT_COLUMNS[len(columns) :] if name not in map(column_key, columns))]
    arrays = [np.atleast_1d(np.squeeze(values)) for values in _arrays(path, names, max(2, len(columns)))]
    for name, values in zip(names, arrays, strict=False):
        if not np.issubdtype(values.dtype, np.number):
            raise ValueError(f"{name} in {path} is not an array of numbers")
        if values.size > MAX_READINGS:
            raise ValueError(f"{name} in {path} has more than {MAX_READINGS:,} readings")
        if values.shape != arrays[0].shape or not values.size:
            raise ValueError(
                f"{name} in {path} has the shape {list(values.shape)}, and {names[0]} {list(arrays[0].shape)}"
            )
        if not np.isfinite(values).any():
            raise ValueError(f"{name} in {path} has no readings")
    if arrays[0].ndim == 2:  # A subcarrier that was never measured, such as the one at DC, costs no probes.
        measured = np.all([np.isfinite(values).any(0) for values in arrays], axis=0)
        arrays = [values[:, measured] for values in arrays] if measured.any() else arrays
    complete = np.all([np.isfinite(values).reshape(len(values), -1).all(1) for values in arrays], axis=0)
    return Trace(*(values[complete] for values in arrays)), int((~complete).sum())
