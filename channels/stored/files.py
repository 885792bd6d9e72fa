"""The arrays `a` and `tau` of a NumPy or MATLAB file. No pickle is ever loaded."""

import math
import zipfile
import zlib
from collections.abc import Iterable
from pathlib import Path
from tokenize import TokenError

import h5py
import numpy as np
import scipy.io

MOST_VALUES = 2**25
"""In either array: 268 MB of single-precision gains."""

_NAMES = ("a", "tau")
_DAMAGE = (OSError, EOFError, IndexError, KeyError, TypeError, RuntimeError, TokenError, zlib.error)


def _spellings(held: Iterable[str]) -> list[str]:
    """How a file that holds these names spells ours."""
    names = [name for name in held if not name.startswith(("__", "#"))]
    found = []
    for wanted in _NAMES:
        matches = [name for name in names if name.lower() == wanted]
        if not matches:
            raise ValueError(f"it holds no array named {wanted}, only {', '.join(names[:8]) or 'nothing'}")
        if len(matches) > 1:
            raise ValueError(f"it holds both {matches[0]} and {matches[1]}")
        found += matches
    return found


def _check_size(name: str, shape: tuple[int, ...]) -> None:
    """Files may be compressed, so this comes before an array is read."""
    if math.prod(shape) > MOST_VALUES:
        raise ValueError(f"{name} has {math.prod(shape):,} values, and the limit is {MOST_VALUES:,}")


def _numpy_member(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    layout = np.lib.format
    with archive.open(f"{name}.npy") as member:
        read_header = (
            layout.read_array_header_1_0 if layout.read_magic(member) == (1, 0) else layout.read_array_header_2_0
        )
        shape, _, kind = read_header(member)
    if not np.issubdtype(kind, np.number):
        raise ValueError(f"{name} is not one array of numbers: pad rows of unequal length with gains of zero")
    _check_size(name, shape)
    with archive.open(f"{name}.npy") as member:
        return layout.read_array(member, allow_pickle=False)


def _from_numpy(path: Path) -> list[np.ndarray]:
    with zipfile.ZipFile(path) as archive:
        names = _spellings(name.removesuffix(".npy") for name in archive.namelist())
        return [_numpy_member(archive, name) for name in names]


def _hdf5_member(stored: h5py.File, name: str) -> np.ndarray:
    """MATLAB stores an array transposed, and as pairs if it is complex."""
    entry = stored[name] if isinstance(stored.get(name, getlink=True), h5py.HardLink) else None
    if not isinstance(entry, h5py.Dataset) or entry.external or entry.is_virtual:
        raise ValueError(f"{name} is not an array within the file")
    _check_size(name, entry.shape)
    values = np.transpose(entry[()])
    return values["real"] + 1j * values["imag"] if values.dtype.names else values


def _from_matlab(path: Path) -> list[np.ndarray]:
    if h5py.is_hdf5(path):
        with h5py.File(path) as stored:
            return [_hdf5_member(stored, name) for name in _spellings(stored)]
    listed = {name: (shape, kind) for name, shape, kind in scipy.io.whosmat(path)}
    names = _spellings(listed)
    for name in names:
        shape, kind = listed[name]
        if kind in ("cell", "struct", "object", "sparse"):
            raise ValueError(f"{name} is a {kind} array, not a plain one of numbers")
        _check_size(name, shape)
    variables = scipy.io.loadmat(path, variable_names=names)
    return [variables[name] for name in names]


def read_arrays(path: Path) -> list[np.ndarray]:
    """The file's `a` and `tau`, in any letter case. A `ValueError` says what is wrong with the file."""
    readers = {".npz": _from_numpy, ".mat": _from_matlab}
    if path.suffix.lower() not in readers:
        raise ValueError("it must be a .npz or .mat file")
    try:
        arrays = readers[path.suffix.lower()](path)
    except (*_DAMAGE, zipfile.BadZipFile, scipy.io.matlab.MatReadError) as error:
        raise ValueError(f"it is damaged, or not a {path.suffix} file ({error})") from error
    for name, array in zip(_NAMES, arrays, strict=True):
        if not np.issubdtype(array.dtype, np.number) or not array.size:
            raise ValueError(f"{name} holds no numbers")
    return arrays
