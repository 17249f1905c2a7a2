from dataclasses import replace

import numpy as np
from PySide6.QtWidgets import QComboBox

from acquisition.devices.signals import variant
from acquisition.storage.history import read_history
from analysis.session import Session
from app.cli import main
from tests.app.recordings.operating import WAIT, click, dialog, settle


def came_back(session):
    eda = session.streams["eda"]
    spec = variant(eda.spec, name="eda_part2", part_of="eda", doubt="7")
    session.streams["eda_part2"] = replace(eda, spec=spec, time=eda.time + 100)


def test_a_wearer_is_confirmed_and_denied_after_the_session(qtbot, show, add, study, capsys):
    folder, tab = add(edit=came_back), show()

    def analysed_until():
        session = Session.open(folder)
        return session.streams.best("eda").time[-1], session.state()

    before, details = analysed_until(), tab.browser.details
    qtbot.waitUntil(details.wearer.isVisible, timeout=WAIT)
    assert "Nobody has confirmed" in details.text.toPlainText()
    click(details.wearer)
    assert not dialog(tab).go.isEnabled()
    dialog(tab).findChildren(QComboBox)[1].setCurrentText("The participant")
    click(dialog(tab).go)
    settle(qtbot, tab)
    confirmed = analysed_until()
    np.testing.assert_allclose(confirmed[0], before[0] + 100)
    assert confirmed[1] != before[1]

    command = ["sessions", str(study.path), "--other-wearer", folder.name]
    assert main([*command, "eda"]) != 0
    assert main([*command, "eda_part2"]) == 0
    assert "Someone else wore it" in capsys.readouterr().out
    assert analysed_until()[0] == before[0]
    acts = [act.action for act in read_history(study.path) if "eda_part2" in act.details]
    assert acts == ["confirmed wearer", "denied wearer"]
