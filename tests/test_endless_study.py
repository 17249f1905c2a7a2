"""A study that names Endless, from play to export, and one that holds both games."""

import json
import re
import shutil

import h5py
import numpy as np
import psutil
import pytest

from acquisition.game.endless.picture import draw
from acquisition.storage.session_reader import load_session, ram_blocks, read_info
from acquisition.storage.study_folder import StudyFolder
from analysis.export import export_study
from analysis.export.options import ExportOptions
from analysis.importing import import_source
from analysis.measures.study import analyse_study
from analysis.replay import Presses, Replayer
from analysis.report import write_reports
from analysis.verify import verify_session
from protocol import endless
from protocol.endless import RUN_FRAMES, Endless
from protocol.errors import LabError
from protocol.games import GAMES
from protocol.games.engine import engine_of
from protocol.progress import silent
from protocol.stages import GameRules
from protocol.study_file import default_text, parse_study
from tests.running import until
from tests.sources import write_participant
from tests.synthetic import make_session, name_game

RULES = GameRules(name="endless")


def play(engine, frames):
    player, action, steps = engine.player(), 0, []
    for _ in range(frames):
        step = engine.step(action)
        steps.append((step.ram, step.events, action))
        action = player.play(step.ram)
    return steps


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    def swell(session):
        bvp = session.streams["bvp"]
        bvp.values = bvp.values * (1 + 0.4 * np.sin(bvp.time / 2))

    study = name_game(StudyFolder.open_or_create(tmp_path_factory.mktemp("endless")), "endless")
    return make_session(study, "E", frames=1800, video=False, edit=swell)


@pytest.fixture
def runner(study, played):
    """An Endless study with one session."""
    shutil.copytree(played, study.path / played.name)
    return name_game(study, "endless")


def test_no_default_text_speaks_of_mario_and_edited_ones_stay():
    text = default_text().replace('name = "mario"', 'name = "endless"')
    told = parse_study(text).model_dump_json(exclude={"game"})
    assert not re.search("mario|stage|pipe", re.sub(r'"\w+":', "", told), re.IGNORECASE)
    assert told.count("Endless") == 2
    edited = parse_study(text.replace("Playing {game}", "Not Super Mario Bros."))
    assert edited.study.title.startswith("Not Super Mario Bros.")
    with pytest.raises(LabError, match=r"game\.name: expected 'mario' or 'endless'"):
        parse_study('[game]\nname = "tetris"')


def test_the_instructions_give_the_rules_own_numbers():
    told = GAMES["endless"].instructions
    assert f"coin earns {endless.COIN_POINTS} points" in told
    assert f"every {endless.POINT_FRAMES // 60} seconds" in told
    assert f"collision costs {endless.COLLISION_POINTS}," in told
    assert (RUN_FRAMES, endless.ATTACK_FRAMES) == (2 * 60 * 60, 60)


def test_runs_follow_one_another_and_their_points_add_up():
    engine = engine_of(RULES)(RULES)
    rams, events, actions = zip(*play(engine, RUN_FRAMES + 400), strict=True)
    first, second = Endless.from_bytes(rams[RUN_FRAMES - 1]), Endless.from_bytes(rams[-1])
    assert (first.over, second.frame) == (True, 400)
    assert engine.scorecard.score(RULES) == first.score + second.score > first.score > 100
    assert engine.scorecard.deaths == first.collisions + second.collisions > 0
    assert (events[RUN_FRAMES - 1][-1], events[RUN_FRAMES]) == (
        ("run_finished", "1"),
        [("new_run", "2")],
    )
    assert {name for each in events for name, _ in each} <= set(RULES.about.events)
    with Replayer(workers=2) as replayer:  # each run by itself, as verification does
        ((_, replayed),) = replayer.replay([Presses(RULES, bytes(actions), (RUN_FRAMES,))], silent)
    assert replayed.scorecard == engine.scorecard


def test_the_picture_shows_the_track_but_never_the_score():
    run = Endless()
    for _ in range(200):
        run.step(0)
    rich, empty = run.copy(), run.copy()
    rich.score, rich.coins, rich.collisions, empty.things = 300, 90, 5, ()
    assert (draw(run).shape, draw(run).dtype) == ((240, 256, 3), np.uint8)
    assert np.array_equal(draw(run), draw(rich))
    ram = np.frombuffer(run.to_bytes(), np.uint8)[None]
    x, y = engine_of(RULES).sprites(ram)[0, 1].astype(int)
    assert (draw(run) != draw(empty))[y, x].any()


