import csv
import shutil
import time

from PySide6.QtWidgets import QLineEdit

from acquisition.storage.study_folder import StudyFolder
from app.window import MainWindow
from tests.app.recordings.operating import WAIT, click, click_text, dialog, settle
from tests.tiny_sessions import keeping_copies, listed, record, spoil, traces


def test_damage_doubt_and_a_refused_video_are_each_offered_their_remedy(qtbot, show, tmp_path):
    study = keeping_copies(tmp_path / "kept", tmp_path / "disk")
    first = record(study, "1", 1)
    spoil(record(study, "2", 2) / "session.h5")
    study.refuse_video("1", time.time())
    elsewhere = StudyFolder.open_or_create(tmp_path / "elsewhere")
    shutil.copytree(record(elsewhere, "2", 3), study.path / "stranger")
    tab = show(study=study)
    tools = tab.browser.custody

    click(tools.keeper)
    dialog(tab).findChild(QLineEdit).setText("9")
    click_text(dialog(tab), "Keep it")
    settle(qtbot, tab)
    click(tools.video.delete)
    click_text(dialog(tab), "Delete the video")
    assert settle(qtbot, tab).title == "The face video of participant 1 was withdrawn"
    click(tools.repairer)
    assert settle(qtbot, tab).title == "Repaired 1 session"
    assert (listed(study), (first / "face.mkv").exists()) == (["1", "2", "9"], False)
    assert not any(banner.isVisible() for banner in (tools.damage, tools.doubt, tools.video))


def test_a_merge_asks_who_is_who_and_the_history_tells_of_it(qtbot, show, study, tmp_path):
    other = StudyFolder.open_or_create(tmp_path / "other")
    record(study, "1", 1)
    record(other, "1", 2)
    tab = show()
    tab.browser.custody.ask_to_merge(other.path)
    click_text(dialog(tab), "Merge")
    settle(qtbot, tab)
    question = dialog(tab)
    assert not question.go.isEnabled()
    click_text(question, "Someone else, who becomes")
    click(question.go)
    assert (settle(qtbot, tab).title, listed(study)) == ("Merged 1 session", ["1", "1-2"])

    click(tab.browser.custody.history)
    history = dialog(tab)
    qtbot.waitUntil(lambda: len(history.table.cells) == 3, timeout=WAIT)
    history.participant.setText("1-2")
    history.save(file := tmp_path / "history.csv")
    qtbot.waitUntil(lambda: not tab.findChildren(type(history)), timeout=WAIT)
    (row,) = csv.DictReader(file.read_text(encoding="utf-8").splitlines())
    assert (row["Action"], row["Participants"]) == ("recorded", "1-2")


def test_a_lost_study_is_restored_from_the_first_page(qtbot, tmp_path):
    record(lost := keeping_copies(tmp_path / "lost", tmp_path / "disk"), "1", 1)
    shutil.rmtree(lost.path)
    qtbot.addWidget(window := MainWindow())
    window.show()
    click_text(window.welcome, "Restore a study…")
    restoring = dialog(window)
    restoring.source.setText(str(tmp_path / "disk"))
    restoring.target.setText(str(tmp_path / "new"))
    click(restoring.go)
    qtbot.waitUntil(lambda: not restoring.activity.busy, timeout=WAIT)
    click_text(restoring, "Open the study")
    assert len(traces(window.study.path, 1)) == 4
