import re
import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from protocol.errors import LabError
from protocol.stages import GameRules
from protocol.study_file import TEMPLATES, default_text, parse_study, template_text


def test_the_default_is_the_toadstool_protocol():
    study = parse_study(default_text())
    minutes = {phase.name: phase.minutes for phase in study.phases if phase.minutes}
    assert minutes == {"warmup": 5, "baseline": 15, "play": 35}
    assert study.game == GameRules()
    assert study.devices.lsl_scope == "machine"


def test_a_key_left_out_keeps_its_default():
    study = parse_study('[text]\nyes = "Ja"')
    assert (study.text.yes, study.text.no) == ("Ja", "No")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("minutes = 15", 'minutes = "long"', r"phases\[6\].minutes: expected a valid number"),
        ("minutes = 15", "minutes = -1", r"phases\[6\].minutes: expected greater than 0"),
        ("minutes = 15", "minuets = 15", r"phases\[6\].minuets: no such key"),
        ('"1-2"', '"9-2"', r"game.stages\[2\]: expected a stage from"),
        ('wristband = "lsl"', 'wristband = "usb"', "devices.wristband: expected 'lsl'"),
        ('kind = "consent"', 'kind = "check"', "exactly one phase of kind “consent”"),
        ('key = "sex"', 'key = "age"', "a `key` of its own"),
        ('backup_folder = ""', r'backup_folder = "D:\backup"', "backup_folder: .*single quotes"),
        ("[game]", "[game", "not valid TOML.*line"),
    ],
)
def test_a_mistake_is_reported_with_its_key(old, new, message):
    with pytest.raises(LabError, match=message):
        parse_study(default_text().replace(old, new, 1))


@given(st.integers(0, len(default_text())), st.integers(0, 40), st.text(max_size=5))
def test_any_edit_gives_a_study_or_a_message(position, cut, inserted):
    text = default_text()
    try:
        assert parse_study(text[:position] + inserted + text[position + cut :]).schedule()
    except LabError as error:
        assert "study.toml" in error.cause


@pytest.mark.parametrize("game", ["mario", "endless"])
def test_the_texts_that_version_1_wrote_out_follow_the_game(game):
    old = (Path(__file__).parents[1] / "fixtures/study-1.0.0.toml").read_text("utf-8")
    study = parse_study(old.replace('name = "mario"', f'name = "{game}"'))
    assert study == parse_study(f'game.name = "{game}"')
    texts = [study.study.title, study.consent.information, study.phases[6].participant]
    assert [text in old for text in texts] == [game == "mario"] * 3


def test_the_instructions_state_the_points_of_the_study():
    assert "earns 900 points" in parse_study("game.clear_points = 900").phases[6].participant


@pytest.mark.parametrize(("dimension", "up"), [("valence", "better"), ("fear", "more fear")])
def test_the_annotation_asks_for_its_dimension(dimension, up):
    told = parse_study(f'annotation.dimension = "{dimension}"').annotation.instructions
    assert f"up when you felt {up}," in told


ROLES = "".join(
    f"\n[[devices.roles]]\nrole = '{role}'\ndriver = '{driver}'\n{more}"
    for role, driver, more in (
        ("chest", "ble-hr", ""),
        ("eye_tracker", "lsl-stream", ""),
        ("cap", "lsl-stream", "type = 'EEG'"),
        ("room", "lsl-stream", "audio = true"),
        ("seat_pressure", "lsl-stream", ""),
    )
)


@pytest.mark.parametrize("template", TEMPLATES)
def test_the_default_consent_form_names_what_is_recorded(template):
    text = template_text(template)
    written = tomllib.loads(text)["consent"]["information"]
    assert parse_study(text).consent.information.partition("\n")[2] == written.partition("\n")[2]
    form = parse_study(text + ROLES).consent
    for said in ("A wristband", "heartbeats", "where you look", "brain", "voice", "seat pressure"):
        assert said in form.information
    assert "no sound" not in form.information
    assert form.data_question.endswith(
        "presses, wristband data, heart data, eye-tracking data, EEG, sound and seat pressure data?"
    )


@pytest.mark.parametrize("wristband", ["none", "ble-hr"])
def test_the_default_consent_form_names_no_wristband_that_is_not_worn(wristband):
    form = parse_study(f'devices = {{wristband = "{wristband}", camera = false}}').consent
    assert not re.search("wristband|skin|video of", form.information + form.data_question)
    assert "We record no sound." in form.information


def test_a_consent_text_of_the_studys_own_stays_as_written():
    own = parse_study("").consent.information + " And EEG."
    form = parse_study(f'consent.information = """{own}"""{ROLES}').consent
    assert form.information == own
