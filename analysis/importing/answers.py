"""Reading a table of questionnaire answers, one row per participant."""

import re
from pathlib import Path

from acquisition.readers.csv_file import CsvFile, unguarded
from protocol.errors import LabError
from protocol.forms import Answer, Form, Question

_ID_HEADINGS = ("id", "participant", "participant_id")
_NOT_ANSWERS = ("", "game_score", "score", "simulated", "questionnaire")


def read_answers(path: Path, participant: str, form: Form) -> tuple[dict[str, Answer], list[str]]:
    """One participant's answers by key, and notices. What fits no question is kept as text."""
    table = CsvFile(path)
    rows = table.rows()
    headings = next((c for _, c in rows if set(map(_key, c)) & set(_ID_HEADINGS)), None)
    if headings is None:
        raise LabError(
            f"{path.name} has no header row with a column named ID.", "Add the header row."
        )
    keys = list(map(_key, headings))
    column = next(keys.index(key) for key in _ID_HEADINGS if key in keys)
    own = [
        (line, cells)
        for line, cells in rows
        if len(cells) > column and _same_id(cells[column], participant)
    ]
    if not own:
        return {}, [f"{path.name} has no row for participant {participant}."]
    line, cells = own[-1]
    if any(other != cells for _, other in own):
        raise table.mistake(line, f"participant {participant} has another row on line {own[0][0]}")
    if len(cells) > len(keys):
        raise table.mistake(line, f"it has {len(cells)} cells under {len(keys)} headings")
    questions = {_key(name): q for q in form.questions for name in (q.text, q.key, q.heading)}
    answers: dict[str, Answer] = {}
    notices = []
    for key, cell in zip(keys, map(unguarded, cells), strict=False):
        if not cell or key == keys[column]:
            continue
        if question := questions.get(key):
            try:
                answers[question.key] = _read(question, cell)
            except LabError as error:
                answers[question.key] = cell
                notices.append(f"In {path.name}, {error.cause} It is kept as written.")
        elif key not in _NOT_ANSWERS:
            answers[key] = cell
    return answers, notices


def _read(question: Question, cell: str) -> Answer:
    spelled = {_plain(choice): choice for choice in question.choices}
    exact = cell in question.choices
    return question.read(cell if exact else spelled.get(_plain(cell), cell))


def _key(heading: str) -> str:
    return re.sub(r"[\W_]+", "_", heading.casefold()).strip("_")


def _plain(text: str) -> str:
    """Without the differences of case, spacing, dashes and decimals that typing brings."""
    return re.sub(r"\s|[.,]0+$", "", text.casefold().replace("–", "-"))


def _same_id(cell: str, participant: str) -> bool:
    def bare(text: str) -> str:
        return re.sub(r"^participant_?", "", _plain(text))

    return bare(cell) == bare(participant)
