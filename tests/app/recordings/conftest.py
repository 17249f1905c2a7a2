import shutil

import pytest
from PySide6.QtCore import QObject, QUrl, Slot
from PySide6.QtGui import QDesktopServices

from acquisition.storage.checksums import seal
from acquisition.storage.session import new_id
from acquisition.storage.session_reader import load_session, ram_blocks
from acquisition.storage.session_writer import write_session
from acquisition.storage.study_folder import StudyFolder
from analysis.session import Session
from app.recordings.tab import RecordingsTab
from tests.app.recordings.operating import settle
from tests.synthetic import make_session
from tests.two_conditions import make_blocks_session, two_condition_study


@pytest.fixture(scope="session")
def played(tmp_path_factory):
    return make_session(StudyFolder.open_or_create(tmp_path_factory.mktemp("played") / "study"))


@pytest.fixture
def add(played, study):
    """Add a copy of one synthetic session to the study, with changes."""

    def add(participant="1", edit=None, **info):
        folder = shutil.copytree(played, study.new_session_path(participant))
        session = load_session(folder)
        own = {"participant": participant, "session_id": new_id()}
        session.info = session.info.model_copy(update=own | info)
        if edit:
            edit(session)
        write_session(folder, session, ram_blocks(played, 0, len(session.game.time)))
        seal(folder)
        return folder

    return add


@pytest.fixture
def blocks(tmp_path):
    """A session with practice, the hard block with its pause, and then the easy one."""
    study = two_condition_study(tmp_path / "blocks")
    folder = make_blocks_session(study, order=("hard", "easy"), frames=60, operator="Op")
    return study, Session.open(folder)


@pytest.fixture
def show(qtbot, study):
    """Show the tab on the study as it is now."""
    tab = RecordingsTab()
    qtbot.addWidget(tab)

    def show(demo=False, study=study):
        tab.resize(1366, 700)
        tab.show()
        tab.set_study(study, demo=demo)
        settle(qtbot, tab)
        return tab

    return show


@pytest.fixture
def opened_outside(qapp):
    """The files that the desktop was asked to open."""
    paths = []

    class Desktop(QObject):
        @Slot(QUrl)
        def take(self, url):
            paths.append(url.toLocalFile())

    desktop = Desktop()
    QDesktopServices.setUrlHandler("file", desktop, "take")
    yield paths
    QDesktopServices.unsetUrlHandler("file")
