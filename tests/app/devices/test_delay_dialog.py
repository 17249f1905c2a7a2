import pytest
from PySide6.QtCore import Qt

from acquisition.alignment.delay import LiveWithMotion
from acquisition.devices.choices import load_choices, set_delay
from app.devices import delay_dialog
from app.devices.delay_dialog import DelayDialog
from tests.key_hits import KEYS, feel


@pytest.fixture
def hit_keys(qtbot, monkeypatch):
    """Open the dialog and hit the space bar, on a clock that jumps from hit to hit."""

    def run(keys, impacts):
        tap, clock = LiveWithMotion(), [0.0]
        monkeypatch.setattr(delay_dialog, "now", lambda: clock[0])
        dialog = DelayDialog(tap, "<b>E4</b>")
        qtbot.addWidget(dialog)
        dialog.show()
        for time in [*keys, keys[-1] + 3]:
            feel(tap, impacts, delay=0.085, stored=0.3, start=clock[0], end=time)
            clock[0] = time
            if time in keys:
                qtbot.keyClick(dialog.focusWidget(), Qt.Key.Key_Space)
        return dialog

    return run


def test_a_measured_delay_replaces_the_stored_one_when_saved(qtbot, hit_keys):
    set_delay("<b>E4</b>", 0.3)
    dialog = hit_keys(KEYS, KEYS)
    qtbot.waitUntil(dialog.save.isEnabled)
    qtbot.keyClick(dialog.focusWidget(), Qt.Key.Key_Space)
    assert load_choices().delays == {"<b>E4</b>": 0.3}
    qtbot.keyClick(dialog.focusWidget(), Qt.Key.Key_Return)
    assert load_choices().delays == {"<b>E4</b>": pytest.approx(0.085, abs=0.01)}
    assert not dialog.isVisible()


def test_a_failed_check_cannot_be_saved_and_can_be_repeated(qtbot, hit_keys):
    dialog = hit_keys(KEYS, [])
    qtbot.waitUntil(lambda: dialog.dot.level == "fail")
    assert not dialog.save.isEnabled()
    dialog.again.click()
    assert dialog.status.text() == "0 of 10 hits"
    assert load_choices().delays == {}


def test_hurried_hits_are_pointed_out(hit_keys):
    dialog = hit_keys([3, 5, 5.4], [])
    assert dialog.progress.value() == 1
    assert "Slower" in dialog.advice.text()


def test_without_motion_data_no_hit_counts(qtbot):
    dialog = DelayDialog(LiveWithMotion(), "Strap")
    qtbot.addWidget(dialog)
    qtbot.keyClick(dialog, Qt.Key.Key_Space)
    assert (dialog.status.text(), dialog.progress.value()) == ("Waiting for motion data", 0)
