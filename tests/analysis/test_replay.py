import threading

import pytest

from analysis.replay import Presses, Replayer
from protocol.progress import Cancelled, silent
from protocol.stages import GameRules
from tests.sources import RUN_RIGHT

EACH_DEATH_MOVES_ON = GameRules(stages=("1-1",) * 5, stage_frame_limit=1)
ACTIONS = bytes([RUN_RIGHT] * 250)


def replay(scratch, stage_starts, workers):
    with Replayer(scratch, workers) as replayer:
        game = Presses(EACH_DEATH_MOVES_ON, ACTIONS, stage_starts)
        ((_, replayed),) = replayer.replay([game], silent)
        ram = b"".join(block.tobytes() for block in replayed.ram())
        return replayed, (replayed.scorecard, replayed.events, ram, len(list(replayed.pictures())))


def test_stages_side_by_side_give_the_same_whatever_is_claimed_about_them(tmp_path):
    serial, expected = replay(tmp_path, (), 1)
    first, second = (result.end_frame + 1 for result in serial.scorecard.finished)
    split, found = replay(tmp_path, (first, second), 2)
    assert found == expected
    assert len(split.spools) == 3
    for wrong in ((first, second - 1), (second,), (-4, 50, first, 9000)):
        assert replay(tmp_path, wrong, 2)[1] == expected


def test_cancelling_stops_every_thread():
    def cancel(share, text):
        raise Cancelled

    with pytest.raises(Cancelled), Replayer(workers=2) as replayer:
        list(replayer.replay([Presses(GameRules(), bytes(10**6)) for _ in range(3)], cancel))
    assert not [each for each in threading.enumerate() if each.name.startswith("replay")]
