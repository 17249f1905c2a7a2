"""`toadstool doctor`: is this computer ready for a session?"""

import signal
from argparse import Namespace
from collections.abc import Iterable

from acquisition.busy import refuse_while_recording
from acquisition.quality import Verdict
from acquisition.storage.study_folder import StudyFolder
from app.cli.terminal import progress_bar, tell
from app.cli.window import require_display
from app.doctor import examine
from protocol.errors import LabError
from protocol.study_file import parse_study

_MARKS = {"good": "ok", "warn": "warn", "fail": "FAIL", "unknown": "--"}


def doctor(options: Namespace) -> int:
    """Print each result as it comes. The status is 1 if anything fails."""
    if options.pilot:
        return _pilot(options)
    if options.diagnostics or options.play_seconds or options.headless or options.simulate:
        raise LabError("These options belong to the pilot.", "Add --pilot.")
    return _print(examine(options.study), 17)


def _pilot(options: Namespace) -> int:
    from app.doctor.pilot import SECONDS, run_pilot

    refuse_while_recording("A pilot")
    study = StudyFolder(options.study).definition() if options.study else parse_study("")
    if (file := options.diagnostics) and (file.is_dir() or not file.parent.is_dir()):
        raise LabError(f"{file} cannot be written.", "Name a file in a folder that exists.")
    try:
        require_display()
    except LabError:
        options.headless = True
        tell(["There is no display, so a program plays."])
    if not (options.headless or options.simulate):
        tell(["Play when the game opens, with the wristband on the hand that presses the buttons."])
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the recording is deleted
    with progress_bar() as progress:
        report = run_pilot(
            study,
            progress,
            seconds=options.play_seconds or SECONDS,
            display=None if options.headless else 0,
            simulate=options.simulate,
        )
    status = _print(report.verdicts, max(len(verdict.title) for verdict in report.verdicts) + 2)
    if file:
        report.save(file)
        print(f"The diagnostics are saved as {file}.")
    return status


def _print(verdicts: Iterable[Verdict], width: int) -> int:
    failed: dict[str, None] = {}
    for verdict in verdicts:
        title = f"{verdict.title} ".ljust(width)
        print(f"{_MARKS[verdict.level]:<6}{title}{verdict.message}", flush=True)
        if verdict.remedy:
            print(" " * (6 + width) + verdict.remedy, flush=True)
        if verdict.level == "fail":
            failed[verdict.title] = None
    print(
        f"\nNot ready for a session: {', '.join(failed)}." if failed else "\nReady for a session."
    )
    return bool(failed)
