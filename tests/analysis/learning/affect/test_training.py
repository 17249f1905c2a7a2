import shutil
import time
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from acquisition.storage.withdrawal import withdraw
from analysis.learning.affect.breakdown import break_down
from analysis.learning.affect.dataset import Samples
from analysis.learning.affect.models import load_model
from analysis.learning.affect.results import AffectResults, load_predictions
from analysis.learning.affect.saved_models import choose_model, list_models
from analysis.learning.affect.selection import choose_sessions
from analysis.learning.affect.settings import AffectSettings
from analysis.learning.affect.training import AFFECT, plan_run, train_in
from analysis.learning.runs import list_runs
from analysis.learning.sweeps.running import train_plans
from analysis.self_alignment.corrections import FrameShifts
from analysis.session import Session
from analysis.video_reader import VideoReader
from protocol.errors import LabError
from protocol.forms import Consent
from protocol.progress import Cancelled, silent
from tests.agent_runs import logged
from tests.players import SECONDS, add_player, how_far
from tests.synthetic import make_session

torch = pytest.importorskip("torch")

from analysis.learning.affect.predictor import load_predictor  # noqa: E402

pytestmark = pytest.mark.usefixtures("one_thread")


@pytest.fixture
def slim_thesis(monkeypatch):
    """The thesis's way of training, dropout included, for a network that costs far less."""

    def build(channels):
        nn = torch.nn
        layers = nn.Conv2d(len(channels), 8, 6, 6), nn.ReLU(), nn.Flatten(), nn.Dropout(0.5)
        return nn.Sequential(*layers, nn.Linear(8 * 14 * 14, 1))

    slim = replace(load_model("thesis"), build=build)
    monkeypatch.setattr("analysis.learning.affect.models.thesis.MODEL", slim)


def train(study, labeller=how_far, progress=silent, **chosen):
    plans = plan_run(
        study, AffectSettings(**{"model": "default", "epochs": 2} | chosen), progress, labeller
    )
    return train_plans(AFFECT, study, plans, progress)[0]


def resume_affect(run, progress, labeller):
    settings = AffectSettings(**run.info().settings)
    run.finish(partial(train_in, run.folder, settings, 1, labeller=labeller), progress)


def stop_at(text, calls=1):
    seen = []

    def progress(share, said):
        seen.extend([said] * (text in said))
        if len(seen) == calls:
            raise Cancelled

    return progress


def stopped(study, progress, **chosen):
    with pytest.raises(Cancelled):
        train(study, progress=progress, **chosen)
    run, info = list_runs(study, "affect")[0]
    assert info.state == "stopped"
    return run


def test_the_default_model_learns_and_its_file_predicts_alone(study, tmp_path, monkeypatch):
    few_at_a_time = replace(load_model("default"), batch=12, averaging=10)  # for so few frames
    monkeypatch.setattr("analysis.learning.affect.models.default.MODEL", few_at_a_time)
    folder = add_player(study)
    shares = []
    run = train(study, progress=lambda share, _: shares.append(share), epochs=15)
    assert shares == sorted(shares)
    assert AffectResults(**run.info().results).overall.gain > 0.3
    assert {file.suffix for file in run.folder.glob("[!.]*")} == {
        ".json",
        ".jsonl",
        ".safetensors",
        ".txt",
    }
    assert run.device().startswith("Device: ")
    assert not list(run.folder.glob("checkpoint*"))

    (model,) = list_models(study)
    predictor = load_predictor(shutil.copy(model.file, tmp_path / "travelled"))
    rows = np.arange(5, 60 * SECONDS, 10)
    with VideoReader(folder / "game.mkv", Session.open(folder).game_track.time) as video:
        greys = [cv2.cvtColor(video.picture(row), cv2.COLOR_RGB2GRAY) for row in rows]
    frames = np.array([cv2.resize(grey, (84, 84), interpolation=cv2.INTER_AREA) for grey in greys])
    predicted = predictor.predict(frames)
    assert np.corrcoef(predicted, how_far(Session.open(folder)).value[rows])[0, 1] > 0.7
    assert predicted.mean() == pytest.approx(predictor.about.mean_prediction, abs=0.01)

    breakdown = break_down(run, run.info().sources[0])
    assert breakdown.by_stage["Overworld"][0] == SECONDS
    assert breakdown.highest[0].predicted == breakdown.predictions.predicted.max()
    assert breakdown.lowest[0].pictures[0].shape == (240, 256, 3)
    assert breakdown.around["Deaths"][0] == Session.open(folder).info.blocks[0].scorecard.deaths


