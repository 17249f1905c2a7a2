import tracemalloc

import h5py
import numpy as np
import pytest

from acquisition.devices.base import Block
from acquisition.recording import spool
from acquisition.recording.finish import finish
from acquisition.recording.room import session_bytes
from acquisition.storage import file_image, session_writer
from acquisition.storage.session_reader import read_stream
from acquisition.storage.study_folder import StudyFolder
from acquisition.streams import StreamSpec
from protocol.errors import LabError
from tests.acquisition.recording.test_recovery import begin, posix_only

CHANNELS = tuple(map(str, range(256)))
EEG = StreamSpec(name="eeg", role="eeg", unit="µV", nominal_rate=2000, source="", channels=CHANNELS)


@pytest.fixture(autouse=True)
def little_is_large(monkeypatch):
    monkeypatch.setattr(spool, "IN_MEMORY", 1 << 16)
    monkeypatch.setattr(session_writer, "_LARGE", 1 << 14)


def noise(samples):
    values = np.random.default_rng(0).normal(size=(samples, 256)).astype(np.float32)
    values[5, 5] = np.nan
    return values.astype(float)


def recorded(study, values):
    session, recorder = begin(study)
    for first in range(0, len(values), 100):
        time = recorder.origin + np.arange(first, first + 100) / 2000
        recorder.samples(Block(EEG, values[first : first + 100], time[-1], 0, time, 0))
    recorder.close()
    return session


@pytest.mark.parametrize("fine_row", [None, 0, 2500])
def test_a_wide_stream_is_exact_in_the_fewest_bytes(study, fine_row):
    values = noise(4000)
    if fine_row is not None:
        values[fine_row, 3] = 0.1
    folder = finish(study, recorded(study, values)).folder
    stream = read_stream(folder, "eeg", raw=True)
    np.testing.assert_array_equal(stream.values, values, strict=True)
    assert stream.time == pytest.approx(np.arange(4000) / 2000)
    assert stream.stamps.counter.tolist() == [-1] * 4000
    with h5py.File(folder / "session.h5") as file:
        stored = file["streams/eeg/values"]
        assert (stored.compression, stored.dtype.itemsize) == (None, 4 if fine_row is None else 8)


def test_a_wide_stream_is_never_whole_in_memory(study):
    finish(study, recorded(study, noise(100)))  # which imports what saving needs
    session = recorded(study, values := noise(30_000))
    tracemalloc.start()
    try:
        finish(study, session)
        assert tracemalloc.get_traced_memory()[1] < values.nbytes / 4
    finally:
        tracemalloc.stop()


@posix_only
@pytest.mark.parametrize("room", [1_000_000, 4_100_000], ids=["spooling", "writing"])
def test_a_disk_that_fills_under_a_wide_stream_loses_nothing(study, room):
    import resource

    session = recorded(study, values := noise(4000))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        with pytest.raises(LabError, match="Nothing is lost"):
            finish(study, session)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    np.testing.assert_array_equal(read_stream(finish(study, session).folder, "eeg").values, values)


def test_one_wrong_value_on_the_disk_keeps_the_journal(study, monkeypatch):
    session, save = recorded(study, values := noise(4000)), file_image.FileImage.save_rest

    def save_badly(image, path):
        save(image, path)
        path.write_bytes(path.read_bytes().replace(values[-1].astype("f4").tobytes(), bytes(1024)))

    monkeypatch.setattr(file_image.FileImage, "save_rest", save_badly)
    with pytest.raises(LabError, match="did not read back"):
        finish(study, session)
    assert session.streams_path.exists()


def test_the_room_needed_grows_with_the_declared_roles(study, tmp_path):
    role = '[[devices.roles]]\nrole = "eeg"\ndriver = "lsl-stream"\nchannels = 256\nrate = 2000'
    wide = StudyFolder.open_or_create(tmp_path / "wide", role).definition()
    seconds = sum(phase.seconds or 0 for phase in wide.phases)
    assert session_bytes(wide) - session_bytes(study.definition()) > seconds * 256 * 2000 * 8
