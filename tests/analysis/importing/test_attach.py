import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from acquisition.events import Event
from acquisition.storage.session_reader import load_session
from acquisition.storage.study_folder import StudyFolder
from analysis.importing import import_source
from analysis.importing.attach import match_tags
from analysis.verify import verify_session
from protocol.errors import LabError
from tests.sources import START, contents, write_e4
from tests.synthetic import make_session


def recorded(study, *events):
    def edit(session):
        session.events = [*events, *(e for e in session.events if e.detail != "baseline")]

    return make_session(study, frames=20, video=False, start_unix=START + 5, edit=edit)


def test_a_recording_is_placed_by_unix_time_and_nothing_is_lost(tmp_path):
    text = '[study]\nbackup_folder = "../copies"\n'
    study = StudyFolder.open_or_create(tmp_path / "study", text)
    folder, e4 = recorded(study), write_e4(tmp_path / "e4")
    before = load_session(folder)
    assert import_source(e4, study, attach=folder).sessions == [folder]
    after = load_session(folder)
    bvp = after.streams["bvp"]
    assert (bvp.time[0], bvp.values[0]) == (0, 5 * 64 / 100)
    assert bvp.time[-1] <= before.info.duration == after.info.duration
    assert bvp.fit.origin == "attached"
    assert np.array_equal(after.streams["bvp_earlier"].values, before.streams["bvp"].values)
    assert verify_session(folder) == []
    (copy,) = (tmp_path / "copies").rglob("session.h5")
    assert copy.read_bytes() == (folder / "session.h5").read_bytes()
    assert "already in" in import_source(e4, study, attach=folder).notices[0]


def test_two_seconds_of_overlap_do_not_displace_a_complete_stream(tmp_path, study):
    folder = recorded(study)
    before = load_session(folder).streams["bvp"]
    import_source(write_e4(tmp_path / "e4", seconds=7), study, attach=folder)
    streams = load_session(folder).streams
    assert np.array_equal(streams["bvp"].values, before.values)
    assert (len(streams["bvp_attached"].time), streams["bvp_attached"].spec.part_of) == (128, "bvp")


def test_nothing_from_before_consent_is_attached(tmp_path, study):
    folder = recorded(
        study, Event(0.0, "phase_start", "consent"), Event(3.0, "phase_end", "consent")
    )
    import_source(write_e4(tmp_path / "e4", tags=[START + 6, START + 9]), study, attach=folder)
    session = load_session(folder)
    attached = [each for each in session.streams.values() if each.fit.origin == "attached"]
    assert min(each.time[0] for each in attached) == 3
    assert [e.time for e in session.events if e.name == "wristband_button"] == [4]


@pytest.mark.parametrize("name", ["wristband_button", "marker"])
def test_tags_correct_a_wristband_clock_that_is_ahead(tmp_path, study, name):
    folder = recorded(study, Event(2.0, name), Event(9.0, name), Event(6.0, "marker"))
    e4 = write_e4(tmp_path / "e4", tags=[START + 5 + 2 + 3.25, START + 5 + 9 + 3.25])
    import_source(e4, study, attach=folder)
    session = load_session(folder)
    assert session.streams["bvp"].time[0] == 0
    assert session.streams["bvp"].values[0] == (5 + 3.25) * 64 / 100
    assert [e.time for e in session.events if e.name == "wristband_button"] == [2, 9]


def test_no_overlap_shows_both_ranges_and_changes_nothing(tmp_path, study):
    folder = recorded(study)
    before = contents(study)
    with pytest.raises(LabError, match=r"13:26:40 to .*13:27:29 UTC.*12:26:45 to .*12:26:59 UTC"):
        import_source(write_e4(tmp_path / "e4", START + 3600), study, attach=folder)
    assert contents(study) == before


def test_a_damaged_session_is_not_sealed_anew(tmp_path, study):
    folder = recorded(study)
    (folder / "game.mkv").write_bytes(b"")
    with pytest.raises(LabError, match=r"game\.mkv has changed"):
        import_source(write_e4(tmp_path / "e4"), study, attach=folder)


@given(st.floats(-100, 100), st.integers(0, 1000))
def test_the_clock_error_is_found_among_unrelated_markers(error, seed):
    random = np.random.default_rng(seed)
    presses = np.cumsum(random.uniform(60, 600, 4))
    marks = np.r_[presses + random.uniform(-0.2, 0.2, 4), random.uniform(0, 2400, 5)]
    assert np.median(match_tags(presses + error, marks)) == pytest.approx(-error, abs=0.3)


def test_one_far_marker_moves_nothing():
    assert len(match_tags(np.array([100.0]), np.array([140.0]))) == 0
