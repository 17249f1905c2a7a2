import difflib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from protocol.study_draft import Draft
from protocol.study_file import default_text, parse_study

BY_HAND = """\
# ours
devices.camera = false  # no camera here
questionnaire.title = "Q"
questionnaire.questions = [
    {key = "a", text = "A", kind = "number"},  # first
    {key = "b", text = "B", kind = "text"},
]
[[phases]]
name = "consent"
kind = "consent"
title = "Consent"
# about the rest
[[phases]]
name = "rest"
kind = "rest"
title = "Rest"
minutes = 2
# minutes = 3 in the pilot

# about play
[[phases]]
name = "play"
kind = "play"
title = "Play"
minutes = 1

[[phases]]
name = "end"
kind = "wrapup"
title = "End"

# about the game
[game]
stages = ["1-1"]"""
UNFINISHED = '[[questionnaire.questions]]\nkey = "a"\ntext = "A"\nkind = "text"'


def comments(text):
    return sorted(line.partition("# ")[2] for line in text.splitlines() if "# " in line)


def test_only_the_edited_lines_change():
    draft = Draft(default_text())
    draft.values["phases"][5]["minutes"] = 2.5
    draft.values["game"]["clear_points"] = 900
    draft.values["game"]["stages"][1] = "8-4"
    lines = difflib.ndiff(default_text().splitlines(), draft.checked_text().splitlines())
    added = [line[2:].strip() for line in lines if line.startswith("+")]
    assert len(added) == 3 and added[0] == "minutes = 2.5"
    assert added[1].startswith('"1-1", "8-4", "1-3"')
    assert added[2].startswith("clear_points = 900 ") and "# the scores" in added[2]


def test_comments_move_and_go_with_their_phase():
    draft = Draft(BY_HAND)
    phases = draft.values["phases"]
    phases[1], phases[2] = phases[2], phases[1]
    text = draft.checked_text()
    assert comments(text) == comments(BY_HAND)
    for kept in ('# about play\n[[phases]]\nname = "play"', "2\n# minutes = 3", "game\n[game]"):
        assert kept in text
    del phases[2]
    gone = set(comments(BY_HAND)) - set(comments(draft.checked_text()))
    assert gone == {"about the rest", "minutes = 3 in the pilot"}


@pytest.mark.parametrize("text", [default_text(), BY_HAND, UNFINISHED, ""], ids=range(4))
@settings(max_examples=15)
@given(data=st.data())
def test_any_edit_reads_back(text, data):
    words = st.text(" \n\r\t\"'\\[]=aé参\u00a0", max_size=8)
    draft = Draft(text)
    values = draft.values
    questions = values["questionnaire"]["questions"]
    questions.append({"key": "new", "text": data.draw(words), "kind": "text", "choices": None})
    questions[0] |= {"kind": "choice", "choices": ["x", data.draw(words)], "minimum": None}
    questions[:] = data.draw(st.permutations(questions))[: data.draw(st.integers(0, 8))]
    rest = {"name": "more", "kind": "rest", "title": data.draw(words), "minutes": 1}
    values["phases"].insert(-1, rest)
    values["phases"][0]["participant"] = data.draw(words)
    values["consent"]["information"] = data.draw(words)
    values["devices"]["camera_rate"] = 10
    values["game"]["stages"] = ["2-2"] * data.draw(st.integers(1, 40))
    written = draft.text()
    assert parse_study(written) == draft.study()
    assert set(comments(text)) - set(comments(written)) <= {"first"}
