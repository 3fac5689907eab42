"""A camera's frames passed from one process to others through shared memory."""

import fcntl
import os
from pathlib import Path

import numpy as np

from armada.drivers.camera import Frame, Intrinsics
from armada.ipc.shared import SharedRecord, map_file

# A checksum over an image would cost as much as finding the tags. Instead the writer goes round a
# ring, and a reader discards its copy if the writer has come near that slot meanwhile.
_SLOTS = 4
_HEADER = np.dtype([("written", "i8"), ("number", "i8"), ("captured_at_s", "f8")])


class _Ring:
    def __init__(self, directory: Path, name: str, intrinsics: Intrinsics) -> None:
        self.name, self.intrinsics = name, intrinsics
        stem = f"camera-{name.encode().hex()}"  # A camera's name need not be a legal file name.
        self._header = SharedRecord(directory / f"{stem}.header", _HEADER)
        # The count of frames written when a reader last found nothing new.
        self._finished = np.frombuffer(map_file(directory / f"{stem}.finished", 8), np.int64)
        shape = (_SLOTS, intrinsics.height, intrinsics.width)
        descriptor = os.open(directory / f"{stem}.images", os.O_RDWR | os.O_CREAT, 0o600)
        self._file = os.fdopen(descriptor, "r+b")
        os.posix_fallocate(descriptor, 0, int(np.prod(shape)))
        self._images = np.asarray(np.memmap(self._file, np.uint8, "r+", shape=shape))

    def _written(self) -> int:
        header = self._header.read()
        return 0 if header is None else int(header["written"])

    def close(self) -> None:
        fcntl.flock(self._file, fcntl.LOCK_UN)
        self._file.close()


class SharedCameraWriter(_Ring):
    def has_reader(self) -> bool:
        """Readers hold a shared lock, which the kernel drops however they end."""
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        fcntl.flock(self._file, fcntl.LOCK_UN)
        return False

    def is_frame_in_use(self) -> bool:
        """Whether no reader has yet taken the last frame and come back for another."""
        return bool(self._finished[0] != self._written())

    def write(self, frame: Frame) -> None:
        written = self._written() + 1
        self._images[written % _SLOTS] = frame.image
        header = np.array((written, frame.number, frame.captured_at_s), _HEADER)
        self._header.write(header.reshape(()))


class SharedCamera(_Ring):
    """A `Camera`. It may open before the writer, and ignores what an earlier run left behind."""

    def __init__(self, directory: Path, name: str, intrinsics: Intrinsics) -> None:
        super().__init__(directory, name, intrinsics)
        self._seen = self._written()
        fcntl.flock(self._file, fcntl.LOCK_SH)

    def read(self) -> Frame | None:
        header = self._header.read()
        if header is None or header["written"] == self._seen:
            self._finished[0] = self._seen
            return None
        self._seen = int(header["written"])
        image = self._images[self._seen % _SLOTS].copy()
        if self._written() - self._seen >= _SLOTS - 1:
            return None
        return Frame(image, float(header["captured_at_s"]), int(header["number"]))
