import pytest
from hypothesis import given
from hypothesis import strategies as st

from protocol.errors import LabError
from protocol.stages import GameRules
from protocol.study_file import default_text, parse_study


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
        assert parse_study(text[:position] + inserted + text[position + cut :]).play.minutes
    except LabError as error:
        assert "study.toml" in error.cause


def test_answers_are_checked():
    age, sex = parse_study("").questionnaire.questions[:2]
    assert (age.read(" 31 "), age.read("30,5"), sex.read("Female")) == (31, 30.5, "Female")
    for question, entry in [(age, "nan"), (age, 500), (age, ""), (sex, "other")]:
        with pytest.raises(LabError):
            question.read(entry)
