"""The latest value of a record, shared between one writer and any number of readers."""

import mmap
import os
import zlib
from pathlib import Path
from typing import Any

import numpy as np

Record = np.ndarray[tuple[()], np.dtype[Any]]
_CHECKSUM_BYTES = 4


def map_file(path: Path, size: int) -> mmap.mmap:
    """Shared with every process that maps the same path. Created, full of zeros, if need be."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT, 0o600), "r+b") as file:
        os.posix_fallocate(file.fileno(), 0, size)
        # Mapped in whole now, or a loop would stop for each page that it first touches.
        return mmap.mmap(file.fileno(), size, mmap.MAP_SHARED | mmap.MAP_POPULATE)


class SharedRecord:
    """Shared memory tears, so there are two checksummed slots and the writer alternates.

    A writer that is killed in mid-write therefore still leaves its previous record readable.
    """

    def __init__(self, path: Path, dtype: np.dtype[Any]) -> None:
        self._dtype = dtype
        self._slot_bytes = _CHECKSUM_BYTES + dtype.itemsize
        self._memory = map_file(path, 1 + 2 * self._slot_bytes)

    def write(self, record: Record) -> None:
        payload = record.tobytes()
        slot = 1 - self._memory[0]
        start = 1 + slot * self._slot_bytes
        self._memory[start : start + self._slot_bytes] = _checksum(payload) + payload
        self._memory[0] = slot

    def read(self) -> Record | None:
        """A private copy of the latest record, or None if none has been written."""
        for _ in range(3):
            start = 1 + self._memory[0] * self._slot_bytes
            slot = self._memory[start : start + self._slot_bytes]
            payload = slot[_CHECKSUM_BYTES:]
            if slot[:_CHECKSUM_BYTES] == _checksum(payload):
                return np.frombuffer(bytearray(payload), self._dtype).reshape(())
        return None


def _checksum(payload: bytes) -> bytes:
    return zlib.crc32(payload, 1).to_bytes(_CHECKSUM_BYTES, "little")
