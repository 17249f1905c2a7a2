import numpy as np
import pandas as pd
import pytest

import toadstool
from acquisition.storage.backup import back_up, catch_up
from acquisition.storage.checksums import damage, seal
from acquisition.storage.session import FACE_FEATURES, VideoTrack
from acquisition.storage.session_reader import load_session
from acquisition.storage.session_writer import write_session
from acquisition.storage.withdrawal import withdraw
from analysis.importing import import_source
from protocol.errors import LabError
from tests.tiny_sessions import keeping_copies, record

TIMES = np.r_[np.arange(30), np.arange(40, 70)] / 20 + 0.25
"""The camera lost half a second, which neither program can know."""


def openface(path, frames=60, extra=()):
    lines = ["frame, face_id, timestamp, confidence, success, pose_Tz, x_0, AU12_r, AU12_c"]
    for n in range(1, frames + 1):
        sure = {3: "0.03, 0", 4: "0.50, 1"}.get(n, "0.98, 1")
        lines.append(f"{n}, 0, {(n - 1) / 20:.3f}, {sure}, 500.0, 12.5, {n / 100:.2f}, 1.00")
    path.write_text("\n".join([*lines, *extra]) + "\n")
    return path


@pytest.fixture
def study(tmp_path):
    return keeping_copies(tmp_path / "study", tmp_path / "second")


@pytest.fixture
def filmed(study):
    session = load_session(folder := record(study, "1", 1, days_ago=1))
    session.video = VideoTrack(TIMES, TIMES)
    write_session(folder, session)
    seal(folder)
    back_up(study, folder)
    return folder


@pytest.fixture
def attached(study, filmed, tmp_path):
    import_source(openface(tmp_path / "face.csv"), study, attach=filmed)
    return filmed


def test_rows_get_their_frames_times_and_never_a_bystanders_face(study, filmed, tmp_path):
    behind = [f"{n}, 1, 0.0, 0.98, 1, 1500.0, 3.0, 4.00, 0.00" for n in (3, 10)]
    import_source(openface(tmp_path / "face.csv", extra=behind), study, attach=filmed)
    table = toadstool.open_session(filmed).facial_features()
    expected = np.arange(1, 61) / 100
    expected[[2, 3]] = np.nan
    assert list(table) == ["video_frame", "pose_Tz", "AU12_r", "AU12_c"]
    np.testing.assert_array_equal(table.index, TIMES)
    np.testing.assert_allclose(table.AU12_r, expected, rtol=1e-6)
    row = toadstool.open_study(study.path).measures().iloc[0]
    assert row.face_AU12_r == pytest.approx(np.nanmean(expected), abs=0.01)
    assert row.face_usable == pytest.approx(58 / 20 / row.seconds, abs=0.02)


def test_py_feat_counts_from_0_and_replaces_earlier_features_in_every_copy(
    study, attached, tmp_path
):
    rows = [(90, 0.99, n / 100, 0.5, n) for n in range(0, 60, 8)]
    rows[1:2] = [(np.nan, 0, np.nan, np.nan, 8)]
    rows.insert(0, (70, 0.99, 0.9, 0.9, 0))
    table = pd.DataFrame(rows, columns=["FaceRectWidth", "FaceScore", "AU12", "happiness", "frame"])
    table = table.assign(Identity_1=0.3, input="face.mkv", approx_time="00:00")
    table.set_index("frame", drop=False).to_csv(tmp_path / "fex.csv")
    import_source(tmp_path / "fex.csv", study, attach=attached)
    found = toadstool.open_session(attached).facial_features()
    assert list(found) == ["video_frame", "AU12", "happiness"]
    np.testing.assert_array_equal(found.index, TIMES[::8])
    np.testing.assert_allclose(found.AU12[:1.1], [0, np.nan, 0.16], rtol=1e-6)
    copies = [file.read_bytes() for file in tmp_path.rglob(FACE_FEATURES)]
    assert len(copies) == 2
    assert copies[0] == copies[1]


@pytest.mark.parametrize(
    ("frames", "extra", "cause"),
    [
        (61, [], "runs to frame 61, but .* has 60"),
        (50, [], "runs to frame 50, but .* has 60"),
        (60, ["0, 0, 0.0, 0.98, 1, 500.0, 1.0, 1.00, 1.00"], "line 62: “0” is not a frame"),
        (0, [], "no frame with a face"),
    ],
)
def test_a_file_that_does_not_fit_is_refused(study, filmed, tmp_path, frames, extra, cause):
    with pytest.raises(LabError, match=cause):
        import_source(openface(tmp_path / "face.csv", frames, extra), study, attach=filmed)
    assert not list(tmp_path.rglob(FACE_FEATURES))


def test_a_later_refusal_ends_their_use(study, attached, tmp_path):
    assert "face_AU12_r" in toadstool.open_study(study.path).measures()
    without = record(study, "1", 2, video=False, visit=2)
    assert "face_AU12_r" not in toadstool.open_study(study.path).measures()
    with pytest.raises(LabError, match="no facial features"):
        toadstool.open_session(attached).facial_features()
    for folder, cause in ((attached, "since refused"), (without, "not given"), (None, "belong to")):
        with pytest.raises(LabError, match=cause):
            import_source(tmp_path / "face.csv", study, attach=folder)


def test_withdrawing_the_video_removes_them_everywhere(study, attached, tmp_path):
    toadstool.open_study(study.path).measures()
    assert withdraw(study, "1", video_only=True).complete
    catch_up(study)
    files = (file for file in tmp_path.rglob("*") if file.is_file())
    assert [file.name for file in files if b"AU12" in file.read_bytes()] == ["face.csv"]
    assert not damage(attached)
    with pytest.raises(LabError, match="withdrawn"):
        import_source(tmp_path / "face.csv", study, attach=attached)
