import pytest
from hypothesis import given
from hypothesis import strategies as st

from protocol.errors import LabError
from protocol.forms import AmbiguousNumber, Question
from protocol.study_file import parse_study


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
