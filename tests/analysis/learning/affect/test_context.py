import subprocess
import sys
from dataclasses import asdict
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.signal import lfilter

from acquisition.storage.checksums import seal
from acquisition.storage.session import FACE_FEATURES
from analysis.facial_features import FacialFeatures
from analysis.learning.affect import results, tables
from analysis.learning.affect.context import history, regression
from analysis.learning.affect.context.filters import FILTERS, take_in
from analysis.learning.affect.context.fitting import Regressions
from analysis.learning.affect.context.inputs import PlaySteps
from analysis.learning.affect.saved_models import choose_model, list_models
from analysis.learning.affect.selection import choose_sessions
from analysis.learning.affect.settings import AffectSettings
from analysis.learning.affect.splits import folds_of
from analysis.learning.affect.training import AFFECT, plan_run
from analysis.learning.affect.verdicts import results_of
from analysis.learning.runs import create_run
from analysis.learning.sources import RunSource
from analysis.learning.sweeps.running import train_plans
from analysis.measures.labels import labels_of
from analysis.session import Session
from protocol.errors import LabError
from protocol.progress import silent
from tests.agent_runs import context_model
from tests.players import add_player, how_far

pytest.importorskip("torch")

from analysis.learning.affect.predictor import load_predictor
from analysis.learning.checkpoints import load_checkpoint, save_checkpoint


def kernel(seconds):
    return (seconds / 4) ** 4 * np.exp(4 - seconds)


def simulated(seconds=1200):
    """Contents of four kinds of event, and a body that answers the first."""
    random = np.random.default_rng(0)
    events = (random.random((seconds, 4)) < 0.06).astype(float)
    contents = [np.zeros((4, FILTERS))]
    for amounts in events:
        contents.append(take_in(contents[-1], amounts, 60))
    answer = lfilter(kernel(np.arange(20) + 0.5), [1], events[:, 0])
    noise = lfilter([0.3], [1, -0.8], random.normal(size=seconds))
    return np.array(contents[1:]), answer, noise, np.arange(seconds, dtype=float)


def visit(truth, who="1"):
    return SimpleNamespace(participant=who, time=np.arange(len(truth), dtype=float), truth=truth)


def test_a_known_response_is_recovered_and_credited_to_its_own_input():
    contents, answer, noise, clock = simulated()
    fitted = regression.fit_context(contents, answer + noise, clock, 30)
    found = fitted.regression.responses()
    assert found[0] == pytest.approx(kernel(regression.LAGS), abs=0.25)
    assert abs(found[1:]).max() < 0.15
    assert fitted.validation_rmse == pytest.approx(noise.std(), rel=0.05)
    by_ridge = regression.predict_by_ridge(contents, answer + noise, clock, 30, contents)
    assert np.corrcoef(by_ridge, answer)[0, 1] > 0.9


def test_noise_alone_is_drawn_to_the_mean():
    contents, _, noise, clock = simulated()
    found = regression.fit_context(contents, noise, clock, 30).regression
    assert found.predict(contents).std() < 0.1 * noise.std()


@pytest.mark.parametrize(("jolted", "least", "most"), [(0, -0.02, 0.02), (1, 0.1, 1)])
def test_a_response_that_wrist_motion_explains_does_not_remain(jolted, least, most):
    contents, answer, noise, _ = simulated()
    visits, settings = [visit(answer + noise)], AffectSettings()
    fits = Regressions(visits, settings, silent)
    fits.history = history.PlayHistory([], None, contents)
    fits._wrist = history.PlayHistory([], None, contents[:, [jolted]])
    tested = [
        results.Tested(visits[0].truth[fold.test], *fits.with_wrist(fold, silent)[::-1])
        for fold in folds_of(visits, settings)[0]
    ]
    assert least < results.score([tested]).gain < most


@pytest.mark.parametrize(("memory", "least", "most"), [(2, 30, 30), (40, 50, 150)])
def test_the_guard_follows_the_target_unless_it_is_set(memory, least, most):
    steps = np.random.default_rng(0).normal(size=6000)
    visits = [visit(lfilter([1], [1, -np.exp(-1 / memory)], steps))]
    first = folds_of(visits, AffectSettings())[0][0]
    assert least <= first.guard <= most
    assert np.flatnonzero(first.known)[0] == 2000 + first.guard
    assert folds_of(visits, AffectSettings(guard_seconds=0))[0][0].known.sum() == 4000


@pytest.mark.parametrize("no_gain", [0.02, None])
def test_later_targets_on_the_same_person_make_a_verdict_stricter(study, no_gain):
    errors = dict.fromkeys(("mae", "rmse", "zeror_mae", "zeror_rmse", "correlation"), 0.5)
    intervals = dict.fromkeys(("mae_interval", "rmse_interval", "gain_interval"), (0.001, 0.039))
    score = {"seconds": 900, "gain": 0.02, "chance": 0.001, "verdict": "learned"}
    score |= errors | intervals | {"no_gain": no_gain}

    def add(target, who):
        run = create_run(
            study, "affect", AffectSettings(target=target), [RunSource(participant=who)]
        )
        run.finish(lambda _: {"overall": score, "participants": {who: score}})
        return run

    first = add("eda", "1")
    add("eda", "1")
    add("heart_rate", "2")
    assert results_of(first, first.info()).overall.verdict == "learned"
    add("heart_rate", "1")
    now = results_of(first, first.info()).participants["1"]
    assert (now.verdict, now.targets_tried) == ("nothing", 2)
    assert "luck among 2 targets" in tables.conclusion(now)
    mixed = results.AffectResults(overall=now, participants={"1": now, "2": score})
    assert tables.run_conclusion(mixed).endswith("1 of the 2 participants passed.")
    assert tables.run_row(first, first.info())[-1] == "Nothing was learned"


