import pytest

from analysis.session import Session
from tests.app.recordings.operating import WAIT, click, dialog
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
