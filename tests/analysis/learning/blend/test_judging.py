import csv
import json
from dataclasses import replace

import numpy as np
import pytest

from acquisition.storage.withdrawal import withdraw
from analysis.learning.blend.arousal import HumanTrace
from analysis.learning.blend.endless import SearchedEndless
from analysis.learning.blend.humans import panel_of
from analysis.learning.blend.judging import Panel, by_player, over_players
from analysis.learning.blend.planning import SEARCHES, plan_searches, sweep_settings
from analysis.learning.blend.results import TableRow, make_table
from analysis.learning.blend.settings import KIND, BlendSettings
from analysis.learning.blend.verdict import verdict
from analysis.learning.sources import RunSource
from analysis.learning.sweeps.running import train
from app.cli import main
from tests.rated import add_rated
from tests.synthetic import name_game


def panel(curves, *, ordinal=False):
    windows = np.arange(len(curves[0]))
    traces = [HumanTrace(windows, np.array(own), windows[:, None], np.zeros(1)) for own in curves]
    return Panel(SearchedEndless(), ordinal, dict(enumerate(traces)), range(len(curves)))


@pytest.mark.parametrize("players", [2, 3, 5, 12])
def test_five_seeds_in_a_row_hold_out_everyone_and_never_all_at_once(players):
    folds = [panel([[0.5]] * players).held_out(seed) for seed in range(7, 12)]
    assert {player for fold in folds for player in fold} == set(range(players))
    assert all(0 < len(fold) < players for fold in folds)


def test_a_human_is_judged_without_their_own_trace_and_where_it_is_usable():
    first, second = panel([[0, 1, 0.5, np.nan], [1, 0, 0.5, 0]]).judge_humans()
    assert (first.arousal, first.constant) == pytest.approx((1 / 3, 2 / 3))
    assert (second.arousal, second.constant) == pytest.approx((1 / 3, 7 / 12))
    assert panel([[0, 1]]).judge_humans() == []


def test_players_who_share_nothing_seldom_seem_to():
    random, clear = np.random.default_rng(0), []
    for _ in range(400):
        scores = panel(random.random((4, 60)), ordinal=True).judge_humans()
        found = over_players(np.array([*by_player(scores).values()]))
        clear.append(found.low[1] > 0 or found.high[1] < 0)
    assert 0.01 < np.mean(clear) < 0.08


def rows_with(top, chance, players=6):
    def row(agent, weight, margin):
        spread = np.random.default_rng(len(agent) + weight).normal(0, 0.004, players)
        judged = dict(enumerate(np.c_[0.5 + margin + spread, margin + spread]))
        followed = np.full((5, 5), 0.5 + weight / 2)
        return TableRow("", agent, BlendSettings(weight=weight), False, followed, judged)

    return [
        row("search", 0, 0),
        row("search", 1, top),
        row("random", 0, chance),
        row("human", 0, 0),
    ]


@pytest.mark.parametrize(
    ("rows", "said"),
    [
        (rows_with(0.1, 0), ["carries over", "beats the constant", "beats the random", "rises"]),
        (rows_with(0, 0), ["not shown", "not clearly beat the constant", "not clearly change"]),
        (rows_with(-0.1, -0.2), ["not shown", "below the constant", "beats the random", "falls"]),
        (rows_with(0.1, 0.1), ["not shown", "beats the constant", "not clearly beat the random"]),
        (rows_with(0.3, 0, players=2), ["No verdict: it takes 3", "On 2 held-out players"]),
    ],
)
def test_the_verdict_rests_on_held_out_players_and_both_controls(rows, said):
    assert [phrase for phrase in said if phrase not in verdict(rows)] == []


def test_searches_on_different_players_get_no_common_verdict():
    first, *others = rows_with(0.1, 0)
    assert "differ only in" in verdict([replace(first, family=1), *others])


@pytest.fixture
def opposed(study):
    """Participant 1's arousal rises all the time, and participant 2's falls."""
    add_rated(name_game(study, "endless"), "1", np.positive, frames=300)
    add_rated(study, "2", np.negative, frames=300)
    return study


def test_a_search_that_fits_one_player_fails_on_their_opposite(opposed, capsys, tmp_path):
    options = "--sweep", "1", "--seeds", "2", "--iterations", "60", "--csv", str(tmp_path / "t.csv")
    assert main(["train", "blend", str(opposed.path), *options, "--json"]) == 0
    *text, last = capsys.readouterr().out.splitlines()
    printed = json.loads(last)
    search, _, constant, humans = printed["table"]
    assert search["arousal"] > 0.7
    assert search["held_out"] == pytest.approx(1 - search["arousal"], abs=1e-5)
    assert (constant["arousal"], constant["held_out"]) == (0.5, 0.5)
    assert (humans["arousal"], humans["held_out"], humans["over_constant"]) == (None, 0, -0.5)
    assert (search["held_out_players"], search["held_out_low_95"]) == (2, None)
    assert printed["verdict"] in text
    with (tmp_path / "t.csv").open(encoding="utf-8") as file:
        assert {row["verdict"] for row in csv.DictReader(file)} == {printed["verdict"]}


def test_a_withdrawn_player_no_longer_judges(opposed):
    (run,) = train(SEARCHES, opposed, [BlendSettings(game="endless", iterations=1, seed=1)])
    assert list(make_table([(run, run.info())])[0].judgements) == [1]
    withdraw(opposed, "2")
    assert not make_table([(run, run.info())])[0].judgements


def test_a_run_from_before_players_were_held_out_followed_them_all(opposed):
    settings = BlendSettings(game="endless", iterations=1, follow_all=True)
    (run,) = train(SEARCHES, opposed, [settings])
    stored = json.loads((file := run.folder / "run.json").read_bytes())
    del stored["settings"]["follow_all"], stored["results"]["held_out"]
    file.write_text(json.dumps(stored))
    assert "every player was followed" in verdict(make_table([(run, run.info())]))


def test_no_one_judges_whom_the_affect_model_learned_from(opposed):
    (plan,) = plan_searches(opposed, [BlendSettings(game="endless")])
    copied = plan.sources[1].model_copy(update={"study": "elsewhere", "participant": "x"})
    namesake = RunSource(participant="1", session_id="other", study="elsewhere")
    for taught, judges in (([plan.sources[0]], [1]), ([copied, namesake], [0]), (plan.sources, [])):
        run = replace(plan, sources=[*plan.sources, *taught]).create(opposed, KIND)
        assert panel_of(run, plan.settings).judges == judges


@pytest.mark.parametrize(("preset", "reward"), [("default", "ordinal"), ("paper", "level")])
def test_the_papers_search_and_its_random_agent_keep_the_papers_reward(study, preset, reward):
    plans = plan_searches(study, sweep_settings({"preset": [preset], "seed": [0, 1]}))
    assert [plan.settings.reward for plan in plans] == [reward] * 4
