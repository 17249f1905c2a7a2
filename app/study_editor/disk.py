"""Reading and replacing the study file, which someone else may be editing too."""

from contextlib import suppress

from acquisition.storage.files import write_text
from acquisition.storage.study_folder import STUDY_FILE, StudyFolder
from protocol.errors import LabError
from protocol.study_draft import Draft
from protocol.study_file import MAX_CHARACTERS


def read_file(study: StudyFolder) -> str:
    """The file's text, with “\ufffd” for each byte that is not UTF-8."""
    with (study.path / STUDY_FILE).open(encoding="utf-8-sig", errors="replace") as file:
        text = file.read(MAX_CHARACTERS + 1)
    if len(text) > MAX_CHARACTERS:
        raise LabError(
            f"{STUDY_FILE} is longer than {MAX_CHARACTERS:,} characters.",
            "Shorten it in a text editor.",
        )
    return text


def replace_file(study: StudyFolder, text: str, expected: str) -> str | None:
    """Write the file whole, or else return what it holds instead of the `expected` text."""
    with study.locked():  # so never during a session, whichever program records it
        with suppress(FileNotFoundError):
            if (found := read_file(study)) != expected:
                return found
        write_text((study.path / STUDY_FILE).resolve(), text)
    return None


def change_detail(study: StudyFolder, key: str, value: object) -> None:
    """Change one key of the file's `[study]` table."""
    text: str | None = study.text()
    while text is not None:
        draft = Draft(text)
        draft.values["study"][key] = value
        text = replace_file(study, draft.checked_text(), text)
