import fastavro
import numpy as np
import pytest

from acquisition.storage.session_reader import load_session
from analysis.importing import import_source
from analysis.verify import verify_session
from protocol.errors import LabError


def imported(source, study):
    (folder,) = import_source(source, study).sessions
    return load_session(folder)


@pytest.mark.parametrize(
    ("source", "stream", "samples"),
    [
        ("e4/devicely", "ibi", 49),
        ("e4/flirt", "eda", 9998),
        ("e4/stress-predict-S01", "bvp", 208_703),
        ("e4/e4tools-partial.zip", "acc", 38_565),
        ("e4/e4tools-short.zip", "eda", 33),
        ("e4/toadstool-participant-0.zip", "bvp", 232_463),
        ("embraceplus/sample.avro", "bvp", 22_016),
        ("xdf/minimal.xdf", "senddatac", 9),
        ("xdf/empty_streams.xdf", "ctrl", 1),
        ("xdf/clock_resets.xdf", "biosemi", 27_815),
    ],
)
def test_real_recordings_import_whole_and_once(data, study, source, stream, samples):
    (folder,) = import_source(data / source, study).sessions
    assert len(load_session(folder).streams[stream].time) == samples
    assert verify_session(folder) == []
    assert import_source(data / source, study).sessions == []


def test_embraceplus_files_join_with_their_gap_and_in_the_e4s_units(data, tmp_path, study):
    with (data / "embraceplus" / "sample.avro").open("rb") as file:
        reader = fastavro.reader(file)
        schema, record = reader.writer_schema, next(reader)
    folder = tmp_path / "avro"
    folder.mkdir()
    for stamp in (1, 2):
        with (folder / f"1-1-TEST_{stamp}.avro").open("wb") as file:
            fastavro.writer(file, schema, [record])
        record["rawData"]["bvp"]["timestampStart"] += 400 * 10**6
    session = imported(folder, study)
    bvp = session.streams["bvp"]
    assert session.info.participant == "TEST"
    assert session.info.start_unix + bvp.time[0] == pytest.approx(1694798477.587423, abs=1e-6)
    assert np.diff(bvp.gaps).item() == pytest.approx(400 - 22_015 / 64)
    assert len(session.streams["eda"].time) == 1380
    gravity = np.linalg.norm(session.streams["acc"].values, axis=1)
    assert np.median(gravity) == pytest.approx(64, rel=0.05)


@pytest.mark.parametrize("name", ["a.xdf", "a.avro", "a.zip", "a.json", "a.txt", "EDA.csv"])
@pytest.mark.parametrize("content", [b"", b"XDF:\xff\0 Obj\1"])
def test_a_file_that_is_not_what_its_name_says_is_refused(tmp_path, study, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(LabError):
        import_source(tmp_path / name, study)
    assert study.sessions() == []
