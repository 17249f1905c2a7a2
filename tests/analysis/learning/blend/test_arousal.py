from itertools import batched

import numpy as np
import pytest

from acquisition.storage.registry import Withdrawal
from acquisition.storage.withdrawal import withdraw
from analysis.annotations import Mark, save_marks
from analysis.learning.blend import tables
from analysis.learning.blend.arousal import (
    AffectModel,
    ArousalTarget,
    HumanTrace,
    NearestHuman,
    mean_trace,
)
from analysis.learning.blend.endless import SearchedEndless
from analysis.learning.blend.humans import make_game, read_trace
from analysis.learning.blend.planning import SEARCHES
from analysis.learning.blend.results import make_table
from analysis.learning.blend.rollout import FELT, Objective
from analysis.learning.blend.search import Search
from analysis.learning.blend.settings import BlendSettings
from analysis.learning.blend.strategies import ROLLOUT_ACTIONS, Strategy
from analysis.learning.blend.training import search_in
from analysis.learning.blend.verdict import verdict
from analysis.learning.blend.watching import watch_best
from analysis.learning.clips import save_video
from analysis.learning.sweeps.running import train
from analysis.measures.labels import labels_of
from analysis.session import Session
from protocol.errors import LabError
from protocol.progress import silent
from tests.agent_runs import add_affect_run, context_model
from tests.rated import add_rated
from tests.synthetic import PLAY_START, name_game

NAN = np.nan


def trace(*attempts, features=None):
    window = np.concatenate([np.arange(len(attempt)) for attempt in attempts])
    states = np.array(features or window, float)[:, None]
    return HumanTrace(
        window, np.concatenate(attempts, dtype=float), states, np.zeros(len(attempts))
    )


def test_each_player_counts_once_in_the_mean_and_masked_windows_not_at_all():
    mean = mean_trace([trace([0, 0, NAN, 1], [0.4, NAN], [0.2]), trace([1, 0.5])])
    assert mean == pytest.approx([0.6, 0.25, NAN, 1], nan_ok=True)


def test_h_is_that_of_the_nearest_usable_state_from_any_time():
    nearest = NearestHuman([trace([0.1, NAN, 0.9], features=[0, 5, 9]), trace([0.3], features=[0])])
    assert nearest.arousal([(1,), (4,), (5,)], None)[0] == pytest.approx([0.2, 0.2, 0.9])


def test_the_level_reward_is_the_papers_and_ends_with_the_human_data():
    target = ArousalTarget(SearchedEndless(), [trace([0.5, NAN, 1])], ordinal=False)
    rewards = target.rewards(np.array([0.5, 0.5, 0.25, 1]))
    assert rewards == pytest.approx([1, NAN, 0.25, NAN], nan_ok=True)


def test_the_ordinal_reward_ignores_the_level_and_gives_standing_still_a_half():
    wave = 0.5 + np.sin(np.arange(40) / 3) / 2
    target = ArousalTarget(SearchedEndless(), [trace(wave)], ordinal=True)
    felt = wave / 10, 1 - wave, np.full(40, 0.5)
    assert [np.nanmean(target.rewards(arousal)) for arousal in felt] == [1, 0, 0.5]


def test_attempts_are_aligned_at_their_start_and_marked_stretches_left_out(study):
    folder = add_rated(study, "1", lambda seconds: seconds, frames=260)
    save_marks(folder, [Mark(PLAY_START + 0.52, PLAY_START + 0.68)])
    found = read_trace(Session.open(folder), BlendSettings(), "arousal")
    first, second, cut_off = found.attempts()
    assert len(first) == len(second) > len(cut_off)
    assert np.flatnonzero(np.isnan(first)).tolist() == [5, 6]
    assert (first[0], second[0]) == pytest.approx((0.01, 0.42), abs=0.02)
    assert np.array_equal(*(found.features[found.window == 9][:2]))
    assert found.behaviour == pytest.approx([0.09, 0.09], abs=0.01)
    assert read_trace(Session.open(folder), BlendSettings(stage="1-2"), "arousal") is None


def test_a_weak_pulse_is_high_arousal(study):
    def fade(session):
        bvp = session.streams["bvp"]
        bvp.values = bvp.values * np.interp(bvp.time, [PLAY_START, PLAY_START + 10], [1, 0.4])

    folder = add_rated(name_game(study, "endless"), "1", np.sin, edit=fade)
    amplitude = labels_of(Session.open(folder)).value
    assert np.nanmean(amplitude[:200]) > np.nanmean(amplitude[400:])
    arousal = read_trace(Session.open(folder), BlendSettings(game="endless"), "amplitude").arousal
    assert np.nanmean(arousal[:10]) < 0.3 < 0.7 < np.nanmean(arousal[-10:])


