import numpy as np
import psutil
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QColor
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QDoubleSpinBox, QLabel, QLineEdit

from acquisition.game.buttons import RIGHT
from acquisition.storage.session import GameTrack, VideoTrack
from acquisition.streams import Stream, StreamSpec
from analysis.annotations import Mark, Trace, load_marks, load_traces, save_marks, save_trace
from analysis.session import Session
from app import jobs
from app.recordings.timeline import TimelineView
from app.theme import colours
from tests.app.recordings.operating import (
    LEFT,
    WAIT,
    click,
    click_text,
    dialog,
    press,
    review,
    scroll,
    show_frames,
)

Key, SHIFT = Qt.Key, Qt.KeyboardModifier.ShiftModifier


def place(view, time):
    return QPoint(round(view.timeline.lane.x_of(time)), 30)


def painted_columns(row, colour):
    image, wanted = row.grab().toImage(), QColor(colour).rgb()
    rows = range(image.height())
    return [x for x in range(image.width()) if any(image.pixel(x, y) == wanted for y in rows)]


def test_a_click_shows_the_frames_of_that_time(qtbot, show, add):
    session = Session.open(add())
    view = review(qtbot, show())
    QTest.mouseClick(view.timeline.glass, LEFT, pos=place(view, 14.5))
    game, face = show_frames(qtbot, view)
    at = view.player.position
    assert at == pytest.approx(14.5, abs=0.02)
    assert session.game_track.time[game] <= at < session.game_track.time[game + 1]
    assert session.face_track.time[face] <= at < session.face_track.time[face + 1]
    assert view.panes[1].image.pixelColor(9, 9).red() == pytest.approx(2 * face, abs=3)
    QTest.mouseClick(view.timeline.glass, LEFT, pos=place(view, 5))
    assert show_frames(qtbot, view) == [-1, -1]


def test_keys_step_jump_and_play(qtbot, show, add):
    death = next(e for e in Session.open(add()).log if e.name == "life_lost")
    view = review(qtbot, show())
    for key, frame in [
        (Key.Key_Right, 1),
        (Key.Key_N, death.frame),
        (Key.Key_Right, death.frame + 1),
        (Key.Key_P, death.frame),
        (Key.Key_Left, death.frame - 1),
    ]:
        press(qtbot, view, key)
        assert show_frames(qtbot, view)[0] == frame
    press(qtbot, view, Key.Key_BracketRight)
    press(qtbot, view, Key.Key_BracketRight)
    assert view.player.speed == 4
    press(qtbot, view, Key.Key_Space)
    assert view.transport.play.text() == "Pause"
    qtbot.waitUntil(lambda: not view.player.playing, timeout=WAIT)
    assert view.player.position == view.player.end


def test_no_two_rows_are_built_in_one_turn_of_the_event_loop(qtbot, show, add, monkeypatch):
    add()
    tab, turns, add_row = show(), [], TimelineView.add_row

    def noting(view, *arguments):
        turns.append(jobs._turns[0][1])
        add_row(view, *arguments)

    monkeypatch.setattr(TimelineView, "add_row", noting)
    assert len(review(qtbot, tab).timeline.rows) == len(set(turns)) > 3


def test_zoom_keeps_the_time_under_the_pointer_and_the_rows_in_line(qtbot, show, add):
    add()
    view = review(qtbot, show())
    lane, whole = view.timeline.lane, view.timeline.lane.span
    under = lane.time_at(700)
    scroll(view.timeline.glass, 4, x=700)
    assert np.ptp(lane.span) < np.ptp(whole) / 3
    assert lane.time_at(700) == pytest.approx(under)
    for row in view.timeline.rows.values():
        drawn_at = row.getViewBox().mapViewToScene(QPointF(under, 0)).x()
        assert drawn_at == pytest.approx(700, abs=1.5)
    QTest.mousePress(view.timeline.glass, LEFT, pos=QPoint(700, 30))
    QTest.mouseMove(view.timeline.glass, QPoint(500, 30))
    QTest.mouseRelease(view.timeline.glass, LEFT, pos=QPoint(500, 30))
    assert lane.time_at(500) == pytest.approx(under)
    press(qtbot, view, Key.Key_0)
    assert lane.span == whole


def test_curves_are_painted_but_not_across_a_gap(qtbot, show, add):
    def lose_samples(session):
        bvp = session.streams["bvp"]
        kept = (bvp.time <= 4) | (bvp.time >= 8)
        bvp.time, bvp.values, bvp.gaps = bvp.time[kept], bvp.values[kept], np.array([[4.0, 8.0]])
        bvp.values[bvp.time > 16] = np.nan

    add(edit=lose_samples)
    view = review(qtbot, show())
    columns = painted_columns(view.timeline.rows["bvp"], colours().curves[0])
    seconds = {int(view.timeline.lane.time_at(x)) for x in columns}
    assert seconds >= {0, 3, 9, 15}
    assert not seconds & {5, 6, 17}
    assert view.events.kind.findText("Gaps in signals") > 0


