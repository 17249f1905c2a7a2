import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import cv2
import numpy as np
import pandas as pd
import pytest
from gymnasium.utils.env_checker import check_env

import toadstool
from acquisition.busy import announce_recording
from acquisition.storage.study_folder import StudyFolder
from acquisition.storage.withdrawal import withdraw
from analysis.learning import extra
from analysis.learning.affect.results import AffectResults
from analysis.learning.affect.saved_models import choose_model
from analysis.learning.affect.settings import AffectSettings
from analysis.learning.affect.training import AFFECT, plan_run
from analysis.learning.agents.environment import Actor, MarioStage
from analysis.learning.agents.settings import PRESETS, AgentSettings
from analysis.learning.sweeps.running import train_plans
from analysis.measures.labels import labels_of
from analysis.self_alignment.corrections import FrameShifts
from analysis.video_reader import VideoReader
from protocol.progress import silent
from tests.agent_runs import add_affect_run
from tests.manual import manuals_examples
from tests.players import SECONDS, add_player, how_far
from toadstool import LabError, affect_dataset, affect_predictions, make_env

torch = pytest.importorskip("torch")

from analysis.learning.affect.predictor import FramePredictor, load_predictor  # noqa: E402
from analysis.learning.agents.training import Agent  # noqa: E402

pytestmark = pytest.mark.usefixtures("one_thread")


def train(study, labeller=labels_of, **chosen):
    plans = plan_run(study, AffectSettings(**{"model": "zeror"} | chosen), silent, labeller)
    return train_plans(AFFECT, study, plans, silent)[0]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TOADSTOOL_HOME", str(tmp_path_factory.mktemp("home")))
        study = StudyFolder.open_or_create(tmp_path_factory.mktemp("notebook") / "study")
        add_player(study)
        train(study, how_far, model="context")
        affect_dataset(study.path, frames="both")
    return study.path


@pytest.fixture
def study(original, tmp_path):
    """Participant 1, their decoded frames, and their context model as affect-1."""
    return StudyFolder(shutil.copytree(original, tmp_path / "study"))


def test_the_manuals_examples_run(study):
    pytest.importorskip("stable_baselines3")
    opened = toadstool.open_study(study.path)
    found = {"toadstool": toadstool, "study": opened, "session": opened.session(1)}
    exec(manuals_examples()[1], found)
    assert found["frames"].shape[1:] == (6, 84, 84) and found["picture"].shape == (240, 256, 3)
    assert found["state"].shape[1:] == (20, len(found["data"].state_names))
    assert len(found["joined"]) == len(found["with_state"]) == SECONDS


def test_an_item_holds_its_own_seconds_frames_state_and_label(study):
    data = affect_dataset(study.path, 1, frames="both", history=8)
    session, seconds = toadstool.open_study(study.path).session(1), data.seconds()
    item, first = data[-1], seconds.frame.iloc[-1]
    with VideoReader(session.game_video(), session.game_video_stamps()) as video:
        grey = cv2.cvtColor(video.picture(first + 55), cv2.COLOR_RGB2GRAY)
    small = cv2.resize(grey, (84, 84), interpolation=cv2.INTER_AREA)
    assert (item["frames"][-1] * 255).round().tolist() == small.tolist()
    assert item["face"][0].mean() * 255 == pytest.approx((first + 5) % 256, abs=4)
    assert item["label"] == pytest.approx(labels_of(session).value[first : first + 60].mean())
    assert item["row"] == len(data) - 1 == seconds.index[-1]

    state = pd.DataFrame(item["state"].numpy(), columns=data.state_names)
    deaths = session.events().query("name == 'life_lost'").frame // 60 - first // 60 + 7
    assert state["Right held"].tolist() == pytest.approx([1] * 8, abs=0.06)
    assert state.index[state["Death"] > 0].tolist() == deaths[deaths >= 0].tolist()
    before_play = 7 - seconds.frame[0] // 60
    assert data[0]["state"].any(1).tolist() == [False] * before_play + [True] * (8 - before_play)
    assert set(affect_dataset(study.path, frames=None)[0]) == {"state", "label", "row"}


@pytest.mark.parametrize("people", [1, 2])
def test_the_folds_are_those_of_a_run(study, people):
    if people == 2:
        add_player(study, "2")
    run = train(study, pooling="each" if people == 1 else "all")
    data, table = affect_dataset(study.path, frames=None), affect_predictions(study.path, run.name)
    seconds = data.seconds().rename(columns={"label": "true"})
    assert seconds.equals(table[seconds.columns]) and len(data.folds()) == 4 - people
    for number, (training, validation, test) in enumerate(data.folds(), 1):
        assert test.indices == table.index[table.fold == number].tolist()
        learned = seconds.loc[training.indices + validation.indices]
        pairs = learned.merge(seconds.loc[test.indices], on="participant")
        assert learned.index.is_unique and data.guard_seconds > 0
        assert ((pairs.time_x - pairs.time_y).abs() > data.guard_seconds).all()


