"""The model file: NumPy's .npz, a zip with a checksum on each member, read without pickle.

`model.json` holds the structure. In it, {"array": n} stands for the member `n.npy`, and
{"type": name, "fields": {...}} for one of the records that the caller lists.
"""

import io
import json
import os
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pdfast._base.files import write_atomically

FORMAT, VERSION = "pdfast.model", 1
MOST_BYTES = 1 << 29
"""Unpacked. The detector on 20,000 columns takes a quarter of it."""
MOST_STRUCTURE_BYTES = 1 << 25

DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, MemoryError),
    *(ValueError, LookupError, TypeError, AttributeError, RuntimeError, ArithmeticError),
)
"""What reading or running the contents of a damaged file can raise."""

_STRUCTURE = "model.json"


def damaged(path: str | os.PathLike[str], error: Exception) -> ValueError:
    """Return the refusal of a file."""
    return ValueError(f"{path} is damaged, or is not a {FORMAT} file ({error}).")


def is_archive(path: str | os.PathLike[str]) -> bool:
    """Tell a model file, even one that is cut short, from a table."""
    path = Path(path).expanduser()
    if path.suffix.lower() == ".pdfast" or not path.is_file():
        return path.suffix.lower() == ".pdfast"
    with path.open("rb") as file:
        start = file.read(30 + len(_STRUCTURE))
    return start.startswith(b"PK") and start.endswith(_STRUCTURE.encode())


def write_archive(path: str | os.PathLike[str], content: Any) -> None:
    """Write records, arrays and plain values, entirely or not at all."""
    arrays: list[Any] = []

    def spell(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            arrays.append(value)
            return {"array": len(arrays) - 1}
        if isinstance(value, np.generic):
            return value.item()
        if not is_dataclass(value):
            raise ValueError(f"A model file holds numbers and text, and {value!r} is neither.")
        members = {field.name: getattr(value, field.name) for field in fields(value)}
        return {"type": type(value).__name__, "fields": members}

    text = json.dumps({"format": FORMAT, "version": VERSION, "model": content}, default=spell)
    size = len(text) + sum(array.nbytes + 256 for array in arrays)
    if size > MOST_BYTES or len(text) > MOST_STRUCTURE_BYTES:
        raise ValueError(f"A model file holds {MOST_BYTES >> 20} MB, and this model is larger.")
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        with archive.open(_STRUCTURE, "w") as member:
            member.write(text.encode())
        for number, array in enumerate(arrays):
            # The kernel model's random weights, alone in float32, would take seconds not to shrink.
            stored = zipfile.ZipInfo(name := f"{number}.npy")
            with archive.open(stored if array.dtype == np.float32 else name, "w") as member:
                np.save(member, array, allow_pickle=False)
    write_atomically(Path(path).expanduser(), packed.getvalue())


def read_archive(path: str | os.PathLike[str], records: Mapping[str, type]) -> Any:
    """Read what `write_archive` wrote, at this version or an earlier one."""

    def member(name: str, most: int) -> bytes:
        with archive.open(name) as stream:
            return stream.read(most)  # Reaching the end checks the checksum.

    def build(value: Any) -> Any:
        if isinstance(value, list):
            return [build(item) for item in value]
        if not isinstance(value, dict):
            return value
        if value.keys() == {"array"}:
            name = unread.pop(f"{value['array']}.npy")
            return np.load(
                io.BytesIO(member(name.filename, name.file_size + 1)), allow_pickle=False
            )
        if value.keys() == {"type", "fields"}:
            return records[value["type"]](**build(value["fields"]))
        return {key: build(item) for key, item in value.items()}

    with Path(path).expanduser().open("rb") as file:
        try:
            archive = zipfile.ZipFile(file)
            unread = {info.filename: info for info in archive.infolist()}
            if sum(info.file_size for info in unread.values()) > MOST_BYTES:
                raise ValueError(f"it unpacks to more than {MOST_BYTES >> 20} MB")
            if any(info.compress_type not in (0, zipfile.ZIP_DEFLATED) for info in unread.values()):
                raise ValueError("it is not packed with deflate")
            structure = json.loads(member(_STRUCTURE, MOST_STRUCTURE_BYTES + 1))
            version = {structure["format"]: structure["version"]}[FORMAT]
        except DAMAGE as error:
            raise damaged(path, error) from None
        if version not in range(1, VERSION + 1):
            raise ValueError(f"{path} has format version {version!r}. Upgrade pdfast to read it.")
        try:
            return build(structure["model"])
        except DAMAGE as error:
            raise damaged(path, error) from None
