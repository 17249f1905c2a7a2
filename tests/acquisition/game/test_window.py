"""The real window and keyboard, on an X server of the test's own."""

import shutil
import subprocess
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ImageGrab

from acquisition.clock import now
from acquisition.game.buttons import LEFT, A
from acquisition.game.log import collect_game
from acquisition.game.messages import Notice, Orders, PlayPlan
from acquisition.game.process import GameProcess
from acquisition.game.window import game_area
from protocol.study import ScreenSettings
from tests.acquisition.game.test_process import RULES, TEXT, reach, until
from tests.x_server import x_server


@given(st.integers(320, 8000), st.integers(240, 5000))
def test_the_game_is_large_centred_and_in_proportion(width, height):
    area = game_area((width, height))
    assert area.left >= 0 and area.top >= 0 and area.right <= width and area.bottom <= height
    assert area.width / area.height == pytest.approx(256 / 240, abs=0.005)
    assert max(area.width / width, area.height / height) >= 0.85


@pytest.fixture
def screen(monkeypatch):
    if not (shutil.which("Xvfb") and shutil.which("xdotool")):
        pytest.skip("needs Xvfb and xdotool")
    with x_server() as (_, display):
        monkeypatch.setenv("DISPLAY", display)
        monkeypatch.setenv("SDL_VIDEODRIVER", "x11")
        yield lambda: np.array(ImageGrab.grab(xdisplay=display))


def press(*keys):
    subprocess.run(["xdotool", "key", "--delay", "0", *keys], check=True)


def test_the_window_shows_every_pixel_and_takes_the_keyboard(screen, tmp_path):
    game = GameProcess(RULES, TEXT, display=0)
    game.start()
    try:
        game.order(Orders("practice"))
        until(lambda: screen().any())
        press("Left", "x")
        until(lambda: game.status.buttons_seen == LEFT | A)

        game.order(Orders(plan := PlayPlan(tmp_path / "journal", now(), 600)))
        reach(game, "playing")
        until(lambda: game.status.picture is not None)
        tripled = lambda: game.status.picture.repeat(3, 0).repeat(3, 1)  # noqa: E731
        until(lambda: np.array_equal(screen()[24:744, 299:1067], tripled()))
        assert not screen()[:, 1067:].any()
        game.order(Orders(plan, alarm=True))
        until(lambda: screen()[:, 1067:].any())

        before, notices = now(), []
        press("q", "Return", "x", "F9", "Escape")
        keys = lambda: (key for key in game.notices() if isinstance(key, Notice))  # noqa: E731
        until(lambda: notices.extend(keys()) or len(notices) == 2)
        assert [each.name for each in notices] == ["marker_key", "pause_key"]
        assert before < notices[0].time < now()
        frames = game.status.frames
        until(lambda: game.status.frames > frames + 20)
        game.order(Orders(plan, paused=True, hidden=True))
        until(lambda: not screen().any())
    finally:
        game.close()
    played = collect_game([tmp_path / "journal"], tmp_path / "game.mkv")
    assert set(played.track.action) == {0, A}


def test_play_counts_down_on_the_study_s_background_and_waits_for_the_keyboard(screen, tmp_path):
    game, other = (GameProcess(RULES, TEXT, display=0) for _ in range(2))
    plan = PlayPlan(tmp_path / "journal", now(), 600, countdown=3)
    orders = Orders(plan, screen=ScreenSettings(background="#c0c0c0"))
    with closing(game), closing(other):
        game.start()
        other.start()
        game.order(orders)
        reach(game, "countdown")
        until(lambda: tuple(screen()[0, 0]) == (192, 192, 192) and screen()[340:430].min() == 0)
        layout = reach(game, "playing").screen
        assert tuple(layout.model_dump().values()) == (1366, 768, 299, 24, 768, 720)
        assert tuple(screen()[0, 0]) == (192, 192, 192)
        press("3")
        until(lambda: ("marker_key", "3") in (notice[1:] for notice in game.notices()))

        other.order(Orders("practice"))  # a window that takes the focus
        until(lambda: game.status.keyboard_lost)
        assert game.status.state == "paused"
        game.order(replace(orders, focus=now()))
        assert not reach(game, "playing").keyboard_lost
