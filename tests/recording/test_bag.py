import resource
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rosbags.highlevel import AnyReader

from armada.recording.bag import MCAP_FILE, TYPES, BagWriter, read_bag

KIND = "std_msgs/msg/String"


def encoded(text):
    return bytes(TYPES.serialize_cdr(TYPES.types[KIND](data=text), KIND))


def open_bag(folder):
    return closing(BagWriter(folder, {"/words": KIND, "/silent": KIND}, 0))


def read_by_rosbags(folder):
    """With no type store of its own, so the definitions must come from the file."""
    with AnyReader([folder]) as reader:
        return [reader.deserialize(data, each.msgtype).data for each, _, data in reader.messages()]


def read_by_us(folder):
    return [stored.decoded().data for stored in read_bag(folder) if stored.topic == "/words"]


@settings(max_examples=15, deadline=None)
@given(st.lists(st.lists(st.tuples(st.integers(0, 2**62), st.text()), min_size=1), min_size=1))
def test_bag_opens_after_every_flush_whatever_the_order_of_times(tmp_path_factory, batches):
    folder, written = tmp_path_factory.mktemp("bag"), []
    with open_bag(folder) as bag:
        for batch in batches:
            for time_ns, text in batch:
                bag.write("/words", time_ns, encoded(text))
                written.append(text)
            bag.flush()
            assert read_by_rosbags(folder) == read_by_us(folder) == written
        bag.finish()
    assert read_by_rosbags(folder) == read_by_us(folder) == written


@pytest.mark.parametrize("room", [0, 1, 60, 3000])
@pytest.mark.parametrize("step", ["flush", "finish"])
def test_write_that_finds_no_room_leaves_the_last_flush_readable(tmp_path, room, step):
    rng = np.random.default_rng(0)
    kept, limits = rng.bytes(4000).hex(), resource.getrlimit(resource.RLIMIT_FSIZE)
    with open_bag(tmp_path) as bag:
        bag.write("/words", 1, encoded(kept))
        bag.flush()
        bag.write("/words", 2, encoded(rng.bytes(4000).hex()))
        size = (tmp_path / MCAP_FILE).stat().st_size
        resource.setrlimit(resource.RLIMIT_FSIZE, (size + room, limits[1]))
        try:
            with pytest.raises(OSError):
                getattr(bag, step)()
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert read_by_rosbags(tmp_path) == read_by_us(tmp_path) == [kept]


@settings(max_examples=60, deadline=None)
@given(st.floats(0, 1), st.sampled_from([b"", bytes(4096), b"\xff" * 64]))
def test_file_cut_anywhere_gives_what_came_before(tmp_path_factory, share, rubbish):
    folder, written, sizes = tmp_path_factory.mktemp("bag"), list("abcdefgh"), []
    path = folder / MCAP_FILE
    with open_bag(folder) as bag:
        for text in written:
            bag.write("/words", 1, encoded(text))
            bag.flush()
            sizes.append(path.stat().st_size)
    cut = int(share * sizes[-1])
    path.write_bytes(path.read_bytes()[:cut] + rubbish)
    found = read_by_us(folder)
    assert found == written[: len(found)]
    assert len(found) >= sum(size <= cut for size in sizes)
