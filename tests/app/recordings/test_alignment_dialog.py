import numpy as np
import pytest

from acquisition.storage.checksums import seal
from acquisition.storage.video import Encoder, write_video
from analysis.export import export_study
from analysis.export.options import ExportOptions
from analysis.session import Session
from tests.app.recordings.operating import WAIT, click, dialog, review, show_frames
from tests.wrists import jolted_session


def test_a_reviewer_sees_undoes_and_sets_the_alignment(qtbot, study, show):
    folder, _, _ = jolted_session(study, late=2, imported=True)
    details = show().browser.details
    click(details.align)
    asked = dialog(details)

    def first_sample_once_shown(words):
        qtbot.waitUntil(lambda: words in asked.state.text(), timeout=WAIT)
        return Session.open(folder).stream("eda").index[0]

    assert first_sample_once_shown("4 of 4 stages") == pytest.approx(0, abs=1 / 60)
    click(asked.undo)
    assert first_sample_once_shown("was undone") == 2
    asked.offset.setValue(-1.25)
    click(asked.go)
    assert first_sample_once_shown("by hand") == 0.75
    qtbot.waitUntil(lambda: "by hand, by −1.250 s" in details.text.toPlainText(), timeout=WAIT)
    click(asked.automatic)
    assert first_sample_once_shown("buttons move") == pytest.approx(0, abs=1 / 60)
    click(asked.cancel)


def test_the_game_video_is_read_after_its_frames_have_been_moved(qtbot, study, show, tmp_path):
    folder, _, _ = jolted_session(study, imported=True)
    stored, encoder = Session.open(folder).as_stored().game_track.time, Encoder.for_game()
    grey = encoder.encode(np.full((240, 256, 3), 99, np.uint8))
    write_video(folder / "game.mkv", ((time, grey) for time in stored))
    seal(folder)
    moved = Session.open(folder).game_track.time
    frame = int(np.abs((moved - moved[0]) - (stored - stored[0])).argmax())
    assert abs(moved[frame] - stored[frame]) > 0.1

    view = review(qtbot, show())
    view.player.seek(moved[frame])
    assert show_frames(qtbot, view) == [frame]
    assert view.panes[0].image.pixelColor(0, 0).red() == 99
    options = ExportOptions(format="frames", frames_of="game", frames_rate=1)
    export_study(study, tmp_path / "frames", options)
    assert (np.load(next(tmp_path.rglob("game.npy"))) == 99).all()
