import subprocess
import sys

import av
import numpy as np
import pytest
from PySide6.QtCore import Qt

from analysis.learning.clips import record_clip
from analysis.learning.run_files import METRICS
from app.agents.tab import AgentsTab
from app.training.lists_form import read_numbers
from app.training.playback import Playback
from protocol.errors import LabError
from tests.agent_runs import add_affect_run, add_agent_run
from tests.choosing import press_and_choose

PATIENCE = 180_000


@pytest.fixture
def opened(qtbot, study):
    def opened():
        qtbot.addWidget(tab := AgentsTab())
        tab.set_study(study, demo=False)
        tab.show()
        return tab

    return opened


def test_lists_of_numbers_are_read_or_refused():
    assert read_numbers("0-2, 7;9", "Seed", whole=True) == [0, 1, 2, 7, 9]
    assert read_numbers("0.25,5e-5", "W", whole=False) == [0.25, 5e-5]
    for text in ("0,1", "10,000", "1.5", "0-999999999999", "two"):
        with pytest.raises(LabError):
            read_numbers(text, "Seed", whole=True)


def test_the_form_counts_its_runs_and_trains_them(qtbot, study, opened):
    pytest.importorskip("torch")
    add_affect_run(study, "<b>1")
    add_affect_run(study, "2", inputs="face")
    tab = opened()
    form, runs, view = tab.page.form, tab.page.runs, tab.page.view
    qtbot.waitUntil(lambda: form.models.count() == 2, timeout=PATIENCE)
    assert form.models.item(0).flags() == Qt.ItemFlag.NoItemFlags
    form.models.item(1).setCheckState(Qt.CheckState.Checked)
    form.settings.lists["weight"].setText("0.25, 0.5")
    form.settings.lists["seed"].setText("0-2")
    assert (form.summary.text(), form.go.text()) == ("5 conditions × 3 seeds.", "Start 15 runs")
    form.settings.lists["weight"].setText("5")
    assert not form.go.isEnabled()

    form.settings.lists["weight"].clear()
    form.settings.lists["seed"].clear()
    form.controls.setChecked(False)
    form.settings.set_value("steps", 12)
    form.go.click()
    qtbot.waitUntil(lambda: not tab.busy, timeout=PATIENCE)
    assert tab.control.text.text() == ""
    qtbot.waitUntil(view.watch.watch.isEnabled, timeout=PATIENCE)
    qtbot.waitUntil(lambda: runs.table.cells[0][-1] == "Finished", timeout=PATIENCE)
    qtbot.waitUntil(lambda: bool(view.summary.cells), timeout=PATIENCE)
    assert view.summary.cells[0][0] == "Participant <b>1 (simulated), W 0.5"
    assert "Simulated" in view.headline.text.text()


def test_the_newest_sweep_is_shown_whole_with_intervals(qtbot, study, opened):
    add_agent_run(study, [1], sweep="older")
    for seed in range(3):
        add_agent_run(study, [1000 + seed] * 2000, seed=seed)
        add_agent_run(study, [3000] * 2000, seed=seed, who="7")
    tab = opened()
    runs, view = tab.page.runs, tab.page.view
    qtbot.waitUntil(lambda: bool(view.thresholds.cells), timeout=PATIENCE)
    assert len(runs.selected()) == 6
    plain, emotional = view.plots["reward"].curves
    assert (len(plain.x), plain.x[-1], plain.y[-1]) == (300, 2000, 1001)
    assert plain.band[1][-1] == pytest.approx(1001 + 4.303 / 3**0.5, abs=0.01)
    assert emotional.name == "Participant 7 (simulated), W 0.5"
    assert view.thresholds.cells[0][1:3] == ("1,000 ± 0", "not reached")
    view.span.setCurrentIndex(1)
    qtbot.waitUntil(lambda: view.thresholds.cells[0][1] == "100 ± 0", timeout=PATIENCE)
    runs.table.selectRow(2)
    assert len(runs.selected()) == 1
    runs.whole_sweep.click()
    assert len(runs.selected()) == 6


def test_the_export_button_saves_the_runs_that_are_shown(qtbot, study, opened, tmp_path):
    add_agent_run(study, [1000] * 3, sweep="pilot")
    tab = opened()
    view = tab.page.view
    qtbot.waitUntil(lambda: bool(view.summary.cells), timeout=PATIENCE)
    press_and_choose(view.export, tmp_path)
    qtbot.waitUntil(lambda: not view.exporting.busy, timeout=PATIENCE)
    assert "agent-1" in (tmp_path / "results-pilot" / "runs.csv").read_text("utf-8")


def test_a_damaged_run_is_named_and_hides_no_other(qtbot, study, opened):
    add_agent_run(study, [1])
    (add_agent_run(study, [1], seed=1).folder / METRICS).write_bytes(b"\0\0\n")
    (add_agent_run(study, [1], seed=2).folder / "run.json").write_bytes(b"{")
    tab = opened()
    runs = tab.page.runs
    qtbot.waitUntil(lambda: "agent-2 is damaged" in runs.problem.text.text(), timeout=PATIENCE)
    assert "agent-3" in runs.problem.text.text()
    assert [cells[0] for cells in runs.table.cells] == ["agent-1"]


def test_playback_shows_each_frame_exactly_in_any_order(qtbot, tmp_path):
    pictures = [np.full((240, 256, 3), (k, 255 - k, 7), np.uint8) for k in range(130)]
    clip = record_clip("Colours", ((picture, f"Frame {k}") for k, picture in enumerate(pictures)))
    clip.curves["Arousal"] = np.linspace(0, 1, 130)
    qtbot.addWidget(playback := Playback(""))
    playback.show_clip(clip)
    for number in (1, 129, 60, 59, 61, 0, 120):
        playback.slider.setValue(number)
        assert (playback.picture.picture == pictures[number]).all()
        assert playback.caption.text().endswith(f"Frame {number}")
    assert playback.plot.title.text() == "Colours"
    playback.play.click()
    qtbot.waitUntil(lambda: playback.play.text() == "Play", timeout=PATIENCE)
    assert playback.slider.value() == 129
    press_and_choose(playback.save, tmp_path / "colours")
    qtbot.waitUntil(lambda: not playback.control.busy, timeout=PATIENCE)
    with av.open(tmp_path / "colours.mp4") as video:
        assert video.streams.video[0].frames == 130
    clip.curves.clear()
    playback.show_clip(clip)
    assert playback.plot.title.text() == "Colours. Arousal is absent."


def test_the_tab_loads_neither_pytorch_nor_dask():
    code = "import sys, app.agents.tab; sys.exit(bool({'torch', 'dask'} & sys.modules.keys()))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
