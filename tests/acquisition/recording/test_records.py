import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from acquisition.clock import now
from acquisition.devices.base import Block, Frame
from acquisition.recording.recorder import Recorder
from acquisition.recording.records import SAMPLES, read_face, unpack_blocks
from acquisition.storage.journal import read_records
from acquisition.streams import StreamSpec
from tests.devices import SETTINGS


@settings(max_examples=25)
@given(st.data(), st.sampled_from([0, 3]), st.booleans(), st.booleans())
def test_blocks_come_back_from_the_journal_unchanged(tmp_path_factory, data, width, text, stamped):
    spec = StreamSpec(
        name="s", unit="", nominal_rate=4, source="", channels=("x", "y", "z")[:width]
    )
    cell = st.text(max_size=5) if text else st.floats(allow_nan=False)
    row = st.lists(cell, min_size=width, max_size=width) if width else cell
    blocks = data.draw(st.lists(st.lists(row, min_size=1, max_size=4), min_size=1, max_size=4))
    path = tmp_path_factory.mktemp("journal") / "streams.sqlite"
    recorder = Recorder(origin=100, run=0)
    recorder.start_storing(path)
    for n, rows in enumerate(blocks):
        values = np.array(rows, object if text else float)
        own = np.full(len(rows), 7.0 + n) if stamped else None
        recorder.samples(Block(spec, values, 100 + n, device_time=own, clock_offset=93, counter=n))
    recorder.close()

    values, stamps = unpack_blocks(read_records(path, SAMPLES + "s"), spec)
    block_of_row = np.repeat(np.arange(len(blocks)), list(map(len, blocks)))
    assert values.tolist() == [row for rows in blocks for row in rows]
    assert stamps.arrival.tolist() == stamps.counter.tolist() == block_of_row.tolist()
    on_session_clock = stamps.device_time + stamps.clock_offset
    assert (on_session_clock == block_of_row if stamped else np.isnan(on_session_clock)).all()


@pytest.mark.parametrize(("between", "kept"), [(2, [0, 1, 2, 3]), (20, [0, 20, 21])])
def test_only_a_long_break_between_blocks_leaves_face_frames_out(tmp_path, between, kept):
    recorder = Recorder(now() + 60, run=0)
    recorder.start_storing(tmp_path / "streams.sqlite")
    for number in range(between + 2):
        if number in (0, between + 1):
            recorder.start_filming(SETTINGS)
        time = recorder.origin + number / 30
        recorder.frame(Frame(np.zeros((48, 64, 3), np.uint8), time, time))
        recorder.filming = False
    recorder.close()
    assert [round(30 * time) for time, *_ in read_face(tmp_path / "streams.sqlite")] == kept
