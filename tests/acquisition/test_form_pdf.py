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
from protocol.study_file import parse_study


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
    assert all(each in text for each in ("Åse", "[U+10FFFD]", "2023-11-1", "ID: ../x"))
    assert "山田" in text or "[U+5C71][U+7530]" in text
