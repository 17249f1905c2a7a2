"""The application's side of `benchmarks.window`: it launches, then does what a user would."""

import sys
from pathlib import Path

from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractItemView, QApplication, QLineEdit, QTabWidget

from app import launch
from benchmarks.stalls import Watch

_ROWS = 6
"""How many of a list's rows are tried."""


def visit(watch: Watch, title: str, name: str) -> None:
    tabs = watch.window.tabs
    with watch.action(f"{title}: {name}"):
        tabs.setCurrentIndex([tabs.tabText(n) for n in range(tabs.count())].index(title))
        watch.until(lambda: getattr(tabs.currentWidget(), "content", True))


def dialog(watch: Watch, title: str, opener: str, seconds: float = 0.1) -> None:
    with watch.action(f"{title}: dialog {opener}"):
        watch.click(opener)
        watch.until(QApplication.activeModalWidget)
        watch.pause(seconds)
        watch.close_dialog()


def job(watch: Watch, name: str, start: list[str], stop: str, seconds: float = 1) -> None:
    with watch.action(f"{name}, start and cancel"):
        for text in start:
            watch.click(text)
        watch.pause(seconds)
        for button in watch.buttons(stop)[-1:]:
            watch.press(button)
        watch.finish_jobs()


def rows(watch: Watch, name: str, title: str, most: int = _ROWS) -> QAbstractItemView:
    """Select a list's first rows in turn."""
    [view] = [each for each in watch.shown(QAbstractItemView) if each.accessibleName() == name]
    for number in range(min(view.model().rowCount(), most)):
        with watch.action(title):
            view.setCurrentIndex(view.model().index(number, 0))
    return view


def views(watch: Watch, title: str) -> None:
    """Turn to each page of the tabs within the current one."""
    for tabs in watch.shown(QTabWidget)[1:]:
        for number in range(tabs.count()):
            with watch.action(title):
                tabs.setCurrentIndex(number)


def record(watch: Watch) -> None:
    dialog(watch, "Session", "Devices…", 2)
    with watch.action("Session: start"):
        watch.click("All in this window")
        watch.click("Start the session")
        running = watch.until(lambda: watch.window.session.running)
    view = running.conductor.view
    with watch.action("Session: device check"):
        watch.until(lambda: {each.state for each in view().devices} == {"live"})
        while view().phase.kind == "check":
            watch.click("Next:")
            watch.pause(0.6)
    with watch.action("Session: forms"):
        while view().phase.kind in ("consent", "questionnaire"):
            watch.until(lambda: watch.buttons("Continue"))
            form = running.handover.screen
            for choice in reversed(watch.buttons("")):  # so that each first choice stands
                if choice.isCheckable() and form.isAncestorOf(choice):
                    watch.press(choice)
                    watch.pause(0.01)
            for field in watch.shown(QLineEdit):
                QTest.keyClicks(field, "27")
                watch.pause(0.01)
            step = view().phase
            watch.click("Continue")
            watch.until(lambda step=step: view().phase != step)
    with watch.action("Session: warm-up, baseline and instructions"):
        while watch.until(lambda: view().can_advance) and view().phase.kind != "instructions":
            watch.click("Next:")
            watch.pause(0.6)
    with watch.action("Session: play"):
        watch.click("Start play")
        if running.controls.prompt.isVisible():
            QTest.keyClicks(watch.shown(QLineEdit)[0], "a benchmark")
            watch.click("Override")
        watch.until(lambda: view().phase.kind == "wrapup")
    with watch.action("Session: save"):
        watch.click("Save the session")
        watch.until(lambda: running.ending.stage in ("annotation", "done"))
        if running.ending.stage == "annotation":
            watch.click("Skip the annotation")
        watch.click("Next participant")


def edit(watch: Watch) -> None:
    with watch.action("Editor: open"):
        watch.click("Edit")
        watch.until(lambda: watch.buttons("Save"))
    rows(watch, "Pages", "Editor: each page", 20)
    with watch.action("Editor: close"):
        watch.click("Cancel")


def recordings(watch: Watch) -> None:
    rows(watch, "Sessions", "Recordings: select")
    tab = watch.window.tabs.currentWidget().content
    with watch.action("Recordings: open a session"):
        watch.click("Review")
        review = watch.until(lambda: tab.view)
    with watch.action("Recordings: seek, zoom and play"):
        timeline = review.timeline
        for x in range(300, timeline.width(), 100):
            QTest.mouseClick(timeline.glass, Qt.MouseButton.LeftButton, pos=QPoint(x, 100))
            watch.pause(0.05)
        for text in ["+"] * 6 + ["All"]:
            watch.click(text)
        review.player.toggle()
        watch.pause(0.5)
        watch.click("← Sessions")
    with watch.action("Recordings: annotate"):
        watch.click("Annotate…")
        QTest.keyClicks(watch.until(lambda: watch.shown(QLineEdit))[0], "rater")
        watch.click("Begin")
        watch.click("▶")
        for _ in range(10):
            QTest.keyClick(tab.view, Qt.Key.Key_Up)
            watch.pause(0.1)
        tab.view.player.pause()
        watch.click("Finish")
    dialog(watch, "Recordings", "Import…")
    dialog(watch, "Recordings", "Export…")
    job(watch, "Recordings: verify", ["Verify"], "Cancel")
    job(watch, "Recordings: report", ["Report"], "Cancel", 0.2)


def signals(watch: Watch) -> None:
    with watch.action("Signals: derive and show"):
        watch.finish_jobs()
    people = rows(watch, "Participants", "Signals: select", 3)
    views(watch, "Signals: each view")
    with watch.action("Signals: select"):
        people.setCurrentIndex(people.model().index(people.model().rowCount() - 1, 0))
    dialog(watch, "Signals", "Save tables…")


def training(watch: Watch, title: str, start: str) -> None:
    job(watch, f"{title}: {start.lower()}", [start], "Stop", 4)
    runs = rows(watch, "Runs", f"{title}: select a run")
    views(watch, f"{title}: each view")
    with watch.action(f"{title}: compare all runs"):
        runs.selectAll()


def main() -> None:
    """The arguments are a study's folder or "demo", and then "launch" to go no further."""
    place, *only_launch = sys.argv[1:]
    window = launch.start(None if place == "demo" else Path(place), demo=place == "demo")
    sys.excepthook = sys.__excepthook__
    watch = Watch(window)
    start = window.session.start_page.start
    watch.until(lambda: start.isEnabled() and window.windowHandle().isExposed())
    print("usable", flush=True)
    if only_launch:
        return
    with watch.action("After launch"):
        watch.pause(3)
    if place == "demo":
        record(watch)
    else:
        with watch.action("Open the study again"):
            window.open_study(Path(place))
    edit(watch)
    visit(watch, "Recordings", "first visit")
    recordings(watch)
    visit(watch, "Signals", "first visit")
    signals(watch)
    for title, start in (("Affect", "Train"), ("Agents", "Train"), ("Go-Blend", "Search")):
        visit(watch, title, "first visit")
        training(watch, title, start)
    for title in ("Session", *window.others):
        visit(watch, title, "later visit")
    watch.finish_jobs()
    with watch.action("Open the study with every tab loaded"):
        window.open_demo() if place == "demo" else window.open_study(Path(place))
    with watch.action("Close"):
        window.close()


if __name__ == "__main__":
    main()
