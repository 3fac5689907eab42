"""A rosbag2 folder with one MCAP file, which is complete after every flush."""

import contextlib
import os
import struct
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO, Any, NamedTuple, cast

import yaml
from mcap.data_stream import RecordBuilder
from mcap.exceptions import McapError
from mcap.records import Channel, DataEnd, Footer, Message, Schema
from mcap.stream_reader import StreamReader
from mcap.writer import MCAP0_MAGIC, Writer
from rosbags.typesys import Stores, get_typestore
from zstandard import ZstdError

MCAP_FILE = "episode.mcap"
TYPES = get_typestore(Stores.ROS2_JAZZY)
# The newest version that keeps QoS profiles in a string, where an empty one means the default.
_ROSBAG2_VERSION = 8


class _SealedFile:
    """Puts a temporary MCAP ending after each flush, so that readers accept the file as it is."""

    def __init__(self, path: Path) -> None:
        self._descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666)
        self._pending, self._kept = bytearray(), 0
        ending = RecordBuilder()
        DataEnd(data_section_crc=0).write(ending)
        Footer(summary_start=0, summary_offset_start=0, summary_crc=0).write(ending)
        self._ending = ending.end() + MCAP0_MAGIC

    def write(self, data: bytes) -> None:
        self._pending += data

    def tell(self) -> int:
        return self._kept + len(self._pending)

    def flush(self, is_last: bool = False) -> None:
        data, written = self._pending + (b"" if is_last else self._ending), 0
        try:
            while written < len(data):
                written += os.pwrite(self._descriptor, data[written:], self._kept + written)
        except OSError:
            # The earlier ending had this space, so even a full disk takes it back.
            os.ftruncate(self._descriptor, self._kept + len(self._ending))
            os.pwrite(self._descriptor, self._ending, self._kept)
            raise
        self._kept, self._pending = self.tell(), bytearray()

    def close(self) -> None:
        os.close(self._descriptor)


class BagWriter:
    """`topics` maps names to message types. After an `OSError`, only `close` may be called."""

    def __init__(self, folder: Path, topics: Mapping[str, str], start_ns: int) -> None:
        self._folder = folder
        self._start_ns = self._last_ns = start_ns
        self._file = _SealedFile(folder / MCAP_FILE)
        self._mcap = Writer(cast(IO[bytes], self._file))
        self._mcap.start(profile="ros2")
        schemas = {
            kind: self._mcap.register_schema(
                kind, "ros2msg", TYPES.generate_msgdef(kind, ros_version=2)[0].encode()
            )
            for kind in dict.fromkeys(topics.values())
        }
        self._channels = {
            name: self._mcap.register_channel(
                name, "cdr", schemas[kind], {"offered_qos_profiles": ""}
            )
            for name, kind in topics.items()
        }
        self._topics = [
            {
                "name": name,
                "type": kind,
                "serialization_format": "cdr",
                "offered_qos_profiles": "",
                "type_description_hash": TYPES.hash_rihs01(kind),
            }
            for name, kind in topics.items()
        ]
        self.counts: Counter[str] = Counter()

    def write(self, topic: str, time_ns: int, data: bytes) -> None:
        """Readers of a file without an index need rising times, so a straggler is put later."""
        self._last_ns = max(self._last_ns, time_ns)
        self._mcap.add_message(self._channels[topic], self._last_ns, data, publish_time=time_ns)
        self.counts[topic] += 1

    def flush(self) -> None:
        self._mcap.flush()
        self._write_metadata()

    def finish(self) -> None:
        """Add the index, which lets readers seek."""
        self.flush()
        self._mcap.finish()
        self._file.flush(is_last=True)

    def close(self) -> None:
        self._file.close()

    def _write_metadata(self) -> None:
        def span() -> dict[str, Any]:  # Called twice, since YAML would alias a shared value.
            return {
                "starting_time": {"nanoseconds_since_epoch": self._start_ns},
                "duration": {"nanoseconds": self._last_ns - self._start_ns},
                "message_count": self.counts.total(),
            }

        metadata = {
            "version": _ROSBAG2_VERSION,
            "storage_identifier": "mcap",
            **span(),
            "topics_with_message_count": [
                {"topic_metadata": topic, "message_count": self.counts[topic["name"]]}
                for topic in self._topics
            ],
            "compression_format": "",
            "compression_mode": "",
            "relative_file_paths": [MCAP_FILE],
            "files": [{"path": MCAP_FILE, **span()}],
            "custom_data": {},
            "ros_distro": "jazzy",
        }
        text = yaml.dump({"rosbag2_bagfile_information": metadata}, Dumper=yaml.CSafeDumper)
        draft = self._folder / "metadata.draft"
        try:
            draft.write_text(text)
            draft.replace(self._folder / "metadata.yaml")
        finally:
            draft.unlink(missing_ok=True)


class Stored(NamedTuple):
    topic: str
    time_ns: int
    kind: str
    data: bytes

    def decoded(self) -> Any:
        return TYPES.deserialize_cdr(self.data, self.kind)


def read_bag(folder: Path) -> Iterator[Stored]:
    """Each message, up to the first damage that a power cut may have left."""
    kinds: dict[int, str] = {}
    channels: dict[int, tuple[str, str]] = {}
    # A garbled length causes the last two.
    damage = (McapError, ZstdError, ValueError, struct.error, OverflowError, MemoryError)
    with (folder / MCAP_FILE).open("rb") as file, contextlib.suppress(*damage):
        for record in StreamReader(file, validate_crcs=True).records:
            if isinstance(record, Message) and record.channel_id in channels:
                topic, kind = channels[record.channel_id]
                yield Stored(topic, record.log_time, kind, record.data)
            elif isinstance(record, Schema):
                kinds[record.id] = record.name
            elif isinstance(record, Channel) and record.schema_id in kinds:
                channels[record.id] = record.topic, kinds[record.schema_id]
