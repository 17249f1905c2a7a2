import subprocess
import sys

import pytest
from PySide6.QtCore import QObject
from shiboken6 import delete

from acquisition.error_log import start_error_log
from acquisition.storage.study_folder import StudyFolder
from app import tabs
from app.jobs import in_turn
from app.window import MainWindow
from tests.at_the_window import PATIENCE, on_screen

PRELOAD = """
import gc, pkgutil
from PySide6.QtCore import QObject
from PySide6.QtWidgets import QApplication
from app.launch import PRELOADED
app = QApplication([])
list(map(pkgutil.resolve_name, PRELOADED))
print([each for each in gc.get_objects() if isinstance(each, QObject) and each is not app])
"""


@pytest.fixture
def window(qtbot, study):
    window = MainWindow()
    qtbot.addWidget(window)
    window.open_study(study.path)
    window.show()
    return window


def test_what_loads_on_a_thread_makes_no_qt_object():
    assert subprocess.check_output([sys.executable, "-c", PRELOAD], text=True).strip() == "[]"


def test_a_hidden_tab_catches_up_when_it_is_visited(qtbot, window, tmp_path):
    tab = window.others["Recordings"]
    qtbot.waitUntil(window.session.start_page.start.hasFocus, timeout=PATIENCE)
    window.tabs.setCurrentWidget(tab)
    qtbot.waitUntil(lambda: "No sessions yet" in on_screen(), timeout=PATIENCE)
    qtbot.waitUntil(lambda: tab.content.isAncestorOf(window.focusWidget()), timeout=PATIENCE)

    window.open_study(StudyFolder.open_or_create(tmp_path / "other").path)
    qtbot.waitUntil(lambda: tab.content.browser is None, timeout=PATIENCE)
    window.tabs.setCurrentWidget(tab)
    assert tab.content.browser is not None

    window.session._set_active(True)
    assert "A session is being recorded" in on_screen()
    window.tabs.setCurrentWidget(window.session)
    window.session._set_active(False)
    assert tab.content.browser is None
    window.tabs.setCurrentWidget(tab)
    qtbot.waitUntil(lambda: "No sessions yet" in on_screen(), timeout=PATIENCE)


def test_a_tab_that_cannot_load_says_so_and_keeps_the_traceback(
    qtbot, window, monkeypatch, private_home
):
    start_error_log()
    monkeypatch.setitem(tabs.TABS, "Signals", "app.no_such_tab:Tab")
    window.tabs.setCurrentWidget(window.others["Signals"])
    qtbot.waitUntil(lambda: "This tab cannot be loaded" in on_screen(), timeout=PATIENCE)
    assert "no_such_tab" in (private_home / "error.log").read_text()


def test_turns_come_in_order_and_skip_what_was_deleted(qtbot):
    calls, kept, deleted = [], QObject(), QObject()
    for number, owner in enumerate((kept, deleted, kept)):
        in_turn(owner, lambda number=number: calls.append(number))
    delete(deleted)
    assert not calls
    qtbot.waitUntil(lambda: calls == [0, 2], timeout=PATIENCE)
