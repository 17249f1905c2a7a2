import re
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QComboBox, QLabel, QLineEdit

from acquisition.game import joypad_reader
from acquisition.game.buttons import A
from acquisition.storage.session import GameTrack, VideoTrack
from analysis.annotations import load_traces
from analysis.session import Session
from app.recordings.annotate import AnnotateView
from app.recordings.ranktrace import Sampler, TraceView
from tests.app.recordings.operating import (
    WAIT,
    click,
    click_text,
    dialog,
    press,
    scroll,
    show_frames,
)
from tests.virtual_joypad import RemoteJoypad

Key = Qt.Key


@pytest.fixture
def watch(qtbot):
    def watch(folder):
        view = AnnotateView(folder, "1", for_participant=True)
        qtbot.addWidget(view)
        view.resize(1000, 700)
        view.show()
        qtbot.waitUntil(lambda: bool(view.title.text()), timeout=WAIT)
        show_frames(qtbot, view)
        return view

    return watch


def play_to(qtbot, view, frame):
    view.player.speed = 0.25  # so that no stall takes the replay to its end
    qtbot.waitUntil(lambda: view.panes[0].index >= frame, timeout=WAIT)


def test_a_rater_traces_a_whole_replay(qtbot, show, add):
    folder, tab = add(), show()
    frames = Session.open(folder).game_track.time
    click(tab.browser.details.annotate)
    assert not dialog(tab).go.isEnabled()
    QTest.keyClicks(dialog(tab).findChild(QLineEdit), "../CON")
    dialog(tab).findChild(QComboBox).setCurrentText("Valence")
    click_text(dialog(tab), "Begin")
    view = tab.view
    qtbot.waitUntil(view.play.isEnabled, timeout=WAIT)
    show_frames(qtbot, view)
    assert "feel better" in view.instructions.text()
    scroll(view, 50)  # moves nothing before the replay runs
    QTest.keyClick(view, Key.Key_Space)
    play_to(qtbot, view, 10)
    on_screen = frames[view.panes[0].index]
    scroll(view, 3)
    QTest.keyClick(view, Key.Key_Down)
    view.player.speed = 8
    qtbot.waitUntil(lambda: view.complete, timeout=WAIT)
    click(view.done)
    qtbot.waitUntil(lambda: tab.view is None, timeout=WAIT)

    (trace,) = load_traces(folder)
    assert (trace.rater, trace.complete, trace.by_participant) == ("../CON", True, False)
    assert trace.dimension == "valence"
    assert trace.time[[0, -1]].tolist() == frames[[0, -1]].tolist()
    assert np.isin(trace.time, frames).all()
    assert trace.value.tolist() == np.where(trace.time < on_screen, 0, 2).tolist()


def test_the_table_has_the_keyboard_and_escape_leaves_an_annotation_after_asking(qtbot, show, add):
    folder, tab = add(), show()
    assert tab.focusWidget() is tab.browser.table
    tab.browser.annotation_wanted.emit(Session.open(folder).entry, "R1", "arousal")
    view = tab.view
    qtbot.waitUntil(view.play.isEnabled, timeout=WAIT)
    show_frames(qtbot, view)
    QTest.keyClick(view, Key.Key_Space)
    play_to(qtbot, view, 10)
    press(qtbot, view, Key.Key_Escape)
    assert not view.player.playing
    click_text(dialog(tab), "Stop")
    qtbot.waitUntil(lambda: tab.view is None, timeout=WAIT)
    assert [trace.complete for trace in load_traces(folder)] == [False]


def test_a_participant_sees_the_game_and_the_studys_words_alone(watch, add, study):
    view, words = watch(add()), study.definition()
    shown = [label.text() for label in view.findChildren(QLabel) if label.isVisible()]
    assert sorted(shown) == sorted([words.annotation.title, words.annotation.instructions])
    assert view.done.text() == words.text.next
    assert [pane.accessibleName() for pane in view.panes] == ["Game"]


