import pytest

from acquisition.storage.checksums import seal
from acquisition.storage.session_reader import load_session, ram_blocks
from acquisition.storage.session_writer import write_session
from analysis.verify import verify_session
from protocol.errors import LabError
from tests.synthetic import make_session
from tests.two_conditions import make_blocks_session, two_condition_study


def test_a_whole_session_passes(study):
    assert verify_session(make_session(study, frames=120)) == []


def test_an_annotation_that_cannot_be_read_is_named(study):
    ((folder := make_session(study, frames=6)) / "notes.json").write_text("[{")
    assert verify_session(folder) == ["notes.json is damaged."]


def test_what_differs_from_the_replay_is_named_even_under_fresh_checksums(study):
    folder = make_session(study, frames=120)
    session, (ram,) = load_session(folder), ram_blocks(folder)
    ram[40, 7] ^= 1
    session.events = [event for event in session.events if event.name != "life_lost"]
    session.info.blocks[0].scorecard.stage_deaths = 0
    session.video.time = session.video.time[:-1]
    write_session(folder, session, [ram])
    seal(folder)
    video, memory, events, results = verify_session(folder)
    assert video.startswith("face.mkv has 61 frames")
    assert "on 1 frames, first on frame 40" in memory
    assert "life_lost" in events
    assert "0 deaths" in results


def test_each_block_is_replayed_under_its_own_rules(tmp_path):
    folder = make_blocks_session(two_condition_study(tmp_path / "study"), frames=30)
    session, (ram,) = load_session(folder), ram_blocks(folder)
    ram[-1, 7] ^= 1
    write_session(folder, session, [ram])
    seal(folder)
    (problem,) = verify_session(folder)
    assert "“play/hard”" in problem and f"first on frame {len(ram) - 1}" in problem


def test_damaged_and_lost_files_are_named(study):
    folder = make_session(study, frames=30)
    (folder / "face.mkv").unlink()
    (folder / "game.mkv").write_bytes(b"not a video")
    problems = " ".join(verify_session(folder))
    assert "face.mkv is missing" in problems
    assert "game.mkv has changed" in problems
    assert "game.mkv cannot be read" in problems
    (folder / "session.h5").write_bytes(b"not a session")
    assert "cannot be read" in verify_session(folder)[-1]


def test_a_folder_without_a_session_is_an_error(tmp_path):
    with pytest.raises(LabError, match="no session"):
        verify_session(tmp_path)
