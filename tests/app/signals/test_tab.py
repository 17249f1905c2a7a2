import numpy as np
import pandas as pd
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog

from acquisition.storage.withdrawal import withdraw
from analysis.annotations import Mark, save_marks
from analysis.figures.saving import data_path
from analysis.session import Session
from app.plot import Plot
from app.plot.saving import FigureSaver
from app.signals.tab import SignalsTab
from benchmarks.planted import DEATH_MICROSIEMENS, planted_study
from tests.app.recordings.operating import WAIT, click, click_text, press
from tests.awkward import stream_of
from tests.physiology import add_session, pulse, skin, wrist

DEATHS = np.arange(80, 220, 25)


@pytest.fixture
def tab(qtbot, study):
    tab = SignalsTab()
    qtbot.addWidget(tab)
    tab.resize(1366, 700)
    tab.set_study(study, demo=False)
    return tab


def settle(qtbot, tab):
    qtbot.waitUntil(lambda: not (tab.busy or (tab.results and tab.results.loading)), timeout=WAIT)
    return tab.results


def drawn(over_time, title):
    return over_time.timeline.rows[title].listDataItems()[0].yData


def names(results):
    return [results.people.item(k).text() for k in range(results.people.count())]


def test_a_study_from_summary_to_saved_tables(qtbot, tab, study, tmp_path):
    first = add_session(study, "1", pulse(60), skin(DEATHS + 1), wrist(), deaths=DEATHS)
    add_session(study, "<b>2", skin(DEATHS + 1), deaths=DEATHS, baseline=False)
    Session.open(first).derived()
    tab.show()
    assert tab.busy
    results = settle(qtbot, tab)
    assert set(names(results)) == {"Whole study", "Participant 1", "Participant <b>2"}
    results.views.setCurrentWidget(results.around)
    (charts,) = results.events.rows
    assert all(chart.title.startswith("Deaths") for chart in charts)
    assert "12 events of 2 participants" in charts[-1].caption
    assert [curve.name[12:] for curve in charts[-1].curves if curve.faint] == ["1", "<b>2"]

    results.people.setCurrentRow(names(results).index("Participant <b>2"))
    settle(qtbot, tab)
    assert "no baseline phase" in results.notices.text.text()
    assert not results.relative.isEnabled()
    results.views.setCurrentWidget(results.steps)
    assert results.steps.timeline is None

    results.people.setCurrentRow(names(results).index("Participant 1"))
    results.views.setCurrentWidget(results.measures)
    settle(qtbot, tab)
    assert results.table.cells[0][:3] == ["Heart rate, bpm", "60.0", "60.0"]
    assert np.median(drawn(results.measures, "Heart rate, bpm")) == pytest.approx(60, abs=0.5)
    press(qtbot, tab, Qt.Key.Key_Plus)
    click(results.relative)
    assert np.median(drawn(results.measures, "Heart rate, bpm, less baseline")) == pytest.approx(
        0, abs=0.5
    )
    assert np.ptp(results.measures.timeline.lane.span) == pytest.approx(120, abs=1)
    results.views.setCurrentWidget(results.steps)
    assert len(results.steps.timeline.rows) == 5
    results.views.setCurrentWidget(results.measures)

    tab.recipe.setCurrentIndex(1)
    results = settle(qtbot, tab)
    assert results.choice == ("Participant 1", results.views.indexOf(results.measures))
    results.views.setCurrentWidget(results.steps)
    assert len(results.steps.timeline.rows) == 4

    click(tab.save)
    chooser = tab.findChild(QFileDialog)
    chooser.selectFile(str(tmp_path))
    chooser.accept()
    assert tab.busy
    settle(qtbot, tab)
    assert "toadstool recipe" in (tmp_path / "study-signals" / "notices.csv").read_text("utf-8")


