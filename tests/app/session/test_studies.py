"""The window before a session: choosing a study, and what can be wrong with it."""

import subprocess
import sys
import threading

from PySide6.QtCore import Qt, QUrl
from PySide6.QtWidgets import QFileDialog, QMenu

from acquisition.error_log import start_error_log
from acquisition.machine import home
from acquisition.storage.backup import catch_up
from acquisition.storage.restoring import repair
from acquisition.storage.study_folder import StudyFolder
from app.launch import report
from app.manual import Manual
from app.studies import demo_study
from tests.at_the_window import on_screen, protocol
from tests.tiny_sessions import keeping_copies, record, spoil


def test_a_new_study_is_created_and_remembered(operator, tmp_path):
    operator.open()
    operator.click("Create a study")
    dialog = operator.page(QFileDialog)
    dialog.setDirectory(str(tmp_path))
    operator.qtbot.keyClicks(dialog.focusWidget(), "R&D")
    dialog.accept()
    operator.click("Two conditions")
    operator.click("Create study")
    operator.sees("A new participant")
    assert len(StudyFolder(tmp_path / "R&D").definition().conditions) == 2
    operator.go_home()

    operator.open()
    operator.click("R&&D")
    assert operator.window.study.path.name == "R&D"


def test_a_folder_without_a_study_is_left_alone_unless_asked(operator, tmp_path):
    operator.open(tmp_path)
    operator.sees("is not a study")
    operator.click("Cancel")
    assert operator.window.study is None and not list(tmp_path.iterdir())


def test_a_mistake_is_shown_with_its_key_until_it_is_corrected(operator, study):
    (study.path / "study.toml").write_text("[devices]\ncamera_rate = 900")
    operator.open(study.path)
    operator.sees("devices.camera_rate")
    assert operator.buttons("Edit the study file") and not operator.buttons("Start the session")
    (study.path / "study.toml").write_text('[study]\nparticipant_prefix = "P"')
    operator.press(operator.buttons("Reload")[0])
    operator.until(lambda: operator.buttons("Start the session"))
    assert operator.window.session.start_page.participant.text() == "P1"
    assert "camera_rate" not in on_screen()


def test_a_second_instance_is_told_and_cannot_start(operator, study):
    with study.locked():
        operator.open(study.path)
        operator.sees("Another Toadstool Lab is recording")
        operator.click("Start the session")
        operator.until(lambda: not operator.window.session.active)
        assert operator.running is None and "Another Toadstool Lab" in on_screen()


def test_two_displays_need_a_second_one(operator, study):
    operator.open(study.path)
    operator.sees("A new participant")
    operator.click("Two displays")
    operator.click("Start the session")
    operator.sees("There is no second display.")


def test_an_uncaught_failure_is_put_in_words(operator):
    start_error_log()
    operator.open()
    thread = threading.Thread(target=report, args=(operator.window, ValueError("<b>odd")))
    thread.start()
    thread.join()
    operator.sees("Unexpected ValueError: <b>odd.")
    assert "ValueError" in (home() / "error.log").read_text()


def test_a_page_that_cannot_be_built_lets_go_of_the_session(operator, monkeypatch):
    def broken(*arguments):
        raise ValueError("no monitor")

    monkeypatch.setattr("app.session.running.Monitor", broken)
    operator.open_demo(protocol())
    monkeypatch.setattr(sys, "excepthook", lambda _, error, __: report(operator.window, error))
    operator.click("Start the session")
    operator.sees("Unexpected ValueError: no monitor.")
    operator.until(lambda: operator.buttons("Start the session"))
    with operator.study.locked():
        assert operator.window.close()


def test_the_demo_is_the_default_protocol_cut_short():
    phases = demo_study().definition().phases
    assert len(phases) == 9 and [p.seconds for p in phases if p.seconds] == [12, 15, 60]


def test_the_window_opens_without_the_heavy_libraries():
    heavy = "{'pyqtgraph', 'scipy', 'cv2', 'av', 'pylsl', 'pygame', 'app.recordings.tab'}"
    code = f"import sys, app.launch; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_the_training_tabs_can_be_hidden_for_good(operator, study):
    def tabs():
        bar = operator.window.tabs
        return [bar.tabText(at) for at in range(bar.count()) if bar.isTabVisible(at)]

    operator.open(study.path)
    operator.sees("A new participant")
    menu: QMenu = operator.buttons("Study: ")[0].menu()
    menu.aboutToShow.emit()
    next(item for item in menu.actions() if item.text() == "Hide the training tabs").trigger()
    operator.until(lambda: "Agents" not in tabs())
    operator.go_home()
    operator.open(study.path)
    operator.sees("A new participant")
    assert tabs() == ["Session", "Recordings", "Signals"]


def test_help_opens_the_guide_and_follows_its_links(operator):
    operator.open()
    operator.key(Qt.Key.Key_F1)
    text = operator.page(Manual).text
    assert text.toPlainText().startswith("Operator's guide")
    text.anchorClicked.emit(QUrl("checklist.md"))
    assert text.toPlainText().startswith("Session checklist")
    text.anchorClicked.emit(QUrl("operator-guide.md#when-something-goes-wrong"))
    assert text.verticalScrollBar().value() > text.verticalScrollBar().maximum() / 2


def test_the_warning_about_the_second_copy_goes_with_its_cause(operator, tmp_path):
    study = keeping_copies(tmp_path / "study", tmp_path / "copy")
    folder = record(study, "1", 1)
    catch_up(study)
    spoil(folder / "session.h5")
    operator.open(study.path)
    operator.sees("second copy is not up to date")
    repair(study)
    operator.click("Reload")
    operator.until(operator.window.session.start_page.backup.isHidden)
