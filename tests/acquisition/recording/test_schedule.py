"""Sessions with conditions, several blocks of play, forms and visits."""

import numpy as np
import pytest

from acquisition.recording.recovery import find_interrupted
from acquisition.recording.roster import read_roster
from acquisition.segments import Timeline
from acquisition.storage.session_reader import load_session
from acquisition.storage.study_folder import StudyFolder
from analysis.verify import verify_session
from protocol.errors import LabError
from protocol.forms import Consent, Signature
from tests.running import SIGNATURE, details, until

DESIGN = """
markers = [{ key = 3, label = "sneeze" }]
design = { conditions = "within", order = "fixed", visits = 2 }
conditions = [
    { name = "easy", game = { stages = ["2-1"], after_last = "repeat" } },
    { name = "hard", game = { stages = ["8-1"], after_last = "repeat" } },
]
phases = [
    { name = "sheet", kind = "text", title = "Sheet", visits = [1] },
    { name = "consent", kind = "consent", title = "Consent" },
    { name = "try", kind = "play", title = "Try", minutes = 1, practice = true, visits = [1] },
    { name = "play", kind = "play", title = "Play", minutes = 1, per_condition = true, \
countdown_seconds = 1 },
    { name = "rate", kind = "questionnaire", title = "Rate", form = "mood", per_condition = true },
    { name = "rest", kind = "rest", title = "Rest", minutes = 1, advance = "automatic" },
    { name = "wrap_up", kind = "wrapup", title = "Wrap-up" },
]
[forms.mood]
title = "Mood"
questions = [
    { key = "fun", text = "Fun", kind = "likert", choices = ["No", "Some", "Yes"] },
    { key = "dull", text = "Dull", kind = "likert", choices = ["No", "Some", "Yes"] },
]
scores = [{ key = "joy", items = ["fun", "dull"], reversed = ["dull"] }]
"""


@pytest.fixture
def study(tmp_path):
    return StudyFolder.open_or_create(tmp_path / "designed", DESIGN)


def test_blocks_run_in_one_track_and_resume_at_the_same_frame(study, start):
    presses = bytes([130] * 30 + [131] * 30)
    run = start(player=presses, operator=" R.  Ü ").reach("play/hard")
    until(lambda: run.view().countdown)
    run.conductor.mark_key(3)
    run.conductor.mark_key(4)
    run.play(1).conductor.leave()
    (interrupted,) = find_interrupted(study)
    assert (read_roster(study, simulated=True).counted, interrupted.step) == (1, "Play")

    run = start(interrupted, player=presses)
    assert run.view().held
    run.conductor.resume()
    run.reach("rate/hard").conductor.answer({"fun": 3, "dull": "Some"}, {"fun": 0.5})
    until(lambda: run.view().key == "wrap_up")
    session = load_session(folder := run.end())

    info, time = session.info, session.game.time
    assert (info.visit, info.order, info.operator) == (1, ("easy", "hard"), "R. Ü")
    assert [(b.phase, b.first_frame, b.rules.stages[0]) for b in info.blocks] == [
        ("try", 0, "1-1"),
        ("play/easy", 60, "2-1"),
        ("play/hard", 120, "8-1"),
    ]
    assert session.game.action.tobytes() == presses * 3
    assert (np.diff(time) > 0).all() and (np.diff(session.video.time) > 0).all()
    assert len(session.streams["bvp"].gaps) == 1  # the interruption
    ends = [event.time + 1 for event in session.events if event.name == "countdown"]
    assert len(ends) == 2 and (time[[60, 120]] >= ends).all()
    assert (time[[60, 120]] - ends).min() < 0.1  # the benchmark measures it on a quiet machine
    assert [(a.phase, a.key, a.value, a.label, a.seconds) for a in info.form_answers[3:]] == [
        ("rate/hard", "fun", 3, "Yes", 0.5),
        ("rate/hard", "dull", 2, "Some", None),
        ("rate/hard", "joy", 5, "", None),
    ]
    assert details(session, "marker") == ["sneeze"]
    played = Timeline(info, session.events, session.game).play
    assert [segment.phase.condition for segment in played] == ["easy", "hard"]
    assert verify_session(folder) == []


def test_a_later_visit_reuses_the_consent_and_skips_first_visit_phases(study, start):
    first = start().reach("try", video=False)
    first.conductor.abort()
    study.include(first.conductor.finish().folder)

    second = start()
    assert (second.conductor.visit, second.view().can_advance) == (2, True)
    assert [step.key for step in second.view().steps[:2]] == ["consent", "play/easy"]
    assert second.view().consent == Consent(data=True, video=False)
    assert second.rig.camera.health().state == "closed"
    session = load_session(second.conductor.finish().folder)
    assert (session.info.visit, details(session, "consent_reused")) == (2, [""])
    assert len(list(study.path.glob("signed-consent/*.pdf"))) == 1
    with pytest.raises(LabError, match="no visit 3"):
        start(visit=3)
    assert not find_interrupted(study)


def test_consent_takes_what_the_form_asks_for(tmp_path, start):
    text = """
    devices.camera = false
    [consent]
    printed_name = true
    countersignature = true
    items = [{ key = "share", text = "Share?" }, { key = "age", text = "Adult?", required = true }]
    """
    study = StudyFolder.open_or_create(tmp_path / "strict", text)
    agreed = Consent(data=True, video=True, items={"age": True})
    run = start(study=study).reach("consent")
    named = SIGNATURE.model_copy(update={"printed_name": "Printed Name"})
    for signature, lack in ((SIGNATURE, "name"), (named, "countersigned")):
        with pytest.raises(LabError, match=lack):
            run.conductor.give_consent(agreed, signature)
    named.countersignature = Signature(typed="The Researcher")
    run.conductor.give_consent(agreed, named)
    stored = load_session(run.conductor.finish().folder).info.consent
    assert (stored.video, stored.items) == (False, {"share": False, "age": True})

    run = start("2", study=study).reach("consent")
    run.conductor.give_consent(Consent(data=True, video=False, items={"share": True}), named)
    assert (run.view().ended, run.conductor.finish()) == ("refused", None)
    assert [enrolment.participant for enrolment in study.registry().enrolments] == ["1"]
