import numpy as np
import pytest
from PySide6.QtGui import QColor

from acquisition.storage.session import ScreenLayout
from acquisition.streams import Stream, StreamSpec
from analysis.gaze import gaze_on_game
from analysis.session import Session
from app.recordings.player import GAZE_COLOUR
from tests.app.recordings.operating import review, show_frames

SCREEN = ScreenLayout(
    width=2000, height=1000, game_left=500, game_top=100, game_width=1000, game_height=800
)
AREA = "gaze_point_on_display_area"


def looking(channels, point, unit="", screen=SCREEN):
    def edit(session):
        time = np.arange(0, 20, 0.01)
        about = {"role": "eyes", "kind": "gaze", "nominal_rate": 100, "source": "test"}
        spec = StreamSpec(name="eyes_t", unit=unit, channels=channels, **about)
        session.streams["eyes_t"] = Stream(spec, time, np.tile(point, (len(time), 1)).astype(float))
        session.info.blocks[0].screen = screen

    return edit


@pytest.mark.parametrize(
    ("channels", "point", "unit"),
    [
        (("x", "y", "pupil"), (0.375, 0.7, 3), "normalized"),
        (("1", "2"), (750, 700), ""),
        (("leftEyeX", "leftEyeY", "rightEyeX", "rightEyeY"), (700, 690, 800, 710), "pixels"),
        (
            (f"left_{AREA}_0", f"left_{AREA}_1", f"right_{AREA}_0", f"right_{AREA}_1"),
            (np.nan, np.nan, 0.375, 0.7),
            "",
        ),
    ],
)
def test_each_trackers_screen_positions_land_on_the_same_spot(add, channels, point, unit):
    track = gaze_on_game(Session.open(add(edit=looking(channels, point, unit))))
    assert len(track.time) > 300
    assert np.allclose(track.points, (0.25, 0.75))


def test_nothing_is_drawn_that_is_not_known_to_be_on_the_screen(add):
    for number, edit in enumerate(
        [
            looking(("x", "y"), (3, 4), "degrees"),
            looking(("norm_pos_x", "norm_pos_y"), (0.5, 0.5)),
            looking(("x", "y"), (0.5, 0.5), screen=None),
            looking(("x", "y"), (np.nan, np.nan)),
        ]
    ):
        assert gaze_on_game(Session.open(add(str(number), edit, simulated=False))) is None


def test_a_rehearsal_without_a_window_has_its_gaze_on_the_game(add):
    folder = add(edit=looking(("x", "y"), (0.25, 0.75), screen=None), simulated=True)
    assert np.allclose(gaze_on_game(Session.open(folder)).points[0], (0.25, 0.75))


def test_review_draws_a_ring_there(qtbot, show, add):
    add(edit=looking(("x", "y"), (0.375, 0.7)))
    view = review(qtbot, show())
    view.player.seek(14.5)
    show_frames(qtbot, view)
    pane = view.panes[0]
    image, wanted = pane.grab().toImage(), QColor(GAZE_COLOUR).rgb()
    places = [(x, y) for x in range(image.width()) for y in range(image.height())]
    ring = np.array([place for place in places if image.pixel(*place) == wanted])
    scale = min(pane.width() / pane.image.width(), pane.height() / pane.image.height())
    size = scale * np.array(pane.image.size().toTuple())
    expected = np.array(pane.size().toTuple()) / 2 + size * (-0.25, 0.25)
    assert (ring.min(axis=0) + ring.max(axis=0)) / 2 == pytest.approx(expected, abs=3)
