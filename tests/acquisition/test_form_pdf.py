import shutil
import subprocess

import pytest

from acquisition.form_pdf import (
    write_blank_consent,
    write_blank_questionnaire,
    write_protocol,
    write_signed_consent,
)
from protocol.forms import Consent, Signature
from protocol.study_file import parse_study, template_text


@pytest.fixture
def printed(tmp_path):
    """The words in the PDF that a writer makes."""
    if not shutil.which("pdftotext"):
        pytest.skip("Poppler's pdftotext is absent")

    def words(write, *arguments):
        write(tmp_path / "form.pdf", *arguments)
        text = subprocess.check_output(["pdftotext", "-layout", tmp_path / "form.pdf", "-"])
        return " ".join(text.decode().split())

    return words


def test_blank_forms_follow_the_definition(printed):
    study = parse_study('[consent]\ntitle = "Согласие <b> {nb} **x**"\n[text]\nyes = "Да"')
    consent = printed(write_blank_consent, study)
    assert consent.startswith("Согласие <b> {nb} **x**")
    assert consent.count("☐ Да ☐ No") == 2
    assert "☐ Right ☐ Left ☐ Neither" in printed(write_blank_questionnaire, study)
    assert "Baseline (15 min)" in printed(write_protocol, study)


@pytest.mark.parametrize(("video", "boxes"), [(True, "☒ Yes ☐ No"), (False, "☐ Yes ☒ No")])
def test_the_signed_form_has_the_answers_the_name_and_the_date(printed, video, boxes):
    signature = Signature(typed="Åse 山田 \U0010fffd", strokes=[[(0, 0), (1, 1)], [(0.5, 0.5)]])
    consent = Consent(data=True, video=video)
    text = printed(write_signed_consent, parse_study(""), "../x", consent, signature, 1.7e9)
    assert "data? ☒ Yes ☐ No" in text
    assert f"your face? {boxes}" in text
    assert all(part in text for part in ("Åse", "[U+10FFFD]", "2023-11-1", "ID: ../x"))
    assert "山田" in text or "[U+5C71][U+7530]" in text


def test_the_protocol_and_the_forms_are_those_of_the_design(printed):
    study = parse_study(template_text("two-conditions"))
    protocol = printed(write_protocol, study)
    for stated in (
        "easy → hard; hard → easy",
        "Once for each condition. The participant fills in “How do you feel?”.",
        "To the participant: What we compared One round had easier stages",
        "Game rules in phase 6 Stages: 2-1, then the same again.",
        "Game rules in phase 8, hard Stages: 8-1, 8-2, 8-3,",
    ):
        assert stated in protocol
    forms = printed(write_blank_questionnaire, study)
    assert f"Very unpleasant {'☐ ' * 9}Very pleasant" in forms and "About you" in forms
    assert "the mean of 1, 2, 3, 4 (reversed), 5, 6." in forms


def test_the_signed_form_has_what_the_study_asks_and_no_more(printed):
    study = parse_study(
        "devices.camera = false\n[consent]\nprinted_name = true\ncountersignature = true\n"
        'items = [{key = "adult", text = "Over 18?"}, {key = "again", text = "Ask again?"}]'
    )
    consent = study.consent.decide(True, False, {"adult": True})
    signature = Signature(typed="A", printed_name="Full A", countersignature=Signature(typed="B"))
    text = printed(write_signed_consent, study, "1", consent, signature, 1.7e9)
    assert "your face?" not in text
    assert "Over 18? ☒ Yes ☐ No Ask again? ☐ Yes ☒ No Your full name: Full A Sign here" in text
    assert "Signature of the researcher Or type your full name: B" in text