def test_live_play_survives_a_killed_game_and_keeps_an_unfinished_runs_points(study, start):
    name_game(study, "endless")
    presses = bytes([0] * 100 + [32] * 5 + [0] * 80)
    run = start(player=presses).reach("play", video=False).play(105)
    psutil.Process(run.game.pid).kill()
    until(lambda: run.view().game.state == "paused")
    run.conductor.resume()
    folder = run.reach("wrap_up").end()
    expected = Endless()
    for each in presses:
        expected.step(each)
    assert Endless.from_bytes(list(ram_blocks(folder))[-1][-1]) == expected
    assert read_info(folder).score == expected.score > 0
    assert verify_session(folder) == []


def test_a_session_names_its_game(study, played):
    mario = make_session(study, frames=0, video=False)
    with h5py.File(mario / "session.h5") as first, h5py.File(played / "session.h5", "r") as second:
        assert (first.attrs["format_version"], first.attrs["game"]) == (3, "mario")
        assert (second.attrs["format_version"], second.attrs["game"]) == (3, "endless")
    with h5py.File(mario / "session.h5", "r+") as file:
        file.attrs["game"] = "tetris"
    with pytest.raises(LabError, match="unknown game, tetris"):
        read_info(mario)


def test_every_export_but_toadstools_holds_it(runner, tmp_path):
    with pytest.raises(LabError, match=r"for Super Mario Bros\. only.*of Endless"):
        export_study(runner, tmp_path / "toadstool", ExportOptions())
    assert not (tmp_path / "toadstool").exists()
    for name in ("bids", "table", "frames"):
        export_study(runner, tmp_path / name, ExportOptions(format=name, frames_rate=0.2))
    texts = [*tmp_path.glob("bids/**/*.json"), tmp_path / "bids/README", write_reports(runner)]
    texts += runner.path.glob("reports/report-*")
    assert not [each for each in texts if re.search("Mario|Deaths", each.read_text("utf-8"))]
    assert "coin" in (tmp_path / "bids/sub-E/beh/sub-E_task-endless_events.tsv").read_text("utf-8")
    assert ",endless" in (tmp_path / "table/participants.csv").read_text()
    about = json.loads((tmp_path / "frames/participant_E/about.json").read_text())
    assert about["game"] == "endless"


def test_an_import_stays_mario_and_the_games_are_kept_apart(runner, tmp_path):
    imported = import_source(write_participant(tmp_path / "dataset"), runner)
    session = load_session(imported.sessions[0])
    assert (session.info.rules.name, session.study.game.name) == ("mario", "mario")
    assert "Mario" in session.study.consent.information
    assert any("not this study's game" in each for each in imported.notices)
    assert verify_session(imported.sessions[0]) == []

    exported = export_study(runner, tmp_path / "out", ExportOptions())
    assert exported.participants == ["3"]
    assert exported.notices[0].endswith("played Endless are left out: E.")
    page = write_reports(runner).read_text("utf-8")
    boards = page.split('id="leaderboard"')[1].split("</section>")[0].split("<h3>")[1:]
    ranked = [re.findall("<bdi>(.)", board.split("</table>")[0]) for board in boards]
    assert ranked == [["E"], ["3"]]
    assert [means.game for means in analyse_study(runner).pooled] == ["endless", "mario"]


def test_an_affect_model_knows_its_game(runner):
    pytest.importorskip("torch")
    from analysis.learning.affect.breakdown import break_down
    from analysis.learning.affect.predictor import load_predictor
    from analysis.learning.affect.saved_models import list_models
    from analysis.learning.affect.settings import AffectSettings
    from analysis.learning.affect.training import AFFECT
    from analysis.learning.sweeps.running import train

    (run,) = train(AFFECT, runner, AffectSettings(epochs=1, labels="toadstool"))
    (model,) = list_models(runner)
    assert model.game == load_predictor(model.file, "endless").about.game == "endless"
    with pytest.raises(LabError, match="never seen Super Mario"):
        load_predictor(model.file)
    breakdown = break_down(run, run.info().sources[0])
    assert (list(breakdown.by_stage), breakdown.events[0]) == (["All play"], "Collisions")
