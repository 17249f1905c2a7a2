import sys

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMessageBox

from analysis.learning.affect.settings import AffectSettings
from analysis.learning.affect.training import AFFECT
from analysis.learning.extra import how_to_install
from analysis.learning.runs import SIMULATED
from analysis.learning.sweeps.running import train
from app.affect.tab import AffectTab
from tests.players import add_player
from tests.synthetic import make_session

PATIENCE = 180_000


@pytest.fixture
def opened(qtbot, study):
    tabs = []

    def opened(*, demo=False):
        tabs.append(tab := AffectTab())
        qtbot.addWidget(tab)
        tab.set_study(study, demo=demo)
        tab.show()
        qtbot.waitUntil(
            lambda: tab.page.form.people.count() == len(study.sessions()), timeout=20_000
        )
        return tab

    return opened


def test_a_run_is_trained_stopped_by_a_recording_and_resumed(qtbot, study, opened, monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    add_player(study, "<b>1", simulated=True)
    tab = opened(demo=True)
    tab.page.form.settings.set_value("labels", "toadstool")
    tab.page.form.settings.set_value("model", "thesis")
    tab.page.form.settings.set_value("epochs", 2)
    tab.page.form.go.click()
    assert tab.busy
    assert not tab.page.form.go.isEnabled()
    qtbot.waitUntil(lambda: "fold" in tab.control.text.text(), timeout=PATIENCE)

    tab.set_recording(True)
    assert tab.page is None
    assert not tab.control.isVisible()
    qtbot.waitUntil(lambda: not tab.busy, timeout=PATIENCE)
    tab.set_recording(False)
    runs, view = tab.page.runs, tab.page.view
    qtbot.waitUntil(runs.resume.isEnabled, timeout=PATIENCE)
    assert runs.table.cells[0][-1] == "Stopped"
    runs.resume.click()
    qtbot.waitUntil(lambda: bool(view.scores.cells and view.breakdown), timeout=PATIENCE)
    assert view.headline.text.text().startswith(f"{SIMULATED} Too little data to tell.")
    assert view.scores.cells[0][0] == "<b>1"
    assert [len(curve.x) for curve in view.training.curves] == [2] * 4
    assert [curve.name for curve in view.over_time.curves] == ["True", "ZeroR", "Predicted"]
    assert view.breakdown.highest
    assert view.events["Deaths"].curves
    qtbot.waitUntil(lambda: not tab.busy, timeout=PATIENCE)


def test_the_form_offers_only_who_can_be_used(study, opened):
    pytest.importorskip("torch")
    add_player(study, "1")
    add_player(study, "2", video=False)
    add_player(study, "3", simulated=True)
    form = opened().page.form
    assert form.people.keys() == ["1", "2"]
    form.settings.set_value("inputs", "both")
    assert form.people.keys() == ["1"]
    assert "no face video" in form.people.item(1).text()
    form.settings.set_value("pooling", "all")
    assert not form.go.isEnabled()
    form.settings.set_value("include_simulated", True)
    assert form.go.isEnabled()
    form.people.item(0).setCheckState(Qt.CheckState.Unchecked)
    assert "at least two" in form.summary.text()


def test_runs_are_compared_and_deleted(qtbot, study, opened):
    add_player(study)
    for split in ("paper", "thesis"):
        train(AFFECT, study, AffectSettings(model="zeror", labels="toadstool", split=split))
    page = opened().page
    qtbot.waitUntil(lambda: len(page.runs.entries) == 2, timeout=PATIENCE)
    assert page.view.headline.text.text().startswith("Optimistic split.")
    page.runs.table.selectAll()
    assert page.view.comparison.isVisible() and not page.view.tabs.isVisible()
    assert page.view.comparison.cells[-1] == ("Split", "thesis", "paper")
    page.runs.delete.click()
    page.findChild(QMessageBox).accept()
    qtbot.waitUntil(lambda: not page.runs.entries, timeout=PATIENCE)
    assert page.details.currentIndex() == 0


def test_a_failure_is_shown_in_words(qtbot, study, opened):
    add_player(study)
    tab = opened()
    tab.page.form.settings.set_value("model", "zeror")
    tab.page.form.settings.set_value("target", "arousal")
    tab.page.form.go.click()
    qtbot.waitUntil(lambda: not tab.busy, timeout=PATIENCE)
    assert "Annotate the session" in tab.control.lines.toPlainText()


def test_with_everyone_ticked_one_without_the_data_is_left_out(qtbot, study, opened):
    add_player(study, "10")
    make_session(study, "9", frames=60)
    tab = opened(demo=True)
    form, view = tab.page.form, tab.page.view
    assert form.people.keys() == ["9", "10"]
    form.settings.set_value("model", "zeror")
    form.settings.set_value("labels", "toadstool")
    form.go.click()
    qtbot.waitUntil(lambda: not tab.busy, timeout=PATIENCE)
    assert tab.control.text.text() == ""
    qtbot.waitUntil(lambda: "Left out: Participant 9" in view.about.text(), timeout=PATIENCE)


def test_without_the_extra_it_says_how_to_install_it(study, opened, monkeypatch):
    monkeypatch.setitem(sys.modules, "timm", None)
    add_player(study)
    tab = opened()
    assert how_to_install() in tab.install.text.text()
    assert not tab.page.form.go.isEnabled()
    tab.page.form.settings.set_value("model", "zeror")
    assert tab.page.form.go.isEnabled()


def test_a_second_visit_reads_the_runs_once(qtbot, study, opened):
    add_player(study)
    train(AFFECT, study, AffectSettings(model="zeror", labels="toadstool"))
    tab = opened()
    view, reads = tab.page.view, []
    qtbot.waitUntil(lambda: view.breakdown is not None, timeout=PATIENCE)
    shown, tab.page.runs._read = (
        view.breakdown,
        lambda read=tab.page.runs._read: reads.append(1) or read(),
    )
    tab.hide()
    tab.show()
    tab.set_recording(False)
    qtbot.waitUntil(lambda: not tab.page.runs._background.busy, timeout=PATIENCE)
    assert len(reads) == 1
    assert view.breakdown is shown


def test_a_context_run_shows_its_controls_and_response_curves(qtbot, study, opened):
    pytest.importorskip("torch")
    add_player(study)
    train(AFFECT, study, AffectSettings(labels="toadstool", split="guarded", evaluate_only=True))
    view = opened().page.view
    qtbot.waitUntil(lambda: view.breakdown is not None, timeout=PATIENCE)
    assert view.controls.cells[0][:4] == ("1", "30", "1 s", "1")
    titles = [cells[0] for cells in view.responses.inputs.cells]
    assert [curve.name for curve in view.responses.plot.curves] == titles[:3]
    view.responses.inputs.selectRow(titles.index("Death"))
    assert [curve.name for curve in view.responses.plot.curves] == ["Death"]
