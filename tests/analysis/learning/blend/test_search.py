import numpy as np
import pytest

from acquisition.game.buttons import RIGHT
from acquisition.game.console import make_stage
from analysis.learning.blend import archive, search
from analysis.learning.blend.endless import SearchedEndless
from analysis.learning.blend.mario import SearchedMario
from analysis.learning.blend.rollout import BEHAVIOUR, JUDGED, MATCHED, Objective, Trajectory
from analysis.learning.blend.strategies import CountingStrategy, Strategy
from protocol.endless import BEST_SCORE, Endless


def searched(game, budget, strategy=CountingStrategy, seed=0, cores=1):
    task = Objective(game)
    made = search.Search(task, strategy(task), budget, seed, explorers=3)
    for _ in made.run(cores):
        pass
    return made


def replayed(buttons):
    state = Endless()
    for pressed in buttons:
        state.step(pressed)
    return state


def test_endless_is_mastered_within_the_papers_budget():
    made = searched(SearchedEndless(), 4000)
    state = replayed(made.best.buttons)
    assert state.over
    assert state.score / BEST_SCORE == made.best.last[BEHAVIOUR] >= 0.9
    assert made.frames <= 4000 * 20 * SearchedEndless.action_frames


def test_a_full_archive_forgets_cells_and_the_rest_stay_true(monkeypatch):
    for module in (archive, search):
        monkeypatch.setattr(module, "MOST_CELLS", 250)
    made = searched(SearchedEndless(), 300, Strategy)
    assert 200 < len(made.archive.entries) <= 250
    assert made.archive.entries[0].trajectory.buttons == b""
    for entry, figures in zip(made.archive.entries[::5], made.archive.figures[::5], strict=True):
        assert replayed(entry.trajectory.buttons) == entry.snapshot
        assert figures["reward"] == entry.snapshot.score / BEST_SCORE


def test_a_cell_takes_a_higher_reward_or_an_equal_one_sooner():
    cells = archive.Archive()
    cells.put(archive.ArchivedCell("cell", Trajectory(rows=np.zeros((5, 7))), None), 0, 0.5)
    offers = [("new", 0, 9), ("cell", 0.6, 9), ("cell", 0.5, 4), ("cell", 0.5, 5), ("cell", 0.4, 1)]
    assert [cells.wants(*offer) for offer in offers] == [True, True, True, False, False]


def test_a_seed_gives_the_same_search_on_any_number_of_cores():
    one, three = (searched(SearchedMario("1-1"), 7, seed=4, cores=cores) for cores in (1, 3))
    assert one.best.buttons == three.best.buttons != b""
    assert one.frames == three.frames
    assert np.array_equal(one.archive.figures, three.archive.figures)


def test_one_lucky_step_is_worth_less_than_a_whole_attempt():
    task, rows = Objective(SearchedEndless(), weight=1), np.zeros((480, 7))
    rows[:, JUDGED] = np.arange(1, 481)
    rows[:, MATCHED] = 1 + 0.7 * np.arange(480)
    worth = task.worth(Trajectory(rows=rows), 0)
    assert worth.argmax() == 479
    assert worth[-1] == pytest.approx(0.7, abs=0.001)


@pytest.fixture(scope="module")
def ram():
    console = make_stage("1-1")
    console.step(RIGHT)
    return console.ram.copy()


def walk(ram, *places, world=1, stage="1-1"):
    """The moments at these (area, x), where area 0 is the stage's own."""
    rows = np.tile(ram, (len(places), 1))
    for row, (area, x) in zip(rows, places, strict=True):
        row[0xE7] ^= area
        row[[0x6D, 0x86, 0x75F]] = x // 256 % 256, x % 256, world - 1
    return list(SearchedMario(stage).watch(rows))


def test_progress_goes_on_through_a_side_room(ram):
    moments = walk(ram, (0, 800), (0, 920), (1, 24), (1, 204), (0, 2616))
    assert [moment.spot[0] for moment in moments] == [800, 920, 920, 980, 2616]
    assert moments[-1].standing == pytest.approx(2616 / 3168, abs=0.005)
    assert not any(moment.lost for moment in moments)
    assert moments[2].cell != walk(ram, (0, 24))[0].cell


def test_a_maze_a_wrong_pipe_and_a_warp_lose_the_attempt(ram):
    loop = (0, 990), (0, 1005), (0, -4), (0, 30), (0, 90)
    for stage, alive in (("4-4", 2), ("8-4", 4)):
        looped = walk(ram, *loop, world=int(stage[0]), stage=stage)
        assert [moment.lost for moment in looped] == [False] * alive + [True] * (5 - alive)
        assert max(moment.standing for moment in looped) < 0.4
    assert walk(ram, (0, 2100), (0, 312))[-1].lost
    assert walk(ram, (0, 40), world=4)[0].lost