def test_weight_buys_arousal_and_a_withdrawal_takes_the_trace_away(study):
    name_game(study, "endless")
    folders = [add_rated(study, who, np.sin, seed=int(who)) for who in "12"]
    add_rated(study, "3", np.cos, frames=60, simulated=True)
    settings = {"game": "endless", "iterations": 300}
    runs = [train(SEARCHES, study, [BlendSettings(weight=w, **settings)])[0] for w in (0, 1)]
    plain, felt = (run.info() for run in runs)
    assert [source.participant for source in felt.sources] == ["1", "2"]
    assert (felt.settings["signal"], felt.simulated) == ("arousal", False)
    assert felt.results["arousal"] > plain.results["arousal"]
    assert felt.results["behaviour"] < plain.results["behaviour"]
    assert all((runs[1].derived(folder) / "trace.npz").exists() for folder in folders)

    for who, players in (("1", [1]), ("2", [])):
        withdraw(study, who)
        rows = make_table([(runs[1], felt)])
        assert [len(row.values) for row in rows if row.agent == "human"] == players
    assert not list(study.path.rglob("trace.npz"))


def test_simulated_traces_are_used_only_if_asked_for_and_then_marked(study):
    add_rated(study, "1", np.sin, frames=100, simulated=True)
    with pytest.raises(LabError, match="Participant 1 is simulated"):
        train(SEARCHES, study, [BlendSettings(weight=0.5)])
    settings = BlendSettings(weight=0.5, iterations=1, include_simulated=True, reward="level")
    (run,) = train(SEARCHES, study, [settings])
    cells, clip = tables.table_rows(make_table([(run, run.info())])), watch_best(run)
    assert verdict(make_table([(run, run.info())])).startswith("No verdict: one player is too few")
    assert all("simulated" in title for title in (*next(zip(*cells, strict=True)), clip.title))
    agent, mean = clip.curves.values()
    assert list(clip.curves) == ["Agent", "Mean with simulated players"]
    assert 1 - np.nanmean(np.abs(agent - mean)) == pytest.approx(run.info().results["arousal"])


def test_an_affect_model_can_give_h(study, monkeypatch):
    pytest.importorskip("torch")
    add_rated(study, "1", np.sin, frames=100)
    # A flat model has a known h, so it is let through.
    monkeypatch.setattr(
        "analysis.learning.affect.predictor.FramePredictor.is_constant", lambda _: False
    )
    model = add_affect_run(study, "7", slope=0).name
    (run,) = train(SEARCHES, study, [BlendSettings(weight=1, iterations=1, affect_model=model)])
    assert [source.participant for source in run.info().sources] == ["1", "7"]
    assert run.info().simulated
    assert watch_best(run).curves["Agent"] == pytest.approx(1 - (0.28 - 0.1) / 0.9)
    with study.editing_registry() as registry:
        registry.withdrawals.append(Withdrawal(participant="7"))
    assert not watch_best(run).curves


@pytest.mark.parametrize(("game", "iterations"), [("mario", 6), ("endless", 30)])
def test_a_context_model_remembers_the_way_to_each_cell(tmp_path, game, iterations):
    pytest.importorskip("torch")
    played = make_game(BlendSettings(game=game))
    model = AffectModel(context_model(tmp_path / "model", game), game, played.action_frames)
    target = ArousalTarget(played, [trace(np.sin(np.arange(60)))], ordinal=True)
    objective = Objective(played, 1, target, model)
    search = Search(objective, Strategy(objective), iterations, seed=1, explorers=2)
    list(search.run(2))
    longest = max(
        (cell.trajectory for cell in search.archive.entries), key=lambda way: len(way.rows)
    )
    console, seen = played.console(), []
    for buttons in batched(longest.buttons, played.action_frames, strict=True):
        console.press(bytes(buttons))
        seen.append(model.see(console, console.look(), buttons[-1]))
    felt, _ = model.arousal(seen, None)
    assert len(felt) > ROLLOUT_ACTIONS
    assert np.ptp(felt) > 0.01
    assert longest.rows[:, FELT] == pytest.approx(felt)


def test_a_withdrawal_lists_the_video_that_shows_their_arousal(study, tmp_path):
    add_rated(name_game(study, "endless"), "1", np.sin, frames=60)
    (run,) = train(SEARCHES, study, [BlendSettings(game="endless", preset="paper", iterations=1)])
    clip = watch_best(run)
    del clip.captions[2:]  # saves seconds
    video = save_video(clip, tmp_path / "best.mp4")
    assert str(video.resolve()) in [use.path for use in withdraw(study, "1").uses]


def test_a_run_that_lost_its_traces_says_so_and_never_searches_without_them(study):
    session = add_rated(name_game(study, "endless"), "1", np.sin, frames=60)
    (run,) = train(SEARCHES, study, [BlendSettings(game="endless", weight=1, iterations=1)])
    for file in (run.derived(session) / "trace.npz", run.folder / "people.json"):
        file.write_text("[")
        with pytest.raises(LabError, match=f"{file.name} is damaged"):
            make_table([(run, run.info())])
    (run.folder / "people.json").unlink()
    with pytest.raises(LabError, match="no longer in the study"):
        search_in(run.folder, BlendSettings(**run.info().settings), 1, silent)


def test_a_repeated_seed_counts_once_in_the_table(study):
    wanted = [BlendSettings(game="endless", iterations=3, seed=seed) for seed in (0, 1, 0)]
    runs = [train(SEARCHES, study, [chosen])[0] for chosen in wanted]
    (row,) = make_table([(run, run.info()) for run in runs])
    assert len(row.values) == len(row.entries) == 2