def test_a_spawned_worker_gives_the_same_batches_and_is_sent_no_pictures(study):
    data = affect_dataset(study.path)
    loader = partial(torch.utils.data.DataLoader, data.folds()[0].test, 4)
    spawned = list(loader(num_workers=1, multiprocessing_context="spawn"))
    torch.testing.assert_close(spawned, list(loader()), rtol=0, atol=0)
    assert len(pickle.dumps(data)) < 6 * 84 * 84


def test_a_dataset_leaves_out_whom_a_run_would(study):
    add_player(study, "2", simulated=True)
    add_player(study, "3", video=False)
    with pytest.warns(UserWarning) as told:
        assert set(affect_dataset(study.path, frames="face").seconds().participant) == {"1"}
    assert "2 is simulated" in str(told[0].message) and "3 has no face" in str(told[1].message)
    with pytest.raises(LabError, match="include_simulated=True"):
        affect_dataset(study.path, "2")
    data = affect_dataset(toadstool.open_study(study.path, True), [1, 2], frames=None)
    assert data.seconds().groupby("participant").simulated.all().tolist() == [False, True]
    assert "simulated" in repr(data)


def test_a_withdrawal_stops_what_is_open_and_lists_it(study, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    faces, state = (affect_dataset(study.path, frames=frames) for frames in ("face", None))
    environment, listed = make_env(study.path, "affect-1"), f"trained from Python: {tmp_path}"
    assert "face" in faces[0]
    assert listed in "\n".join(withdraw(study, "1", video_only=True).lines())
    with pytest.raises(LabError, match="withdrawn"):
        faces[0]
    assert "state" in state[0] and environment.reset()

    assert listed in "\n".join(withdraw(study, "1").lines())
    for use in (
        partial(state.__getitem__, 0),
        state.seconds,
        environment.reset,
        partial(make_env, study.path, "affect-1"),
        partial(affect_predictions, study.path, "affect-1"),
    ):
        with pytest.raises(LabError, match="withdrawn"):
            use()


def test_predictions_give_the_runs_score_and_say_what_was_held_out(study):
    run = train(study, split="thesis")
    table = affect_predictions(study.path, run.name)
    assert table.held_out.tolist() == [row % 4 == 3 for row in table.index]
    assert table.held_out.equals(table.predicted.notna()) and table.fold.max() == 1
    rmse = ((table.predicted - table.true) ** 2).mean() ** 0.5
    assert rmse == pytest.approx(AffectResults(**run.info().results).overall.rmse)
    assert table.attrs["notices"][0].startswith("Optimistic")


def test_predictions_follow_a_later_correction_of_the_times(study):
    before = affect_predictions(study.path, "affect-1")
    session = toadstool.open_study(study.path).session(1)
    later = FrameShifts(time=[0, 100], seconds=[2, 2], stages=1, placed=1, stalls=0)
    corrected = session.alignment.model_copy(update={"frames": later})
    (session.folder / "alignment.json").write_text(corrected.model_dump_json(), "utf-8")
    session = toadstool.open_session(session.folder)
    table = affect_predictions(session, "affect-1")
    assert (table.time - before.time).tolist() == pytest.approx([2] * SECONDS)
    assert table.merge(session.game().reset_index(), on=["time", "frame"]).shape[0] == SECONDS


def test_predictions_mark_simulated_people_and_name_missing_ones(study):
    add_player(study, "2", simulated=True)
    name, opened = train(study, include_simulated=True).name, toadstool.open_study(study.path, True)
    with pytest.raises(LabError, match="include_simulated=True"):
        affect_predictions(study.path, name)
    table = affect_predictions(opened, name)
    assert table.simulated.equals(table.participant == "2")
    with pytest.raises(LabError, match="no predictions for participant-2"):
        affect_predictions(opened.session(2), "affect-1")
    withdraw(study, "2")
    with pytest.warns(UserWarning, match="Participant 2 has withdrawn"):
        assert set(affect_predictions(opened, name).participant) == {"1"}


@pytest.mark.parametrize(
    ("model", "reward"),
    [
        ("affect-1", {"weight": 0.3, "decay": 0.5}),
        ("affect-1", {"emotion": "constant"}),
        ("affect-2", {"switch_off": 1}),
    ],
)
def test_the_environment_shows_and_pays_what_our_agent_learns_from(
    study, monkeypatch, model, reward
):
    add_affect_run(study, "1")
    shared = {"stage": "6-3", "image_size": 40, **reward}
    environment = make_env(study.path, model, **shared)
    preset = replace(PRESETS["default"], emulators=1, buffer=200, first_update=10**6)
    emotion = load_predictor(choose_model(study, model).file)
    with ThreadPoolExecutor(1) as threads:
        settings = AgentSettings(affect_model=model, **shared)
        agent = Agent(settings, preset, partial(MarioStage, "6-3"), emotion, threads)
        actions, stored, felt = iter([3, 1, 3, 0] * 50), [], []
        monkeypatch.setattr(Actor, "choose", lambda *_: next(actions))
        monkeypatch.setattr(agent.buffer, "add", lambda seen, **step: stored.append((seen, step)))
        stack, _ = environment.reset(seed=0)
        while agent.episodes < 2:
            weight = settings.weight_after(agent.episodes)
            agent.play_round()
            (seen,), step = stored[-1]
            assert (stack[-1] == seen).all()
            stack, paid, over, _, _ = environment.step(*step["action"])
            felt += step["emotional"]
            emotional = np.mean(felt) if settings.emotion == "constant" else felt[-1]
            assert paid == pytest.approx((1 - weight) * step["game"][0] + weight * emotional, 1e-12)
            assert [over] == step["over"]
            if over:
                stack, _ = environment.reset()
    assert np.ptp(felt) > 0


@pytest.mark.parametrize("reward", [{}, {"affect_model": "affect-1:1", "emotion": "constant"}])
def test_both_checkers_pass_without_a_warning(study, reward):
    environment = make_env(study.path, **reward)
    check_env(environment)
    checker = pytest.importorskip("stable_baselines3.common.env_checker")
    checker.check_env(environment, skip_render_check=False)


def test_the_model_runs_on_one_thread_so_that_a_forked_process_does_not_hang(study, monkeypatch):
    add_affect_run(study, "1")
    predict, threads = FramePredictor.predict, set()

    def watched(*arguments):
        threads.add(torch.get_num_threads())
        return predict(*arguments)

    monkeypatch.setattr(FramePredictor, "predict", watched)
    torch.set_num_threads(2)
    make_env(study.path, "affect-2").step(torch.tensor(1))
    assert threads == {1} and torch.get_num_threads() == 2


def test_ppo_learns_from_an_environment_in_another_process(study):
    baselines = pytest.importorskip("stable_baselines3")
    make = partial(make_env, study.path, "affect-1", image_size=36)
    environments = baselines.common.vec_env.SubprocVecEnv([make], "spawn")
    try:
        learner = baselines.PPO("CnnPolicy", environments, n_steps=8, batch_size=8, device="cpu")
        learner.learn(8)
        assert np.ptp(learner.rollout_buffer.rewards) > 0
        assert environments.render().shape == (240, 256, 3)
    finally:
        environments.close()


@pytest.mark.parametrize(
    ("call", "said"),
    [
        (partial(affect_dataset, participants=9), "no participant “9”.*It has: 1"),
        (partial(affect_dataset, target="hr"), "target = 'hr'.*'heart_rate'"),
        (partial(affect_dataset, frames=True), "frames = True.*'both'"),
        (partial(affect_dataset, history=np.int64(0)), "history = 0"),
        (partial(affect_predictions, run="affect-7"), "It has: affect-1"),
        (partial(make_env, affect_model="affect-7"), "runs are: affect-1"),
        (partial(make_env, affect_model="affect-1", weight=2), "weight = 2"),
        (partial(make_env, weight=0.5), "nothing without an affect model"),
        (partial(make_env, wieght=0.5), "no setting “wieght”"),
        (partial(make_env, stage="9-1"), "from 1-1 to 8-4"),
        (partial(make_env, render_mode="ansi"), "rgb_array or human"),
        (lambda _: make_env(affect_model="affect-1"), "needs a study"),
        (lambda _: affect_dataset(1), "not a study"),
        (lambda _: make_env().step(7), "from 0 to 6"),
    ],
)
def test_a_wrong_argument_is_explained(original, call, said):
    with pytest.raises(LabError, match=said):
        call(original)


def test_nothing_starts_during_a_recording(study):
    with announce_recording("test") as lock:
        for call in affect_dataset, make_env:
            with pytest.raises(LabError, match="is recording"):
                call(study.path)
        lock.release()


def test_without_the_extra_the_remedy_is_given(study, monkeypatch):
    monkeypatch.setattr(extra, "find_spec", lambda _: None)
    for call in affect_dataset, partial(make_env, affect_model="affect-1"):
        with pytest.raises(LabError, match=r"needs PyTorch.*run: "):
            call(study.path)
