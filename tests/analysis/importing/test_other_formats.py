import struct

import fastavro
import numpy as np
import pytest

from acquisition.storage.session_reader import load_session
from analysis.importing import import_source
from analysis.verify import verify_session
from protocol.errors import LabError
from tests.sources import START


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


def write_xdf(path, streams):
    """Each stream is (name, type, rate, stamps, units…). Its sample n has the value n."""

    def chunk(tag, content):
        return struct.pack("<BIH", 4, len(content) + 2, tag) + content

    header = b"<info><version>1.0</version><datetime>2020-09-13T14:26:40+0200</datetime></info>"
    parts = [b"XDF:", chunk(1, header)]
    for number, (name, kind, rate, stamps, *units) in enumerate(streams):
        count = len(units) or 1
        channels = "".join(f"<channel><unit>{unit}</unit></channel>" for unit in units)
        stream = struct.pack("<I", number)
        info = (
            f"<info><name>{name}</name><type>{kind}</type><channel_count>{count}</channel_count>"
            f"<desc><channels>{channels}</channels></desc>"
            f"<nominal_srate>{rate}</nominal_srate><channel_format>float32</channel_format></info>"
        )
        samples = b"".join(
            struct.pack(f"<Bd{count}f", 8, stamp, *[n] * count) for n, stamp in enumerate(stamps)
        )
        parts += [
            chunk(2, stream + info.encode()),
            chunk(3, stream + struct.pack("<BI", 4, len(stamps)) + samples),
            chunk(6, stream + b"<info/>"),
        ]
    path.write_bytes(b"".join(parts))
    return path


def test_xdf_names_wristband_streams_and_never_smooths_over_a_gap(tmp_path, study):
    stamps = 500 + np.r_[0:20, 60:80] / 4
    streams = [("gsr", "GSR", 4, stamps), ("../Pupil", "", 0, [502]), ("pupil", "", 0, [503])]
    session = imported(write_xdf(tmp_path / "sub-P7_task-x.xdf", streams), study)
    assert (session.info.participant, session.info.start_unix) == ("P7", START)
    assert set(session.streams) == {"eda", "pupil", "pupil_2"}
    assert session.streams["eda"].time.tolist() == (stamps - 500).tolist()
    assert session.streams["eda"].gaps.tolist() == [[4.75, 15]]
    assert session.streams["pupil"].time.tolist() == [2]


def test_xdf_streams_keep_their_kind_and_each_channels_unit(tmp_path, study):
    streams = [("Eyes", "Gaze", 2, [1, 1.5], "px", "", "mm"), ("Codes", "Trigger", 0, [1])]
    session = imported(write_xdf(tmp_path / "a.xdf", streams), study)
    eyes, codes = (session.streams[name].spec for name in ("eyes", "codes"))
    assert (eyes.role, eyes.kind, eyes.units) == ("eyes", "gaze", ("px", "", "mm"))
    assert (codes.role, codes.kind) == ("codes", "markers")


def test_a_cut_xdf_file_gives_what_it_holds_and_says_so(tmp_path, study):
    path = write_xdf(tmp_path / "cut.xdf", [("a", "", 1, [1, 2, 3]), ("b", "", 1, range(50))])
    path.write_bytes(path.read_bytes()[:-100])
    session = imported(path, study)
    assert list(session.streams) == ["a"]
    assert "cut off" in session.info.notices[0]


@pytest.mark.parametrize("name", ["a.xdf", "a.avro", "a.zip", "a.json", "a.txt", "EDA.csv"])
@pytest.mark.parametrize("content", [b"", b"XDF:\xff\0 Obj\1"])
def test_a_file_that_is_not_what_its_name_says_is_refused(tmp_path, study, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(LabError):
        import_source(tmp_path / name, study)
    assert study.sessions() == []
