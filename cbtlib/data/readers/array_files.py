"""The variables in NumPy and MATLAB files, with their axes as they were saved. Never a pickle."""

import math
import re
import struct
import warnings
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from cbtlib._runtime.limits import require_memory
from cbtlib.arrays import Array
from cbtlib.data.readers.grids import reading

#: The variables that label an array of networks.
LABELS = ("subjects", "regions", "views", "groups", "ages")


def read_variables(path: Path) -> dict[str, Array]:
    """The numeric and text arrays in a .npy, .npz or .mat file."""
    suffix = path.suffix.lower()
    if suffix == ".mat":
        return _read_matlab(path)
    kind = "a NumPy file of numbers and text (Python objects are never unpickled)"
    if suffix == ".npy":
        with reading(path, kind):
            # Mapping a big file lets its size be judged before it is read.
            mode = "r" if path.stat().st_size > 2**24 else None
            return {"networks": np.load(path, mmap_mode=mode, allow_pickle=False)}  # type: ignore[arg-type]
    with reading(path, kind), zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
    require_memory(3 * size, f"The study in {path}")
    with reading(path, kind), np.load(path, allow_pickle=False) as arrays:
        return dict(arrays)


def _read_matlab(path: Path) -> dict[str, Array]:
    import h5py
    from scipy import io

    with reading(path, "a MATLAB file"):
        v73 = h5py.is_hdf5(path)
        size, strings = _inspect_hdf5(path) if v73 else _inspect_v7(path)
    if unread := [name for name in LABELS if name in strings]:
        raise ValueError(
            f"{path}: {unread[0]} is a MATLAB string or categorical array, which only MATLAB can "
            f"read. Save it again after {unread[0]} = cellstr({unread[0]})."
        )
    require_memory(3 * size, f"The study in {path}")
    with reading(path, "a MATLAB file"), warnings.catch_warnings(action="ignore"):
        if v73:
            with h5py.File(path) as file:
                found = {name: _from_hdf5(file[name]) for name in file if name[0] != "#"}
        else:
            found = {name: x for name, x in io.loadmat(path).items() if name[0] != "_"}
    require_memory(3 * 8 * sum(map(_n_values, found.values())), f"The study in {path}")
    with reading(path, "a MATLAB file"):
        return {name: _unpack(value) for name, value in found.items() if name not in strings}


def _inspect_v7(path: Path) -> tuple[int, set[str]]:
    """The bytes that the variables take once unpacked, and words that name MATLAB's own objects."""
    size, strings = 0, {"None"}  # SciPy gives such an object this name.
    with path.open("rb") as file:
        if not (order := {b"IM": "<", b"MI": ">"}.get(file.read(128)[126:])):
            return path.stat().st_size, strings  # Version 4 has neither objects nor compression.
        while tag := file.read(8):
            kind, length = struct.unpack(order + "II", tag)
            end, head = file.tell() + length, tag + file.read(min(length, 4096))
            head = zlib.decompressobj().decompress(head[8:], 128) if kind == 15 else head[:128]
            size += struct.unpack(order + "II", head[:8])[1]
            if b"MCOS" in head:
                strings.update(re.findall(r"\w+", head.decode("ascii", "ignore")))
            file.seek(end)
    return size, strings


def _inspect_hdf5(path: Path) -> tuple[int, set[str]]:
    """The same for version 7.3, whose cells keep their contents in a group of their own."""
    import h5py

    sizes: list[int] = []
    with h5py.File(path) as file:
        file.visititems(lambda _, item: sizes.append(getattr(item, "size", 0)))
        return 8 * sum(sizes), {name for name in file if "MATLAB_object_decode" in file[name].attrs}


def _n_values(value: Any) -> int:
    """How many numbers a variable holds once its sparse matrices are dense."""
    return sum(map(_n_values, value.flat)) if value.dtype == object else math.prod(value.shape)


def _from_hdf5(item: Any) -> Any:
    """A v7.3 variable as `scipy.io.loadmat` would give it. HDF5 lists MATLAB's axes backwards."""
    if "MATLAB_sparse" in item.attrs:
        from scipy.sparse import csc_array

        shape = (int(item.attrs["MATLAB_sparse"]), len(item["jc"]) - 1)
        if "data" not in item:
            return csc_array(shape)
        return csc_array((item["data"][()], item["ir"][()], item["jc"][()]), shape)
    if not hasattr(item, "shape") or item.attrs.get("MATLAB_empty"):
        return np.empty(0)
    values = item[()].T
    if item.attrs.get("MATLAB_class") == b"char":
        return np.array(["".join(map(chr, row)) for row in values])
    if values.dtype == object:
        for index in np.ndindex(values.shape):
            values[index] = _from_hdf5(item.file[values[index]])
    return values


def _unpack(value: Any) -> Array:
    """Sparse matrices become dense, and a cell array of names or of matrices one array."""
    if hasattr(value, "toarray"):
        return value.toarray()
    if value.dtype.names:
        return np.empty(0)  # A struct is not read.
    if value.dtype != object:
        return np.char.strip(value) if value.dtype.kind == "U" else value
    cells = [_unpack(cell) for cell in value.flat]
    if all(cell.size <= 1 for cell in cells):
        return np.array([cell.item() if cell.size else "" for cell in cells])
    if len({cell.shape for cell in cells}) > 1:
        return np.empty(0)
    return np.reshape(cells, (*(n for n in value.shape if n > 1), *cells[0].shape))
