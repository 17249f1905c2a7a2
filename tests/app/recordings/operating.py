"""Operating the Recordings tab as a person does."""

from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication, QDialog

WAIT = 120_000
LEFT = Qt.MouseButton.LeftButton


def click(widget):
    assert widget.isVisible()
    assert widget.isEnabled()
    QTest.mouseClick(widget, LEFT, pos=QPoint(8, widget.height() // 2))


def click_text(parent, text):
    (found,) = (
        b for b in parent.findChildren(QAbstractButton) if b.isVisible() and b.text() == text
    )
    click(found)


def dialog(parent):
    (found,) = (child for child in parent.findChildren(QDialog) if child.isVisible())
    return found


def press(qtbot, widget, key, modifier=Qt.KeyboardModifier.NoModifier):
    widget.activateWindow()
    qtbot.waitUntil(lambda: QApplication.activeWindow() is widget.window(), timeout=WAIT)
    QTest.keyClick(widget.window().focusWidget() or widget, key, modifier)


def scroll(widget, notches, x=300):
    place, none = QPointF(x, 50), (Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier)
    turn = QPoint(0, 120 * notches)
    event = QWheelEvent(place, place, QPoint(), turn, *none, Qt.ScrollPhase.NoScrollPhase, False)
    QApplication.sendEvent(widget, event)


def settle(qtbot, tab):
    qtbot.waitUntil(lambda: not tab.busy and not tab.browser.loading, timeout=WAIT)
    return tab.activity.outcome


def column(tab, heading):
    model = tab.browser.table.model()
    number = column_number(tab, heading)
    return [model.index(row, number).data() for row in range(model.rowCount())]


def column_number(tab, heading):
    model = tab.browser.table.model()
    headings = [model.headerData(n, Qt.Orientation.Horizontal) for n in range(model.columnCount())]
    return headings.index(heading)


def click_row(tab, row):
    table = tab.browser.table
    QTest.mouseClick(
        table.viewport(), LEFT, pos=table.visualRect(table.model().index(row, 0)).center()
    )


def review(qtbot, tab):
    click(tab.browser.details.review)
    qtbot.waitUntil(lambda: tab.view is not None, timeout=WAIT)
    show_frames(qtbot, tab.view)
    return tab.view


def show_frames(qtbot, view):
    qtbot.waitUntil(lambda: all(pane.settled for pane in view.panes), timeout=WAIT)
    return [pane.index for pane in view.panes]
