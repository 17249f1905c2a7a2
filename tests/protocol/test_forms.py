import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from protocol.errors import LabError
from protocol.forms import AmbiguousNumber, AnswerRecord, Consent, ConsentForm, Form, Question
from protocol.markup import as_html
from protocol.study_file import built_in_forms, parse_study

AGREEMENT = {"kind": "likert", "choices": ["No", "Hardly", "Partly", "Mostly", "Yes"]}
QUESTIONS = {
    "fun": AGREEMENT,
    "dull": AGREEMENT | {"required": False},
    "effort": {"kind": "slider", "minimum": -1, "maximum": 1, "step": 0.1},
    "mood": {"kind": "valence"},
    "drinks": {"kind": "multiple", "choices": ["Tea", "Coffee", "Water"]},
    "hand": {"kind": "choice", "choices": ["Left", "Right"]},
    "remark": {"kind": "text"},
}
FORM = Form(
    title="All kinds",
    questions=[{"key": key, "text": key, **rest} for key, rest in QUESTIONS.items()],
    scores=[
        {"key": "joy", "items": ["fun", "dull"], "reversed": ["dull"]},
        {"key": "ease", "items": ["effort", "mood"], "reversed": ["effort"], "method": "mean"},
    ],
)
ENTRIES = dict(zip(QUESTIONS, ["Mostly", 1, "0,5", 9, "3, 1", "Left", " Fine "], strict=True))


def number(minimum=-1e9, maximum=1e9):
    return Question(key="n", text="How many?", kind="number", minimum=minimum, maximum=maximum)


def test_answers_are_checked():
    age, sex = parse_study("").questionnaire.questions[:2]
    assert (age.read(" 31 "), age.read("30,5"), sex.read("Female")) == (31, 30.5, "Female")
    for question, entry in [(age, "nan"), (age, 500), (age, ""), (sex, "other")]:
        with pytest.raises(LabError):
            question.read(entry)


@pytest.mark.parametrize(
    ("value", "entries"),
    [
        (1000, ["1 000", "1\u202f000", "1'000", "\uff11\uff10\uff10\uff10", "1,000.0", "1e3"]),
        (1.5, ["1,5", "1.5", "\uff11\uff0e\uff15", "\u0661\u066b\u0665", "1,5000"]),
        (1234567.5, ["1,234,567.5", "1.234.567,5", "1 234 567,5", "12,34,567.5"]),
        (-0.125, ["-0,125", "\u2212.125"]),
        (1.234, [1.234]),
    ],
)
def test_a_number_is_read_as_it_was_meant(value, entries):
    assert {number().read(entry) for entry in entries} == {value}


@pytest.mark.parametrize("entry", ["1,000", "1.000", "\uff11\uff0c000"])
def test_only_the_range_settles_thousands_or_decimals(entry):
    assert (number(0, 120).read(entry), number(100, 5000).read(entry)) == (1, 1000)
    with pytest.raises(AmbiguousNumber, match="can mean 1 or 1000"):
        number().read(entry)


@pytest.mark.parametrize("entry", ["1 2", "1,2,3", "10²", "½", "1_0", "inf", "1e999", "-", "."])
def test_what_is_no_number_is_refused(entry):
    with pytest.raises(LabError, match="no answer"):
        number().read(entry)


@given(st.integers(-(10**8), 10**8), st.sampled_from([",.", ".,", " ,", "'."]))
def test_a_number_with_decimals_reads_back_in_any_style(cents, style):
    assert number().read(f"{cents / 100:,.2f}".translate(str.maketrans(",.", style))) == cents / 100


def test_answers_are_coded_labelled_and_scored():
    assert FORM.read(ENTRIES) == (
        AnswerRecord("fun", 4, "Mostly"),
        AnswerRecord("dull", 1, "No"),
        AnswerRecord("effort", 0.5),
        AnswerRecord("mood", 9),
        AnswerRecord("drinks", "1;3", "Tea; Water"),
        AnswerRecord("hand", "Left", "Left"),
        AnswerRecord("remark", "Fine", free_text=True),
        AnswerRecord("joy", 4 + 5, score=True),
        AnswerRecord("ease", (-0.5 + 9) / 2, score=True),
    )
    assert FORM.read(ENTRIES | {"dull": ""})[-2] == AnswerRecord("joy", None, score=True)


@pytest.mark.parametrize("wrong", [{"fun": 0}, {"fun": 2.5}, {"mood": 10}, {"drinks": "1;4"}])
def test_an_answer_off_its_scale_is_refused(wrong):
    with pytest.raises(LabError, match="no answer"):
        FORM.read(ENTRIES | wrong)


@pytest.mark.parametrize("form", [FORM, parse_study("").questionnaire, *built_in_forms().values()])
def test_simulated_answers_are_valid_varied_and_repeatable(form):
    filled = [form.read(form.simulated(random.Random(seed))) for seed in (*range(30), 0)]
    assert filled[0] == filled[-1]
    for records in zip(*filled, strict=True):
        assert len(set(records)) > 1 or records[0].free_text


def test_a_no_to_a_required_item_is_a_refusal():
    items = [{"key": "adult", "text": "", "required": True}, {"key": "again", "text": ""}]
    form = ConsentForm(**parse_study("").consent.model_dump() | {"items": items})
    assert form.decide(True, True, {"again": True}) == Consent(data=False, video=False)
    agreed = Consent(data=True, video=False, items={"adult": True, "again": False})
    assert form.decide(True, False, {"adult": True}) == agreed


def test_only_headings_bold_and_lists_are_markup():
    text = "## A\nSo **very** <i>2*3*4\nnext\n\n- x\n* ![y](y.png)\n3. z"
    assert as_html(text) == (
        "<h2>A</h2><p>So <b>very</b> &lt;i&gt;2*3*4<br>next</p>"
        '<ul><li>x</li><li>![y](y.png)</li></ul><ol start="3"><li>z</li></ol>'
    )
