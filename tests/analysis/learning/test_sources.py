import json
import shutil

import numpy as np
import pytest

from acquisition.storage.study_folder import StudyFolder
from acquisition.storage.withdrawal import withdraw
from analysis.annotations import Trace, save_trace
from analysis.learning.affect.breakdown import break_down
from analysis.learning.affect.results import load_predictions
from analysis.learning.affect.saved_models import model_file, remember_study
from analysis.learning.affect.settings import AffectSettings
from analysis.learning.affect.training import AFFECT
from analysis.learning.agents.planning import Experiment, plan_agents
from analysis.learning.agents.results import gather
from analysis.learning.agents.tables import caveats
from analysis.learning.blend.humans import panel_of, read_trace
from analysis.learning.blend.planning import SEARCHES
from analysis.learning.blend.settings import BlendSettings
from analysis.learning.blend.tables import basis
from analysis.learning.runs import RUN_FILE, refuse_withdrawn
from analysis.learning.sweeps.running import plan_runs, resume_runs, train
from analysis.session import Session
from protocol.errors import LabError
from tests.agent_runs import flat_model
from tests.players import SECONDS, add_player
from tests.rated import add_rated
from tests.two_conditions import make_blocks_session, two_condition_study


def zeror(**chosen):
    return AffectSettings(model="zeror", **{"labels": "toadstool"} | chosen)


def test_all_visits_are_used_and_a_participant_is_held_out_whole(study):
    folders = [add_player(study, who, visit=visit) for who, visit in (("a", 1), ("b", 1), ("a", 2))]
    add_player(study, "c", outcome="aborted")
    (pooled,) = train(AFFECT, study, zeror(pooling="all", split="guarded"))
    assert [set(load_predictions(pooled, folder).fold) for folder in folders] == [{0}, {1}, {0}]
    seconds = {who: own["seconds"] for who, own in pooled.info().results["participants"].items()}
    assert seconds == {"a": 2 * SECONDS, "b": SECONDS}
    infos = [Session.open(folders[k]).info for k in (0, 2, 1)]
    assert [(own.session_id, own.enrolment_id, own.visit) for own in pooled.info().sources] == [
        (info.session_id, info.enrolment_id, info.visit) for info in infos
    ]

    (alone,) = train(AFFECT, study, zeror(participants=("a",), split="guarded"))
    first, second = (load_predictions(alone, folders[k]) for k in (0, 2))
    assert np.r_[first.fold, second.fold].tolist() == [0] * 20 + [1] * 20 + [2] * 20
    # The guard of three seconds lies after the first fold, and not at that time of the next visit.
    assert first.zeror[0] == pytest.approx(np.r_[first.true[23:], second.true].mean())


def test_practice_and_pauses_are_not_learned_from_and_each_block_has_its_own_stages(tmp_path):
    study = two_condition_study(tmp_path)
    folder = make_blocks_session(study, frames=810)
    session = Session.open(folder)
    times = session.game_track.time
    save_trace(folder, Trace("rater", times, np.arange(len(times), dtype=float), complete=True))
    (run,) = train(AFFECT, study, zeror(labels="default", target="arousal"))
    found = break_down(run, run.info().sources[0])
    # Second 0 is practice, 14 spans two blocks, and 21 holds the pause.
    assert set(range(28)) - set(found.predictions.first_frame // 60) == {0, 14, 21}
    deaths = [event.frame for event in session.log if event.name == "life_lost"]
    assert found.around["Deaths"][0] == len(deaths)

    for stage, first_frame in (("1-1", 60), ("8-1", 870)):
        trace = read_trace(session, BlendSettings(stage=stage), "arousal")
        assert trace.arousal[0] == pytest.approx((first_frame + 2.5 - 60) / 1619, abs=0.002)
        assert 810 / 6 - len(trace.attempts()) < len(trace.window) <= 810 / 6


def test_a_player_with_two_visits_counts_once_in_a_search(study):
    for who, visit in (("a", 1), ("a", 2), ("b", 1)):
        add_rated(study, who, np.sin, frames=60, visit=visit)
    (run,) = train(SEARCHES, study, [BlendSettings(weight=1, iterations=1)])
    traces = panel_of(run, BlendSettings(**run.info().settings)).traces.values()
    assert [len(trace.attempts()) for trace in traces] == [2, 1]
    assert basis(run, run.info()).endswith("of 2 participants: a, b.")


@pytest.mark.parametrize("version", [1, 2])
def test_a_run_follows_its_session_to_a_new_name_and_takes_no_other(study, tmp_path, version):
    folder = add_player(study)
    runs = [plan_runs(AFFECT, study, zeror())[0].create(study, "affect") for _ in range(2)]
    for run in runs * (version == 1):
        stored = json.loads((run.folder / RUN_FILE).read_text())
        del stored["notices"]
        stored["sources"] = [{"participant": "1", "session": folder.name}]
        stored["results"] = {"notices": ["Left out: Participant 2 is simulated."]}
        (run.folder / RUN_FILE).write_text(json.dumps(stored))
    renamed = folder.rename(folder.with_name(folder.name + "7"))
    resume_runs(AFFECT, runs[:1])
    assert load_predictions(runs[0], renamed).fold.min() == 0
    assert ("Participant 2" in runs[0].info().results["notices"][0]) == (version == 1)

    renamed.rename(tmp_path / "elsewhere")
    assert add_player(study, start_unix=runs[1].info().created_unix + 1) == folder
    with pytest.raises(LabError, match="no longer in the study"):
        resume_runs(AFFECT, runs[1:])


@pytest.mark.parametrize("taken", ["in place", "copied", "copied, and its run deleted"])
def test_a_withdrawal_reaches_a_model_in_another_study_for_good(study, tmp_path, taken):
    pytest.importorskip("torch")
    session = Session.open(add_player(study, "7")).info.session_id
    (affect,) = train(AFFECT, study, zeror())
    file = flat_model(model_file(affect, 0), 0.3, slope=1, sessions=[session])
    if taken != "in place":
        remember_study(study)
        file = shutil.copy(file, tmp_path / "copy.safetensors")
    if deleted := "deleted" in taken:
        affect.delete()
    other = StudyFolder.open_or_create(tmp_path / "other")
    wanted = Experiment({"affect_model": [str(file)]}, controls=False)
    agent = plan_agents(other, wanted)[0].create(other, "agent")
    assert agent.info().participants == []
    verdict = "No verdict is known." if deleted else "ZeroR is the baseline."
    assert caveats(gather([(agent, agent.info())]))[-1].endswith(verdict)
    add_player(other, "7")
    withdraw(other, "7")
    refuse_withdrawn(agent)

    assert str(agent.folder) in [use.path for use in study.registry().uses]
    withdraw(study, "7")
    add_player(study, "7")
    with pytest.raises(LabError, match=r"participant 7 of the study .*, who has withdrawn"):
        refuse_withdrawn(agent)
    for taker in study, other:
        with pytest.raises(LabError, match="who has withdrawn"):
            plan_agents(taker, wanted)


@pytest.mark.parametrize("name", ["session.h5", "game.mkv"])
def test_a_damaged_session_is_named_and_not_learned_from(study, name):
    pytest.importorskip("torch")
    add_player(study, "1")
    with (add_player(study, "2") / name).open("ab") as file:
        file.write(b"0")
    (plan,) = plan_runs(AFFECT, study, AffectSettings(model="default", labels="toadstool"))
    assert [source.participant for source in plan.sources] == ["1"]
    assert name in plan.notices[0]
