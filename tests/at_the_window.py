"""Works the main window as a person does: by what is written on what can be seen."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QAbstractButton, QApplication, QLabel

from acquisition.machine import home
from acquisition.storage.session_reader import load_session
from acquisition.storage.study_folder import StudyFolder
from app.session.participant.answers import Choices
from app.session.participant.consent import ConsentPage
from app.session.participant.forms import FormPage
from app.window import MainWindow

PATIENCE = 60_000


def protocol(*, rest=1.0, play=2.0, extra=""):
    """A study file with every kind of phase, whose timed ones last seconds."""
    kinds = {"check": 0, "consent": 0, "questionnaire": 0, "warmup": 0.5, "rest": rest}
    kinds |= {"instructions": 0, "play": play, "wrapup": 0}
    text = "[devices]\ncamera_width = 320\ncamera_height = 240\ncamera_rate = 15\n" + extra
    for kind, seconds in kinds.items():
        text += f'\n[[phases]]\nname = "{kind}"\nkind = "{kind}"\ntitle = "{kind.title()}"\n'
        text += f'operator = "Do the {kind}."\nparticipant = "This is the {kind}."\n'
        text += f"minutes = {seconds / 60}\n" if seconds else ""
    return text


def visible(kind):
    return [w for w in QApplication.allWidgets() if isinstance(w, kind) and w.isVisible()]


def on_screen():
    """All the text that any window shows."""
    return "\n".join(shown.text() for shown in visible(QLabel))


class Operator:
    def __init__(self, qtbot):
        self.qtbot = qtbot
        self.window = None

    def open(self, study=None):
        self.window = MainWindow()
        if study:
            self.window.open_study(study)
        self.window.resize(1366, 700)
        self.window.show()

    def open_demo(self, text):
        self.study = StudyFolder.open_or_create(home() / "demo", text)
        self.open()
        self.click("Try the demo")

    def go_home(self):
        if self.window and self.window.session.running:
            self.window.session.running.ending.stage = ""
            self.window.session._leave(lambda: None)
        if self.window:
            self.until(lambda: not self.window.session._background.busy)
            self.window.hide()
            self.window.deleteLater()

    @property
    def running(self):
        return self.window.session.running

    @property
    def view(self):
        return self.running.conductor.view()

    def until(self, condition):
        try:
            self.qtbot.waitUntil(lambda: bool(condition()), timeout=PATIENCE)
        except self.qtbot.TimeoutError:
            raise AssertionError(f"It never happened. The screen says:\n{on_screen()}") from None

    def sees(self, text):
        self.until(lambda: text in on_screen())

    def buttons(self, text):
        return [b for b in visible(QAbstractButton) if b.text().startswith(text) and b.isEnabled()]

    def click(self, text):
        self.until(lambda: self.buttons(text))
        [button] = self.buttons(text)
        self.press(button)

    def press(self, button):
        middle = button.rect().center()
        middle.setX(10)
        self.qtbot.mouseClick(button, Qt.MouseButton.LeftButton, pos=middle)

    def key(self, key, modifier=Qt.KeyboardModifier.NoModifier):
        self.until(QApplication.activeWindow)
        self.qtbot.keyClick(QApplication.activeWindow(), key, modifier)

    def type(self, text):
        self.qtbot.keyClicks(self.window.focusWidget(), text)

    def page(self, kind):
        self.until(lambda: visible(kind))
        return visible(kind)[0]

    def start(self, displays="All in this window"):
        self.sees("A new participant")
        self.click(displays)
        self.click("Start the session")
        self.sees("Do the check.")

    def consent(self, *, data=True, video=True):
        self.until(lambda: {device.state for device in self.view.devices} == {"live"})
        self.click("Next: Consent")
        page = self.page(ConsentPage)
        self.press(page.data.buttons[not data])
        if data:
            self.press(page.video.buttons[not video])
            self.qtbot.keyClicks(page.signing.name, "Typed Name")
        self.click("Continue")

    def answer(self):
        for field in self.page(FormPage).fields.values():
            if isinstance(field, Choices):
                self.press(field.buttons[1])
            else:
                self.qtbot.keyClicks(field, "27")
        self.click("Continue")

    def start_play(self):
        """Start play, overriding what a few seconds of signal on a busy computer may fail."""
        self.click("Start play")
        if self.running.controls.prompt.isVisible():
            self.type("a test")
            self.click("Override and start play")
        self.until(lambda: self.view.game.frames)

    def saved(self):
        [listed] = self.study.sessions()
        return listed.folder, load_session(listed.folder)
