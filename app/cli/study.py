"""The commands that work on saved sessions."""

from argparse import Namespace

from acquisition.storage.checksums import REPAIR
from acquisition.storage.holdings import any_damaged
from acquisition.storage.study_folder import StudyFolder
from app.cli.terminal import progress_bar, tell
from protocol.errors import LabError, explain


def recover(options: Namespace) -> int:
    """Save every interrupted session, and print their folders."""
    from acquisition.recording import recovery
    from acquisition.storage.backup import catch_up

    study, problems = StudyFolder(options.study), []
    found = recovery.find_interrupted(study)
    for interrupted in found:
        try:
            with progress_bar() as progress:
                saved = recovery.recover(study, interrupted, progress)
        except Exception as error:  # one session's trouble must not keep the others unsaved
            problems.append(f"{interrupted.session.folder.name}: {explain(error)}")
            continue
        if saved:
            tell(saved.notices)
            print(saved.folder)
    try:
        tell(catch_up(study).lines())
    except (LabError, OSError) as error:
        tell([f"The second copies are not up to date. {explain(error)}"])
    tell(problems if found else ["No session is waiting to be recovered."])
    return bool(problems)


def verify(options: Namespace) -> None:
    """Check a session."""
    from analysis.verify import verify_session

    folder = options.session.parent if options.session.is_file() else options.session
    with progress_bar() as progress:
        problems = verify_session(folder, progress)
    if problems:
        raise LabError(
            "\n  ".join([f"{folder} fails verification:", *problems]),
            REPAIR,
        )
    print(f"{folder} is intact: its checksums and its replay match.")


def report(options: Namespace) -> int:
    """Write the reports, and print the study's page. Fails if a session is damaged."""
    from analysis.report import write_reports

    left_out: list[LabError] = []
    with progress_bar() as progress:
        page = write_reports(StudyFolder(options.study), progress, left_out)
    tell(map(str, left_out))
    print(page)
    return any_damaged(left_out)
