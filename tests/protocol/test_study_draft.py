import difflib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from protocol.study_draft import Draft
from protocol.study_file import default_text, parse_study, template_text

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
SCATTERED = """\
conditions = [{name = "x"}]  # inline
design.conditions = "between"
consent = {title = "C"}

# about mine
[forms.mine]
title = "Mine"
# about its questions
[[forms.mine.questions]]
key = "a"
text = "A"
kind = "number"

# about the game
[game]
# nothing yet

# about theirs
[forms.theirs]
title = "Theirs"
questions = []
"""
UNFINISHED = '[[questionnaire.questions]]\nkey = "a"\ntext = "A"\nkind = "text"'
TEXTS = [default_text(), template_text("two-conditions"), BY_HAND, SCATTERED, UNFINISHED, ""]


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


@pytest.mark.parametrize("text", TEXTS, ids=range(len(TEXTS)))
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
    scale = {"key": "q", "text": "Q", "kind": "slider", "maximum": 10}
    score = {"key": "total", "items": ["q"]}
    if data.draw(st.booleans()):
        values["design"]["conditions"] = "between"
        values.setdefault("conditions", []).append({"name": "y", "game": {"stages": ["3-3"]}})
        play = next(phase for phase in values["phases"] if phase["kind"] == "play")
        play.setdefault("game", {})["clear_points"] = 5
    if data.draw(st.booleans()):
        values["consent"]["items"] = [{"key": "again", "text": data.draw(words)}]
        values["consent"]["printed_name"] = True
    if data.draw(st.booleans()):
        values["forms"]["added"] = {"title": "T", "questions": [scale], "scores": [score]}
    for form in (values["questionnaire"], *values["forms"].values()):
        if scale not in form["questions"] and data.draw(st.booleans()):
            form["questions"].append(scale)
            form.setdefault("scores", []).append(score)
            form["introduction"] = data.draw(words)
    written = draft.text()
    assert parse_study(written) == draft.study()
    assert set(comments(text)) - set(comments(written)) <= {"first"}


def test_a_table_that_goes_leaves_the_comments_of_the_next():
    draft = Draft(SCATTERED)
    del draft.values["forms"]["mine"]
    gone = set(comments(SCATTERED)) - set(comments(draft.checked_text()))
    assert gone == {"about its questions"}

    text = template_text("two-conditions")
    draft = Draft(text)
    draft.values["conditions"].clear()
    for phase in draft.values["phases"]:
        phase["per_condition"] = None
    assert comments(draft.checked_text()) == comments(text)


def test_a_built_in_form_is_written_whole_once_it_is_changed():
    draft = Draft(template_text("two-conditions"))
    draft.values["forms"]["affect"]["title"] = "Wie fühlen Sie sich?"
    text = draft.checked_text()
    assert text.count("[[forms.affect.questions]]") == 2 and "forms.workload" not in text
