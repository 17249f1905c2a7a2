"""Checks of the computer itself."""

import shutil

from acquisition.live import Live
from acquisition.machine import home
from acquisition.processes.pipe import Failure, spawn
from acquisition.quality import Verdict, assess
from acquisition.recording.room import prove_room, session_bytes
from acquisition.storage.study_folder import StudyFolder
from analysis.learning.extra import EXTRAS, require_extra
from app.cli.window import QT_REMEDY, require_display
from protocol.errors import LabError
from protocol.study import StudyDefinition

_QT_SECONDS = 30


def display() -> list[Verdict]:
    """Start Qt in a child process, since Qt ends any process in which it cannot start."""
    require_display()
    answers: list[object] = []
    process, pipe = spawn("app.doctor.screens")
    pipe.listen(answers.append)
    pipe.ended.wait(_QT_SECONDS)
    process.kill()
    if not answers or isinstance(answers[0], Failure):
        why = f" {answers[0]}" if answers else ""
        raise LabError(f"The window cannot be opened.{why}", QT_REMEDY)
    sizes = " and ".join(map(str, answers))
    shared = " With one display, you and the participant take turns." * (len(answers) == 1)
    return [Verdict("display", "Display", "good", f"{sizes}.{shared}")]


def disk(study: StudyDefinition, folder: StudyFolder | None) -> list[Verdict]:
    """What a session proves before it starts, and its verdict on the free space."""
    prove_room(study, folder.path if folder else home(), home())
    free, needed = shutil.disk_usage(home()).free, session_bytes(study)
    verdicts = assess(Live(), camera_rate=None, free_bytes=free, needed_bytes=needed)
    return [verdict for verdict in verdicts if verdict.key == "disk"]


def extras() -> list[Verdict]:
    """The optional libraries, none of which recording needs."""
    verdicts = []
    for name, (_, library, _) in EXTRAS.items():
        try:
            require_extra(name)
        except LabError as error:
            verdicts.append(Verdict(name, f"Extra {name}", "unknown", error.cause, error.remedy))
        else:
            verdicts.append(Verdict(name, f"Extra {name}", "good", f"{library} is installed."))
    return verdicts
