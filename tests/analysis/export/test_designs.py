"""Conditions, visits, forms and pauses, in every format."""

import json

import pandas as pd
import pytest

from acquisition.storage.study_folder import StudyFolder
from analysis.export import export_study
from analysis.export.options import ExportOptions
from analysis.importing import import_source
from analysis.session import Session
from analysis.study import Study
from protocol.forms import Consent
from tests.analysis.export.reading import validated
from tests.two_conditions import BPM, MICROSIEMENS, PAUSE, make_blocks_session, two_condition_study

FRAMES = 480


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    study = two_condition_study(tmp_path_factory.mktemp("designed") / "study")
    consent = Consent(data=True, video=False, items={"reuse": True, "contact": False})
    make_blocks_session(study, frames=FRAMES, consent=consent)
    make_blocks_session(study, frames=20, visit=2)
    return study


def test_the_table_has_each_conditions_own_values_and_no_pause_is_play(study, export):
    out = export("table", table_rate=4).path
    rows = pd.read_csv(out / "table.csv")
    assert set(rows.visit) == {1, 2}
    rows = rows.query("visit == 1")
    play = rows.query("phase == 'play'").groupby("condition")
    assert play.size().to_dict() == pytest.approx({"easy": 32, "hard": 32}, abs=1)
    for condition, block in play:
        assert block.heart_rate.median() == pytest.approx(BPM[condition], abs=2)
        assert block.eda.median() == pytest.approx(MICROSIEMENS[condition], abs=0.01)
    paused = rows.query("phase == 'paused'")
    assert len(paused) == pytest.approx(4 * PAUSE, abs=1)
    assert paused.frame.isna().all()
    assert set(rows.phase[rows.practice]) == {"practice"}

    derived = Study(study).session(1).derived().at(rows.time.to_numpy())
    for name, values in derived.items():
        assert rows[name].to_numpy() == pytest.approx(values, nan_ok=True)
    assert pd.read_csv(out / "participants.csv").Order.tolist() == ["easy, hard"] * 2


def test_answers_have_codes_labels_scores_and_times(export):
    answers = pd.read_csv(export("table", table_rate=1).path / "answers.csv")
    consent = answers.query("form == 'consent'")[["key", "value", "label"]]
    assert consent.to_numpy().tolist() == [["reuse", "1", "yes"], ["contact", "0", "no"]]
    ratings = answers.query("form == 'feeling'").groupby(["visit", "condition"])
    assert list(ratings.groups) == [(1, "easy"), (1, "hard"), (2, "easy"), (2, "hard")]
    for _, rated in ratings:
        fun, dull, enjoyment = rated.value.astype(int)
        assert enjoyment == fun + 4 - dull
        assert rated.label.iloc[0] == ["Disagree", "Neither", "Agree"][fun - 1]
        assert rated.is_score.tolist() == ["no", "no", "yes"]
        assert rated.response_time.iloc[0] == 2.5


def test_bids_has_visits_conditions_and_derivatives(export):
    out = export("bids").path
    assert sorted(validated(out)["sessions"]) == ["1", "2"]
    stem = "sub-1/ses-1/beh/sub-1_ses-1_task-mario"
    events = pd.read_table(out / f"{stem}_events.tsv")
    hard = events.query("condition == 'hard'")
    assert hard.query("detail == 'play/hard'").duration.sum() == pytest.approx(FRAMES / 60)
    assert hard.query("trial_type == 'paused'").duration.tolist() == [PAUSE]
    in_game = events.dropna(subset="frame").query("frame >= 60")
    assert in_game.condition.tolist() == [
        "easy" if frame < 60 + FRAMES else "hard" for frame in in_game.frame
    ]
    assert len(in_game) > 2

    derived = out / "derivatives/toadstool-lab" / f"{stem}_recording-measures_physio"
    sidecar = json.loads(derived.with_suffix(".json").read_bytes())
    measures = pd.read_table(derived.with_suffix(".tsv.gz"), names=sidecar["Columns"])
    assert (sidecar["StartTime"], sidecar["heart_rate"]["Units"]) == (0, "bpm")
    assert measures.heart_rate[4 * 35] == pytest.approx(BPM[""], abs=1)


def test_frames_name_their_visit_condition_and_practice(export):
    out = export("frames", frames_rate=6).path
    labels = pd.read_csv(out / "participant_1-visit1" / "labels.csv")
    blocks = labels.fillna({"condition": ""}).groupby(["practice", "condition", "stage"]).size()
    assert blocks.to_dict() == {(0, "easy", "1-1"): 48, (0, "hard", "8-1"): 48, (1, "", "1-1"): 6}
    assert set(pd.read_csv(out / "participant_1-visit2" / "labels.csv").visit) == {2}


def test_the_toadstool_format_has_a_folder_for_each_block_which_imports_again(study, tmp_path):
    out = export_study(study, tmp_path / "out", ExportOptions()).path
    blocks = pd.read_csv(out / "blocks.csv", keep_default_na=False)
    assert blocks.ID.tolist() == [f"1-visit{v}-block{b}" for v in (1, 2) for b in (1, 2, 3)]
    assert blocks.condition.tolist() == ["", "easy", "hard"] * 2
    stem = out / "participants" / "participant_1-visit1-block2" / "participant_1-visit1-block2"
    assert json.loads(stem.with_name(f"{stem.name}_session.json").read_bytes())["obs_n"] == FRAMES
    eda = pd.read_csv(f"{stem}_sensor/EDA.csv", header=None)[0]
    assert (len(eda), eda.median()) == pytest.approx((FRAMES, MICROSIEMENS["easy"]), abs=0.01)

    imported = import_source(out, StudyFolder.open_or_create(tmp_path / "away")).sessions
    back = sorted(map(Session.open, imported), key=lambda session: session.info.visit)
    assert [(session.info.participant, session.info.visit) for session in back] == [
        ("1", 1),
        ("1", 2),
    ]
    played = {block.phase.condition: block.seconds for block in back[0].timeline.play}
    assert played == pytest.approx({"easy": FRAMES / 60, "hard": FRAMES / 60}, abs=0.02)