def test_uncalibrated_eda_is_never_shown_as_microsiemens(qtbot, show, add):
    def doubt(session):
        eda = session.streams["eda"]
        eda.spec = eda.spec.model_copy(update={"calibrated": False})

    add(edit=doubt)
    rows = review(qtbot, show()).timeline.rows
    assert rows["eda"].title == "Skin conductance (EDA), uncalibrated"
    assert rows["temp"].title == "Temperature, °C"


def test_parts_are_one_row_and_each_unit_has_its_own(qtbot, show, add):
    def edit(session):
        bvp = session.streams["bvp"]
        later = bvp.spec.model_copy(update={"name": "bvp_part2", "part_of": "bvp"})
        mixed = {"name": "room", "kind": "other", "unit": "", "channels": ("air", "light", "wall")}
        room = bvp.spec.model_copy(update=mixed | {"channel_units": ("°C", "lx", "°C")})
        session.streams = {
            "bvp": Stream(bvp.spec, bvp.time[:256], bvp.values[:256]),
            "bvp_part2": Stream(later, bvp.time[512:], bvp.values[512:]),
            "room": Stream(room, bvp.time, np.ones((len(bvp.time), 3))),
        }

    add(edit=edit)
    rows = review(qtbot, show()).timeline.rows
    assert [row.title for row in rows.values()][:4] == [
        "Pulse (BVP), a.u.",
        "room, °C",
        "room, lx",
        "Buttons",
    ]
    assert rows["bvp"].drawn[0].x[[0, -1]] == pytest.approx([0, 18], abs=0.02)


def test_a_pause_is_shaded_and_each_block_has_its_own_stages(qtbot, show, blocks):
    study, session = blocks
    view = review(qtbot, show(study=study))
    image, (pause,) = view.timeline.grab().toImage(), session.timeline.breaks
    bottom = [
        image.pixelColor(place(view, time).x(), image.height() - 2) == QColor(colours().unknown)
        for time in (pause.start - 3, pause.start + 3, pause.end - 3, pause.end + 3)
    ]
    assert bottom == [False, True, True, False]
    for block, stage in zip(session.timeline.play, ("8-1", "1-1"), strict=True):
        view.player.seek(block.start + 0.1)
        assert f"Stage {stage}" in view.transport.where.text()
    view.player.seek(session.timeline.baseline[0].start + 5)
    assert "Stage" not in view.transport.where.text()
    for kind, line in (
        ("Phases", "Began: Play (easy)"),
        ("Answers and scores", "Rating (hard) · Enjoyment (score) · "),
    ):
        view.events.kind.setCurrentText(kind)
        assert any(line in listed for listed in view.events.list.lines.stringList())


def test_marks_are_made_removed_and_backed_up(qtbot, show, add, study, tmp_path):
    backed_up = study.text().replace('backup_folder = ""', f"backup_folder = '{tmp_path / 'copy'}'")
    (study.path / "study.toml").write_text(backed_up, encoding="utf-8")
    folder = add()
    recording = (folder / "session.h5").read_bytes()
    view = review(qtbot, show())
    save_marks(folder, [Mark(0, 1, "a colleague's")])

    press(qtbot, view, Key.Key_M)
    press(qtbot, view, Key.Key_Right, SHIFT)
    press(qtbot, view, Key.Key_M)
    reason = dialog(view).findChild(QLineEdit)
    QTest.keyClicks(reason, "<b>moved")
    QTest.keyClick(reason, Key.Key_Return)
    QTest.mousePress(view.timeline.glass, LEFT, SHIFT, place(view, 6))
    QTest.mouseMove(view.timeline.glass, place(view, 3))
    QTest.mouseRelease(view.timeline.glass, LEFT, SHIFT, place(view, 3))
    click_text(dialog(view), "Mark")
    qtbot.waitUntil(lambda: len(view.timeline.marks) == 3, timeout=WAIT)
    _, dragged, keyed = load_marks(folder)
    assert keyed == Mark(12, 17, "<b>moved")
    assert dragged[:2] == pytest.approx((3, 6), abs=0.02)

    view.player.seek(13)
    press(qtbot, view, Key.Key_U)
    qtbot.waitUntil(lambda: len(view.timeline.marks) == 2, timeout=WAIT)

    def copies():
        return [load_marks(copy) for copy in (tmp_path / "copy").rglob(folder.name)]

    qtbot.waitUntil(lambda: copies() == [load_marks(folder)], timeout=WAIT)
    assert (folder / "session.h5").read_bytes() == recording


def test_traces_are_drawn_and_can_be_deleted(qtbot, show, add):
    folder = add()
    save_trace(folder, Trace("<i>Rater", np.array([12.0, 15.0]), np.array([0.0, 5.0])))
    view = review(qtbot, show())
    title = "Arousal traces, each scaled to 0–1"
    assert view.timeline.rows[title].drawn[0].x[-1] == pytest.approx(15, abs=0.02)
    QTest.mouseClick(view.annotations.list.viewport(), LEFT, pos=QPoint(20, 8))
    click(view.annotations.lag)
    click_text(dialog(view), "Set it for this trace")
    dialog(view).findChild(QDoubleSpinBox).setValue(1.5)
    click_text(dialog(view), "Save")
    lines = view.annotations.list.lines
    qtbot.waitUntil(lambda: "lag 1.50 s (set)" in lines.stringList()[0], timeout=WAIT)
    assert view.timeline.rows[title].drawn[0].x[-1] == pytest.approx(13.5, abs=0.02)
    assert load_traces(folder)[0].time.tolist() == [12, 15]

    QTest.mouseClick(view.annotations.list.viewport(), LEFT, pos=QPoint(20, 8))
    click(view.annotations.remove)
    click_text(dialog(view), "Delete trace")
    qtbot.waitUntil(lambda: title not in view.timeline.rows, timeout=WAIT)
    assert load_traces(folder) == []


