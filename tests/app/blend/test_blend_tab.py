from functools import partial

import numpy as np
import pytest

from analysis.learning.blend.planning import SEARCHES
from analysis.learning.blend.results import load_found
from analysis.learning.blend.settings import KIND, BlendSettings
from analysis.learning.runs import list_runs
from analysis.learning.sweeps.running import resume_runs, train
from app.blend.results_view import CURVES
from app.blend.tab import BlendTab
from protocol.progress import Cancelled
from tests.agent_runs import logged
from tests.choosing import press_and_choose
from tests.rated import add_rated
from tests.synthetic import name_game


@pytest.fixture
def wait(qtbot):
    return partial(qtbot.waitUntil, timeout=180_000)


@pytest.fixture
def opened(qtbot, study):
    def opened():
        qtbot.addWidget(tab := BlendTab())
        tab.set_study(study, demo=False)
        tab.show()
        return tab

    return opened


def test_the_form_searches_and_the_archive_lies_on_the_stage(opened, wait):
    tab = opened()
    form, view = tab.page.form, tab.page.view
    form.paper.click()
    assert form.summary.text() == "5 weights and a random agent × 5 seeds."
    form.settings.lists["weight"].setText("2")
    assert not form.go.isEnabled()
    for field in form.settings.lists.values():
        field.clear()
    form.settings.set_value("iterations", 3)
    form.go.setFocus()
    form.go.click()
    assert tab.focusWidget() is tab.page.runs.table
    wait(lambda: "Ra absent" in view.headline.text.text() and bool(view.archive.map.dots))
    stage = view.archive.map
    sky, unseen = stage.image.pixelColor(100, 4), stage.image.pixelColor(3000, 4)
    assert (sky.blue() > 200, unseen.name()) == (True, "#000000")
    assert len(stage.dots[0]) > 0
    assert not stage.grab().isNull()


def test_the_tab_key_goes_down_the_form(opened):
    tab = opened()
    form = tab.page.form
    fields = [*form.settings.fields.values(), *form.settings.lists.values(), form.model]
    fields = sorted([*fields, form.name, form.scheduler], key=lambda field: field.y())
    fields[0].setFocus()
    for field in (*fields[1:], form.go, form.paper):
        tab.focusNextChild()
        assert tab.focusWidget() is field


def test_runs_are_compared_with_the_humans_and_played_back(study, opened, wait, tmp_path):
    add_rated(name_game(study, "endless"), "<b>1", np.sin, frames=300)
    for weight in (0, 1):
        train(SEARCHES, study, [BlendSettings(game="endless", weight=weight, iterations=2)])
    tab = opened()
    runs, view = tab.page.runs, tab.page.view
    wait(lambda: len(runs.entries) == 2 and tab.page.form.chosen()[0].game == "endless")
    runs.table.selectAll()
    view.tabs.setCurrentIndex(CURVES)
    wait(lambda: len(view.plots["arousal"].curves) == 2)
    assert [cells[0] for cells in view.table.cells] == ["λ = 0", "λ = 1", "Constant", "Humans"]
    assert "one player is too few to hold one out" in view.headline.text.text()
    assert "<b>1" in view.basis.text()
    for curve, (_, info) in zip(view.plots["blend"].curves, view.entries, strict=True):
        assert curve.y[-1] == pytest.approx(info.results["blend"])
    press_and_choose(view.save, tmp_path / "table.csv")
    wait((tmp_path / "table.csv").exists)
    assert study.registry().uses[-1].kind == "blend results"
    view.watch.click()
    wait(lambda: view.playback.clip is not None)
    assert list(view.playback.clip.curves) == ["Agent", "Human mean"]


def test_a_sweep_without_traces_stays_on_its_search_and_draws_only_rb(study, opened, wait):
    for preset in ("default", "random"):
        train(SEARCHES, study, [BlendSettings(game="endless", preset=preset, iterations=2)])
    tab = opened()
    runs, view = tab.page.runs, tab.page.view
    wait(lambda: len(runs.entries) == 2)
    search, (chance, info) = reversed(runs.entries)
    view.show_runs([(chance, info.model_copy(update={"state": "running"})), search])
    assert view.current == search
    view.tabs.setCurrentIndex(CURVES)
    wait(lambda: len(view.plots["behaviour"].curves) == 2)
    assert [name for name, plot in view.plots.items() if plot.isVisible()] == ["behaviour"]


def test_a_stopped_search_keeps_its_best_and_resumes_to_the_same_end(study):
    def stop_early(share, text):
        if text.startswith("Iteration 50,"):
            raise Cancelled

    settings = [BlendSettings(game="endless", iterations=100)]
    with pytest.raises(Cancelled):
        train(SEARCHES, study, settings, stop_early)
    ((stopped, info),) = list_runs(study, KIND)
    assert (info.state, len(load_found(stopped.folder).buttons) > 0) == ("stopped", True)
    resume_runs(SEARCHES, [stopped])
    (whole,) = train(SEARCHES, study, settings)
    assert stopped.info().results == whole.info().results
    assert logged(stopped.folder) == logged(whole.folder)
