"""The main window: the open study and its tabs."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QCloseEvent
from PySide6.QtWidgets import QMenu, QStackedWidget, QTabWidget, QWidget

from acquisition.storage.study_folder import StudyFolder
from app.controls import bind
from app.jobs import Background
from app.manual import Manual, show_about
from app.places import open_outside
from app.session.tab import SessionTab
from app.studies import (
    TemplateDialog,
    Welcome,
    ask_for_folder,
    demo_study,
    note_opened,
    recent_studies,
)
from app.tabs import TABS, TRAINING, LazyTab, Tab
from app.widgets import Banner, button, column, confirm, discard, label, literal, row, show_error
from protocol.errors import LabError
from protocol.study_file import template_text

if TYPE_CHECKING:
    from app.study_editor.editor import StudyEditor

_SIZE = (1440, 860)


class MainWindow(QWidget):
    """Shows the welcome page until a study is open, then its tabs."""

    failed = Signal(str)
    """Emit this from any thread to show a failure that nothing else has handled."""

    def __init__(self) -> None:
        super().__init__()
        self.setWindowTitle("Toadstool Lab")
        self.study: StudyFolder | None = None
        self.editor: StudyEditor | None = None
        self._demo = False
        self._may_close = False
        self._disk = Background(self)

        self.welcome = Welcome()
        self.welcome.create_asked.connect(self._ask_to_create)
        self.welcome.open_asked.connect(self._ask_to_open)
        self.welcome.restore_asked.connect(self._ask_to_restore)
        self.welcome.demo_asked.connect(self.open_demo)
        self.welcome.help_asked.connect(self._help)
        bind(self, "F1", self._help)
        self.welcome.chosen.connect(self.open_study)

        self.session = SessionTab(lambda: self._working)
        self.session.active_changed.connect(self._note_recording)
        self.session.edit_asked.connect(self.edit_study)
        self.session.rehearsal_asked.connect(self._rehearse)
        self.session.study_read.connect(lambda read: self._show_training(read.study.show_training))
        self.tabs = QTabWidget()
        self.tabs.addTab(self.session, "Session")
        self.others = {title: LazyTab(title) for title in TABS}
        for title, tab in self.others.items():
            self.session.alarmed.connect(tab.alarms.say)
            tab.loaded.connect(self._visit_tab)
            self.tabs.addTab(tab, title)
        self.tabs.currentChanged.connect(self._show_tab)
        self.tabs.setCornerWidget(self._corner())

        self.failure = Banner("fail")
        self.failure.add_action(button("Dismiss", self.failure.hide))
        self.failure.hide()
        self.failed.connect(self.failure.say)
        self._pages = QStackedWidget()
        self._pages.addWidget(self.welcome)
        self._pages.addWidget(self.tabs)
        self.session.covered.connect(self._pages.setHidden)
        self.setLayout(column(self.failure, self._pages))

    def show_fitted(self) -> None:
        """Show the window at a comfortable size, or maximised on a small display."""
        room = self.screen().availableSize()
        self.resize(min(_SIZE[0], room.width() - 40), min(_SIZE[1], room.height() - 60))
        if room.width() <= _SIZE[0] or room.height() <= _SIZE[1]:
            self.showMaximized()
        else:
            self.show()

    def open_study(self, path: Path) -> None:
        """Open the study in a folder, or offer to create one there."""
        try:
            study = StudyFolder(path)
        except LabError:
            TemplateDialog(self, path, partial(self.create_study, path)).open()
        else:
            self._disk.run(partial(note_opened, study), lambda _: None, self.failed.emit)
            self._use(study, demo=False)

    def create_study(self, path: Path, template: str = "toadstool") -> None:
        """Make a study from a template, and open it. An existing one is only opened."""
        try:
            StudyFolder.open_or_create(path, template_text(template))
        except OSError as error:
            show_error(self, error)
        else:
            self.open_study(path)

    def open_demo(self) -> None:
        """Open the demo study, whose devices and player are simulated."""
        self._use(demo_study(), demo=True)

    def edit_study(self) -> None:
        """Show the editor in place of the tabs, so that no session starts meanwhile."""
        from app.study_editor.editor import StudyEditor

        assert self.study
        self.editor = StudyEditor(self.study)
        self.editor.closed.connect(self._close_editor)
        self._pages.addWidget(self.editor)
        self._pages.setCurrentWidget(self.editor)
        self.tabs.setEnabled(False)  # or a page that is still loading would take the keyboard

    def _close_editor(self) -> None:
        self.tabs.setEnabled(True)
        self._pages.setCurrentWidget(self.tabs)
        discard(self._pages, self.editor)
        self.editor = None
        self._show_tab()

    def _use(self, study: StudyFolder, *, demo: bool) -> None:
        self.study, self._demo = study, demo
        name = "Demo" if demo else study.path.name
        self.setWindowTitle(f"{name} – Toadstool Lab")
        short = self.fontMetrics().elidedText(name, Qt.TextElideMode.ElideMiddle, 300)
        self._study_button.setText(literal(f"Study: {short}"))
        for tab in self.others.values():
            tab.put_away(recording=False)
        self._rehearse(False)
        self.tabs.setCurrentWidget(self.session)
        self._pages.setCurrentWidget(self.tabs)

    def _rehearse(self, rehearsal: bool) -> None:
        assert self.study
        self._badge.setText(
            f"{'Demo' if self._demo else 'Rehearsal'}: devices and player are simulated"
        )
        self._badge.setVisible(self._demo or rehearsal)
        self.session.set_study(self.study, demo=self._demo, rehearsal=rehearsal)

    def _corner(self) -> QWidget:
        self._badge = label(role="badge")
        self._study_button = button("Study", role="quiet")
        self._menu = QMenu(self)
        self._menu.aboutToShow.connect(self._fill_menu)
        self._study_button.setMenu(self._menu)
        helping, menu = button("Help", role="quiet"), QMenu(self)
        menu.addAction("Operator's guide\tF1", self._help)
        menu.addAction("About Toadstool Lab", partial(show_about, self))
        helping.setMenu(menu)
        corner, layout = QWidget(), row(self._badge, self._study_button, helping)
        layout.setAlignment(self._badge, Qt.AlignmentFlag.AlignVCenter)
        layout.setContentsMargins(0, 2, 8, 2)
        corner.setLayout(layout)
        return corner

    def _fill_menu(self) -> None:
        assert self.study
        self._menu.clear()
        self._menu.addAction("Edit the study", self.edit_study).setEnabled(not self.session.active)
        self._menu.addAction("Show the folder", partial(open_outside, self, self.study.path))
        shown = self.tabs.isTabVisible(self.tabs.indexOf(self.others[TRAINING[0]]))
        training = f"{'Hide' if shown else 'Show'} the training tabs"
        self._menu.addAction(training, partial(self._choose_training, not shown))
        self._menu.addSeparator()
        switches = [
            self._menu.addAction("Create a study…", self._ask_to_create),
            self._menu.addAction("Open a study…", self._ask_to_open),
            self._menu.addAction("Restore a study…", self._ask_to_restore),
            self._menu.addAction("Try the demo", self.open_demo),
            self._menu.addSeparator(),
        ]
        for path in recent_studies():
            if path != self.study.path:
                action = self._menu.addAction(literal(str(path)), partial(self.open_study, path))
                switches.append(action)
        for action in switches:
            action.setEnabled(not self.session.active and not self._working)

    def _help(self) -> None:
        Manual(self).show()

    def _show_training(self, shown: bool) -> None:
        for title in TRAINING:
            wanted = shown or title == self._working
            self.tabs.setTabVisible(self.tabs.indexOf(self.others[title]), wanted)

    def _choose_training(self, shown: bool) -> None:
        from app.study_editor.disk import change_detail

        assert self.study
        write = partial(change_detail, self.study, "show_training", shown)
        self._disk.run(write, lambda _: self._show_training(shown), self.failed.emit)

    def _ask_to_create(self) -> None:
        ask_for_folder(self, self.open_study, new=True)

    def _ask_to_open(self) -> None:
        ask_for_folder(self, self.open_study, new=False)

    def _ask_to_restore(self) -> None:
        from app.custody.dialogs import RestoreDialog

        RestoreDialog(self, self.open_study).open()

    def _show_tab(self) -> None:
        if self.tabs.currentWidget() is self.session:
            self.session.refresh()
        self._visit_tab()

    def _visit_tab(self) -> None:
        if isinstance(tab := self.tabs.currentWidget(), LazyTab):
            tab.visit(self.study, demo=self._demo, recording=self.session.active)

    def _note_recording(self, active: bool) -> None:
        if active:
            for tab in self.others.values():
                tab.put_away(recording=True)
        self._visit_tab()

    @property
    def _loaded(self) -> dict[str, Tab]:
        return {title: tab.content for title, tab in self.others.items() if tab.content}

    @property
    def _working(self) -> str:
        """The title of a tab in which heavy work is running, if there is one."""
        return next((title for title, tab in self._loaded.items() if tab.busy), "")

    def closeEvent(self, event: QCloseEvent) -> None:
        if self.editor and self.editor.unsaved:
            event.ignore()
            self.editor.ask_to_discard(self._discard_and_close)
            return
        if self._may_close or not (self.session.active or self._working):
            self.session.dismiss()
            return
        event.ignore()
        if self.session.active:
            self.tabs.setCurrentWidget(self.session)
            self.session.ask_to_leave(self._close_now)
        else:
            detail = f"Work in the {self._working} tab is still running. Closing stops it."
            confirm(self, "Close Toadstool Lab?", detail, "Close", self._close_now)

    def _discard_and_close(self) -> None:
        self._close_editor()
        self.close()

    def _close_now(self) -> None:
        self._may_close = True
        self.close()
