import pytest
from hypothesis import given
from hypothesis import strategies as st

from acquisition.game.mario.engine import Mario
from acquisition.game.mario.player import MarioPlayer
from acquisition.game.pacing import PERIOD, Pacer
from protocol.stages import GameRules


@given(st.lists(st.floats(0, 0.004) | st.floats(0, 3), max_size=200))
def test_ticks_follow_the_clock_whatever_the_delays(delays):
    pacer, ticks = Pacer(), 0
    assert pacer.shown(1000.0) == 0
    for delay in delays:
        shown = 1000 + (ticks + 1) * PERIOD + delay
        ticks += 1 + pacer.shown(shown)
        assert shown - 1000 == pytest.approx(ticks * PERIOD, abs=PERIOD / 2 + 1e-9)


def test_the_simulated_player_gets_somewhere_and_repeats_itself():
    game, player, twin = Mario(GameRules()), MarioPlayer(), MarioPlayer()
    ram, pages = game.step(0).ram, set()
    for _ in range(600):
        action = player.play(ram)
        assert action == twin.play(ram)
        ram = game.step(action).ram
        pages.add(ram[0x6D])
    assert max(pages) >= 2
