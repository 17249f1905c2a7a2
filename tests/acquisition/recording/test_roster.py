"""Orders, visits and standing consent, over sessions that are saved without being played."""

import time
from collections import Counter

import pytest

from acquisition.recording.roster import enrol, note_refusal, plan_visit, read_roster
from acquisition.storage.study_folder import StudyFolder
from acquisition.storage.unfinished import SessionHeader
from acquisition.storage.withdrawal import withdraw
from protocol.forms import Consent, Signature
from tests.synthetic import make_session

DESIGN = """
study.target_participants = 6
design = { conditions = "between", visits = 2, days_between_visits = 7 }
conditions = [{ name = "a" }, { name = "b" }, { name = "c" }]
"""
AGREED = Consent(data=True, video=True)


@pytest.fixture
def study(tmp_path):
    return StudyFolder.open_or_create(tmp_path / "designed", DESIGN)


def plan(study, participant, visit=None, simulated=False):
    return plan_visit(study, study.definition(), participant, visit, simulated=simulated)


def attend(study, participant, simulated=False, **info):
    visit, order, _ = plan(study, participant, simulated=simulated)
    facts = {"start_unix": time.time(), "simulated": simulated, "visit": visit, "order": order}
    header = SessionHeader(
        participant=participant,
        study_path=study.path,
        study=study.definition(),
        study_file="",
        consent=AGREED,
        signature=Signature(),
        signed_unix=0,
        **facts,
    )
    with study.editing_registry() as registry:
        info |= facts | {"enrolment_id": enrol(registry, header).id, "consent": AGREED}
    return make_session(study, participant, frames=0, video=False, **info)


def test_orders_stay_balanced_whoever_drops_out(study):
    attend(study, "rehearsal", simulated=True)
    folders = {label: attend(study, label) for label in "1234"}
    attend(study, "5", outcome="aborted")
    aborted = read_roster(study).row("5")
    assert plan(study, "5") == (1, aborted.order, None) and not aborted.counts
    study.exclude(folders["1"], "asleep")
    withdraw(study, "2")
    for label in "6789":
        attend(study, label)
    roster = read_roster(study)
    assert (roster.counted, roster.complete, roster.target, roster.proposed) == (6, 0, 6, "10")
    orders = Counter(row.order for row in roster.rows if row.counts)
    assert orders == {("a",): 2, ("b",): 2, ("c",): 2}


def test_visits_come_due_and_keep_the_order(study):
    attend(study, "1")
    row = read_roster(study).row("1")
    assert (row.visits_done, row.next_visit) == ((1,), 2)
    assert row.due_unix == pytest.approx(time.time() + 7 * 86_400, abs=60)
    assert plan(study, "1") == (2, row.order, AGREED)
    assert plan(study, "1", visit=1) == plan(study, "1", simulated=True) == (1, row.order, None)
    attend(study, "1")
    assert (read_roster(study).complete, plan(study, "1").visit) == (1, 2)


def test_only_a_consent_that_stands_is_reused(study):
    attend(study, "made up", simulated=True)
    for label in "1234":
        attend(study, label)
    with study.editing_registry() as registry:
        note_refusal(registry, "1", time.time())
    withdraw(study, "2")
    withdraw(study, "3", video_only=True)
    for label in ("made up", "1", "2"):
        assert plan(study, label, visit=2).consent is None
    assert plan(study, "3").consent == Consent(data=True, video=False)
    assert plan(study, "4").consent == AGREED
    (study.path / "study.toml").write_text(DESIGN + 'consent.information = "Now with EEG."')
    assert plan(study, "4").consent is None


def test_a_further_device_needs_new_consent_whatever_the_form_says(study):
    own = DESIGN + 'consent = {information = "Ours.", data_question = "May we?"}\n'
    (study.path / "study.toml").write_text(own)
    attend(study, "1")
    assert plan(study, "1").consent == AGREED
    roles = 'devices.roles = [{role = "eeg", driver = "lsl-stream"}]'
    (study.path / "study.toml").write_text(own + roles)
    assert plan(study, "1").consent is None