def test_a_folds_own_labels_and_its_guard_cannot_reach_its_predictions(study, slim_thesis):
    folder = add_player(study)

    def spoiled(*arguments):
        labels = how_far(*arguments)
        labels.value[: 60 * (SECONDS // 3 + 1)] += 100
        return labels

    chosen = {"model": "thesis", "epochs": 2, "evaluate_only": True}
    honest, other = (
        load_predictions(train(study, e, **chosen), folder) for e in (how_far, spoiled)
    )
    first = honest.fold == 0
    assert np.ptp(honest.predicted[first]) > 0
    assert (honest.predicted[first] == other.predicted[first]).all()
    assert (honest.zeror[first] == other.zeror[first]).all()
    assert (honest.predicted[~first] != other.predicted[~first]).all()


@pytest.mark.parametrize(("model", "calls"), [("default", 2), ("thesis", 1)])
def test_a_resumed_run_equals_one_that_never_stopped(study, slim_thesis, model, calls):
    folder = add_player(study)
    chosen = {"model": model, "epochs": 3, "evaluate_only": model == "thesis"}
    whole = train(study, **chosen)
    run = stopped(study, stop_at("fold 2 of 3: epoch 2", calls), **chosen)
    assert set(load_predictions(run, folder).fold) == {0, -1}
    said = []
    resume_affect(run, lambda _, text: said.append(text), how_far)
    assert not any("fold 1" in text or "fold 2 of 3: epoch 1" in text for text in said)
    assert logged(run.folder) == logged(whole.folder)
    assert run.info().results == whole.info().results


def test_a_resume_refuses_changed_labels_and_withdrawn_data(study):
    folder = add_player(study)
    run = stopped(study, stop_at("epoch 1"), inputs="both")
    with pytest.raises(LabError, match="labels have changed"):
        resume_affect(run, silent, lambda *a: replace(how_far(*a), value=how_far(*a).value + 1))
    (use,) = withdraw(study, "1", video_only=True).uses
    assert use.path == str(run.folder)
    assert not (folder / "derived").exists()
    with pytest.raises(LabError, match="no face video"):
        resume_affect(run, silent, how_far)
    withdraw(study, "1")
    with pytest.raises(LabError, match="has withdrawn"):
        resume_affect(run, silent, how_far)
    assert break_down(run, run.info().sources[0]) is None
    assert not folder.exists()


def test_one_model_for_all_or_one_each(study):
    folders = [add_player(study, who) for who in ("1", "../é")]
    pooled = train(study, pooling="all", epochs=1)
    assert sorted(set(load_predictions(pooled, folder).fold).pop() for folder in folders) == [0, 1]
    assert load_predictor(choose_model(study, pooled.name).file).about.target == "amplitude"
    separate = train(study, split="thesis", epochs=1)
    results = AffectResults(**separate.info().results)
    assert set(results.participants) == {"1", "../é"}
    assert results.notices[0].startswith("Optimistic")
    with pytest.raises(LabError, match="a model per participant"):
        choose_model(study, separate.name)
    assert [len(model.sources) for model in list_models(study)] == [1, 1, 2]


def test_faces_are_used_only_where_allowed_and_match_their_moment(study):
    add_player(study, "1")
    add_player(study, "2", video=False)
    held = add_player(study, "3", consent=Consent(data=True, video=True, obtained="elsewhere"))
    settings = AffectSettings(model="default", inputs="both")
    players, notices = choose_sessions(study, settings, how_far, silent)
    assert [player.participant for player in players] == ["1"]
    assert len(notices) == 2
    faces = Samples(players, load_model("default"), "both", silent).pictures(np.arange(20))[..., 1]
    assert faces.mean((1, 2)) == pytest.approx(np.arange(5, 200, 10), abs=4)
    run = train(study, inputs="face", split="thesis", epochs=1)
    assert not list(held.glob("derived/frames"))
    with pytest.raises(LabError, match="face frames"):
        choose_model(study, run.name)


def test_an_aligned_import_trains_on_the_pictures_that_it_had_before(study):
    folder = add_player(study)

    def pictures():
        shutil.rmtree(folder / "derived" / "frames", ignore_errors=True)
        players, _ = choose_sessions(study, AffectSettings(model="default"), how_far, silent)
        return Samples(players, load_model("default"), "game", silent).pictures(np.arange(20))

    before, stored = pictures(), Session.open(folder).game_track.time
    placed = FrameShifts(time=stored[[0, -1]], seconds=[0, 0.4], stages=1, placed=1, stalls=0)
    found = Session.open(folder).alignment.model_copy(update={"frames": placed})
    (folder / "alignment.json").write_text(found.model_dump_json(), "utf-8")
    assert Session.open(folder).game_track.time[-1] == pytest.approx(stored[-1] + 0.4)
    assert (pictures() == before).all() and (before[0] != before[-1]).any()


def test_masked_seconds_are_in_no_fold(study):
    folder = add_player(study)

    def masked(*arguments):
        labels = how_far(*arguments)
        labels.usable[130:250], labels.value[130:250] = False, np.nan
        return labels

    found = load_predictions(train(study, masked, evaluate_only=True, epochs=1), folder)
    assert set(range(SECONDS)) - set(found.first_frame // 60) == {2, 3, 4}
    assert np.isfinite(found.predicted).all()


def test_what_cannot_be_trained_on_is_refused_in_words(study):
    with pytest.raises(LabError, match="Record or import"):
        train(study)
    make_session(study, "short", frames=120, video=False)
    with pytest.raises(LabError, match="too little usable data: 2 seconds"):
        train(study)
    add_player(study, "fake", simulated=True)
    with pytest.raises(LabError, match="is simulated"):
        train(study, participants=["fake"])
    with pytest.raises(LabError, match="at least two"):
        train(study, pooling="all", include_simulated=True)
    with pytest.raises(LabError, match="no participant"):
        train(study, participants=["nobody"])
    assert not list_runs(study, "affect")

    run = train(study, model="zeror", include_simulated=True)
    assert run.info().simulated
    with pytest.raises(LabError, match="ZeroR"):
        choose_model(study, run.name)


def test_resnet_trains_from_the_real_pretrained_weights(study, monkeypatch):
    from analysis.learning.affect.fitting import Fit
    from analysis.learning.affect.splits import Fold
    from analysis.learning.run_files import Metrics

    impatient = SimpleNamespace(**vars(time) | {"sleep": lambda _: None})
    monkeypatch.setattr("huggingface_hub.utils._http.time", impatient)  # offline, it backs off
    add_player(study)
    model = replace(load_model("resnet50"), epochs=1)
    players, _ = choose_sessions(
        study, AffectSettings(model="default", inputs="both"), how_far, silent
    )
    samples = Samples(players, model, "both", silent)
    pictures = samples.pictures(np.arange(2))
    assert pictures.shape == (2, 224, 224, 3)
    assert pictures[..., 2].mean((1, 2)) == pytest.approx([59, 119], abs=4)

    second = np.arange(SECONDS)
    fold = Fold(second < 3, second < 2, second == 2, second == 3)
    fit = Fit(model, samples, fold, [0])
    try:
        fit.train(study.path / "checkpoint", Metrics(study.path / "metrics"), {}, silent)
    except LabError as error:
        if "could not be fetched" not in error.cause:
            raise
        pytest.skip(error.cause)
    assert fit.network.body.bn1.num_batches_tracked > 1000  # its ImageNet training
    assert np.isfinite(fit.predict(fold.test, silent)).all()