def test_planted_effects_are_shown_and_saved_from_the_window(qtbot, tab, tmp_path):
    study = planted_study(tmp_path / "planted", people=8, minutes=2)
    tab.set_study(study, demo=False)
    tab.show()
    results = settle(qtbot, tab)
    results.views.setCurrentWidget(view := results.comparisons)
    view.table.selectRow(0)
    assert "bpm higher in hard than in easy" in view.sentence.text()
    ((people, differences),) = view.panels.rows
    mean, rises = differences.curves[-1], [np.diff(own.y) for own in people.curves if own.faint]
    assert 0 < mean.band[0][0] < mean.y[0] == pytest.approx(np.mean(rises))
    assert len(rises) == 8

    results.views.setCurrentWidget(results.around)
    assert all(len({chart.y_range for chart in row}) == 1 for row in results.events.rows)
    choice = tab.event_choice
    choice.events.activated.emit(choice.events.findText("Deaths"))
    choice.after.setValue(10)
    qtbot.waitUntil(lambda: tab.results is not results, timeout=WAIT)
    results = settle(qtbot, tab)
    ((_, skin),) = results.events.rows
    assert skin.caption.startswith("Phasic EDA changed around deaths")
    assert (skin.x_range, skin.y_title) == ((-5, 10), "Change, µS")

    qtbot.waitUntil(lambda: len(results.events.findChildren(Plot)) == 2, timeout=WAIT)
    results.events.findChildren(Plot)[1].save.click()
    chooser = tab.findChild(QFileDialog)
    chooser.selectFile(str(figure := tmp_path / "skin.pdf"))
    chooser.accept()
    qtbot.waitUntil(lambda: not tab.findChild(FigureSaver).strip.busy, timeout=WAIT)
    data = pd.read_csv(data_path(figure))
    assert data.y.max() == pytest.approx(DEATH_MICROSIEMENS, rel=0.4)
    assert set(data["plot"]) == {"Deaths: Phasic EDA (simulated data)"}
    assert str(figure) in [use.path for use in study.registry().uses if "3" in use.participants]


def test_marks_and_withdrawals_show_when_the_tab_comes_back(qtbot, tab, study):
    first, _ = add_session(study, "1", skin()), add_session(study, "2", skin())
    tab.show()
    results = settle(qtbot, tab)
    tab.hide()
    tab.show()
    assert (tab.results, tab.busy) == (results, False)

    tab.hide()
    save_marks(first, [Mark(70, 150)])
    withdraw(study, "2")
    tab.show()
    assert tab.results is None
    results = settle(qtbot, tab)
    assert names(results) == ["Whole study", "Participant 1"]
    assert results.result.summaries[0].levels["eda_tonic"].play_usable == pytest.approx(0.5, 0.01)


def test_no_line_crosses_a_masked_stretch_however_far_out_the_view_is(qtbot, tab, study):
    add_session(study, "1", skin(), wrist((100, 110)), stream_of("hr", 1, [9000], [60.0]))
    tab.show()
    results = settle(qtbot, tab)
    results.views.setCurrentWidget(results.measures)
    tab.grab()
    (line,) = results.measures.timeline.rows["Tonic EDA, µS"].listDataItems()
    steps = np.diff(line.curve.xData)
    assert steps.max() >= 10
    assert steps[line.curve.opts["connect"][:-1]].max() == 0.25


def test_empty_cancelled_and_recording(qtbot, tab, study):
    tab.show()
    assert (tab.notice.title.text(), tab.busy) == ("No sessions yet", False)
    add_session(study, "1", skin())
    press(qtbot, tab, Qt.Key.Key_F5)
    click_text(tab, "Cancel")
    assert settle(qtbot, tab) is None

    click_text(tab, "Try again")
    assert tab.busy
    tab.set_recording(True)
    assert settle(qtbot, tab) is None
    assert tab.notice.title.text() == "A session is being recorded"
    assert not tab.activity.isVisible()

    tab.set_recording(False)
    assert settle(qtbot, tab) is not None
    tab.set_recording(True)
    assert tab.results is None