def test_a_participant_rates_all_blocks_without_practice_or_a_conditions_name(qtbot, watch, blocks):
    _, session = blocks
    view = watch(session.folder)
    assert view.player.end == pytest.approx(2.5, abs=0.1)
    assert not re.search("easy|hard", " ".join(text.text() for text in view.findChildren(QLabel)))
    view.player.speed = 4
    click(view.play)
    qtbot.waitUntil(lambda: any(trace.complete for trace in session.traces()), timeout=WAIT)
    (trace,), (first, second) = session.traces(), session.timeline.play
    assert (first.holds(trace.time) | second.holds(trace.time)).all()
    assert trace.time[[0, -1]] == pytest.approx([first.start, second.end], abs=0.02)


def test_a_trace_is_saved_as_it_goes_and_when_the_window_closes(qtbot, watch, add):
    folder = add()
    view = watch(folder)
    view.player.speed = 0.1
    click(view.play)
    qtbot.waitUntil(lambda: bool(load_traces(folder)), timeout=WAIT)
    assert view.player.playing
    scroll(view, -4)
    view.close()
    qtbot.waitUntil(lambda: load_traces(folder)[0].value[-1] == -4, timeout=WAIT)
    (trace,) = load_traces(folder)
    assert (trace.complete, trace.by_participant) == (False, True)


def test_the_joypad_plays_and_a_held_direction_keeps_climbing(
    qtbot, watch, add, monkeypatch, tmp_path
):
    joypad = RemoteJoypad(monkeypatch, tmp_path, joypad_reader)
    view = watch(add())
    view.player.speed = 0.05
    joypad.do("plug")
    qtbot.waitUntil(lambda: bool(view.joypad.state and view.joypad.state.model), timeout=WAIT)
    inputs = {bit: name for name, bit in view.joypad.state.mapping.items() if name[0] == "b"}
    joypad.do("Button", int(inputs[A][1:]), 1)
    qtbot.waitUntil(lambda: view.player.playing, timeout=WAIT)
    joypad.do("Hat", 0, 1)
    qtbot.waitUntil(lambda: view.sampler.value >= 3, timeout=WAIT)


@pytest.mark.skipif(
    sys.platform == "win32", reason="Windows cannot rename a folder with an open file"
)
def test_a_trace_that_cannot_be_saved_is_kept_until_it_can(qtbot, watch, add):
    folder = add()
    view = watch(folder)
    click(view.play)
    play_to(qtbot, view, 20)
    click(view.play)
    qtbot.waitUntil(lambda: not view._writer.busy, timeout=WAIT)
    away = folder.rename(folder.with_name("away"))
    with qtbot.assertNotEmitted(view.finished):
        click(view.done)
        qtbot.waitUntil(view.unsaved.isVisible, timeout=WAIT)
        click_text(dialog(view), "Cancel")
    away.rename(folder)
    with qtbot.waitSignal(view.finished, timeout=WAIT):
        click(view.done)
    assert load_traces(folder)[0].time.tolist() == view.sampler.times


def test_a_session_with_nothing_to_watch_can_be_left(qtbot, watch, add):
    def strip(session):
        session.game, session.video = GameTrack(), VideoTrack()
        session.info.blocks = []

    folder = add(edit=strip)
    view = watch(folder)
    assert view.problem.isVisible()
    QTest.keyClick(view, Key.Key_Space)
    with qtbot.waitSignal(view.finished):
        click(view.done)
    assert load_traces(folder) == []


@given(st.lists(st.tuples(st.integers(0, 9000), st.integers(-1000, 1000)), max_size=40))
def test_any_trace_fits_its_view(qapp, moves):
    sampler, frame = Sampler("1", by_participant=False), 0
    view = TraceView(sampler)
    view.resize(600, 150)
    for frames, steps in moves:
        frame, sampler.value = frame + frames, sampler.value + steps
        sampler.sample(frame / 60)
    assert all(view.rect().contains(point.toPoint()) for point in view.points())
    assert np.all(np.diff(sampler.times) > 0)