def test_a_named_interval_becomes_the_baseline(qtbot, show, add):
    folder = add()
    view = review(qtbot, show())
    for time in (6, 2):
        view.player.seek(time)
        press(qtbot, view, Key.Key_I)
    QTest.keyClicks(dialog(view).findChild(QLineEdit), "<b>quiet")
    click_text(dialog(view), "Make it this session's baseline")
    click_text(dialog(view), "Save")
    qtbot.waitUntil(lambda: "Intervals" in view.timeline.lane.bars, timeout=WAIT)
    (baseline,) = Session.open(folder).timeline.baseline
    assert (baseline.name, baseline.start, baseline.end) == ("<b>quiet", 2, 6)
    assert view.annotations.list.lines.stringList() == ["0:02–0:06   <b>quiet (baseline)"]

    QTest.mouseClick(view.annotations.list.viewport(), LEFT, pos=QPoint(20, 8))
    click(view.annotations.remove)
    qtbot.waitUntil(lambda: "Intervals" not in view.timeline.lane.bars, timeout=WAIT)
    assert Session.open(folder).intervals() == []


def test_stages_buttons_and_measures_are_shown_and_measures_follow_marks(qtbot, show, add):
    session = Session.open(add())
    session.derived()
    view = review(qtbot, show())
    assert [name for name, *_ in view.timeline.lane.bars["Stages"]] == ["1-1"]
    (right,) = (line for line in view.timeline.rows["/buttons"].drawn if line.name == "Right")
    frames = np.count_nonzero(session.game_track.action & RIGHT)
    assert np.sum(right.x[1::3] - right.x[::3]) == pytest.approx(frames / 60, abs=0.02)

    def masked():
        (line,) = view.timeline.rows["/eda_tonic"].drawn
        return np.isnan(line.y[line.x.searchsorted(1)])

    qtbot.waitUntil(lambda: not view.signals.loader.busy, timeout=WAIT)
    view.signals.choices["/eda_tonic"].trigger()
    assert not masked()
    view.timeline.selected.emit(0.5, 1.5)
    click_text(dialog(view), "Mark")
    qtbot.waitUntil(lambda: bool(masked()), timeout=WAIT)


def test_damaged_marks_and_video_do_not_keep_a_session_closed(qtbot, show, add):
    folder = add()
    (folder / "marks.json").write_text("[")
    (folder / "face.mkv").write_bytes(b"not a video")
    view = review(qtbot, show())
    assert [pane.image.isNull() for pane in view.panes] == [False]
    said = " ".join(label.text() for label in view.findChildren(QLabel))
    assert "marks.json is damaged" in said
    assert "face.mkv has changed" in said


def odd(name, time, values, rate=0):
    spec = StreamSpec(name=name, unit="", nominal_rate=rate, source="test")
    return name, Stream(spec, np.array(time, float), values)


@pytest.mark.parametrize(
    ("streams", "rows", "events"),
    [
        ([], 0, 1),
        (
            [
                odd("empty", [], np.empty((0, 3)), 10),
                odd("single", [3], np.array([1.0]), 10),
                odd("nothing", [1, 2], np.array([np.nan, np.inf])),
                odd("eeg", np.arange(500) / 100 - 2, np.ones((500, 64)), 100),
                odd("words", [1, 2], np.array([["<b>", "a"], ["b", "c"]], object)),
            ],
            3,
            2,
        ),
    ],
)
def test_a_session_with_only_odd_streams_opens(qtbot, show, add, streams, rows, events):
    def strip(session):
        session.game, session.video, session.events = GameTrack(), VideoTrack(), []
        session.streams, session.info.blocks, session.info.form_answers = dict(streams), [], []

    add(edit=strip)
    view = review(qtbot, show())
    for key in (Key.Key_Right, Key.Key_N, Key.Key_Plus, Key.Key_End, Key.Key_Space, Key.Key_0):
        press(qtbot, view, key)
        view.grab()
    assert (view.panes, len(view.timeline.rows)) == ([], rows)
    assert view.events.list.lines.rowCount() == events


def test_leaving_closes_the_videos(qtbot, show, add):
    def videos():
        paths = (file.path for file in psutil.Process().open_files())
        return [path for path in paths if str(folder) in path and path.endswith(".mkv")]

    folder, tab = add(), show()
    view = review(qtbot, tab)
    qtbot.waitUntil(lambda: len(videos()) == 2, timeout=WAIT)
    press(qtbot, view, Key.Key_Escape)
    assert tab.browser.isVisible()
    assert videos() == []