def test_the_loop_sees_what_training_saw(study):
    folder, settings = add_player(study), AffectSettings()
    (run,) = train_plans(AFFECT, study, plan_run(study, settings, silent, how_far))
    assert results_of(run, run.info()).overall.gain > 0.05
    predictor, session = load_predictor(choose_model(study, run.name).file), Session.open(folder)
    deaths = history.play_inputs(session, history.step_ends(session))["Death"]
    assert deaths.sum() == session.info.blocks[0].scorecard.deaths > 0

    frames = list(range(3, 60, 4))
    steps = PlaySteps(session.ram_at(frames), session.game_track.action[frames], 4)
    memories = predictor.follow(predictor.start(), steps)
    visits, _ = choose_sessions(study, settings, how_far, silent)
    trained_on = history.history_of(visits, [history.play_inputs], silent).contents[0].ravel()
    assert memories[:, -len(trained_on) :].mean(axis=0) == pytest.approx(trained_on)
    together = predictor.advance(memories[:-1], PlaySteps(steps.ram[1:], steps.buttons[1:], 4))
    assert together == pytest.approx(memories[1:])

    stored = results.load_predictions(run, folder)  # as version 1 kept them
    earlier = results.Predictions(*list(vars(stored).values())[:6])
    assert results.judge([[earlier]], baseline=False).ridge_rmse is None


def test_steps_of_any_length_give_the_same_response(tmp_path):
    predictor = load_predictor(context_model(tmp_path / "model", on="A held"))

    def after_two_seconds(frames):
        steps = PlaySteps(
            np.zeros((120 // frames, 2048), np.uint8), np.ones(120 // frames, int), frames
        )
        return predictor.value(predictor.follow(predictor.start(), steps))[-1] - 0.5

    assert after_two_seconds(4) > 0.01
    assert after_two_seconds(15) == pytest.approx(after_two_seconds(4), rel=0.01)


def test_an_actors_memory_survives_a_checkpoint_and_ends_with_its_episode(tmp_path):
    from analysis.learning.agents.environment import Actor, AgentEpisode, MarioStage, feel

    emotion = load_predictor(context_model(tmp_path / "model"))

    def play(actor, actions):
        return [(actor.step(action), *feel(emotion, [actor]))[1] for action in actions]

    actor, jumps = Actor(MarioStage("1-1"), 40), [0, 5, 0, 0, 0, 0]
    first = play(actor, jumps)
    assert first[0] == pytest.approx(0) and first[-1] < first[1] < 0
    save_checkpoint(tmp_path / "saved", asdict(actor.episode))
    unbroken = play(actor, jumps)
    actor.return_to(AgentEpisode(**load_checkpoint(tmp_path / "saved")))
    assert play(actor, jumps) == unbroken != first
    actor.restart()
    assert play(actor, jumps) == first


def test_a_context_model_runs_without_loading_pytorch(tmp_path):
    script = (
        "import sys, pathlib; from analysis.learning.affect.predictor import load_predictor\n"
        "assert not load_predictor(pathlib.Path(sys.argv[1]), 'endless').is_constant()\n"
        "assert 'torch' not in sys.modules"
    )
    file = context_model(tmp_path / "model", "endless", "Collision")
    subprocess.run([sys.executable, "-c", script, file], check=True)


def test_frames_and_facial_features_are_further_inputs(study):
    folder = add_player(study)
    with pytest.raises(LabError, match="no facial features"):
        plan_run(study, AffectSettings(facial_features=True))
    frames = np.arange(len(Session.open(folder).face_track.time))
    values = np.c_[frames, np.ones(len(frames))].astype(np.float32)
    values[100:200] = np.nan
    FacialFeatures(("AU12_r", "AU01_r"), frames, values).save(folder / FACE_FEATURES)
    seal(folder)
    settings = AffectSettings(inputs="both", game_frames=True, facial_features=True)
    (plan,) = plan_run(study, settings, silent, how_far)
    assert plan.sources[0].with_video
    visits, _ = choose_sessions(study, settings, how_far, silent)
    titles, _, contents = Regressions(visits, settings, silent).history
    assert np.isfinite(contents).all()
    moves = dict(zip(titles, contents[:, :, 0].std(axis=0), strict=True))
    assert min(moves[title] for title in ("Game detail, low left", "Face light, top mid")) > 0
    assert moves["Face AU12_r"] > moves["Face AU01_r"] == 0


def test_a_model_with_game_frames_asks_the_loop_for_them(study):
    folder, settings = add_player(study), AffectSettings(game_frames=True, split="thesis")
    train_plans(AFFECT, study, plan_run(study, settings, silent, how_far))
    predictor, ram = load_predictor(list_models(study)[0].file), Session.open(folder).ram_at([9, 9])
    pictures = np.zeros((2, predictor.size, predictor.size), np.uint8)
    pictures[1] = 255
    before = np.array([predictor.start()] * 2)
    dark, light = predictor.value(predictor.advance(before, PlaySteps(ram, ram[:, 0], 4, pictures)))
    assert dark != light


def test_heart_rate_is_a_label_in_hundreds_of_beats_around_the_median(study):
    session = Session.open(add_player(study))
    rate = session.derived().at(session.game_track.time)["heart_rate"]
    labels = labels_of(session, "heart_rate")
    assert labels.usable.any()
    assert (labels.value - rate / 100)[labels.usable] == pytest.approx(
        0.5 - np.nanmedian(rate) / 100
    )
