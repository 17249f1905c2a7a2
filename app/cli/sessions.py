"""`toadstool sessions`: the Recordings tab's list and its two choices, in the terminal."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from acquisition.storage.study_folder import SessionEntry, StudyFolder
from analysis.words import date
from app.cli.terminal import print_table, tell
from protocol.errors import LabError

_ALL = "all"
_COLUMNS = ("Session", "Participant", "Date", "Game", "Score", "Outcome", "Face video", "Counts")


def add_arguments(parser: ArgumentParser) -> None:
    """The options that follow STUDY."""
    parser.set_defaults(run="sessions:sessions")
    add = parser.add_argument
    add(
        "--count",
        action="append",
        default=[],
        metavar="SESSION",
        help="make this the session that counts for its participant",
    )
    add(
        "--allow-video",
        action="append",
        default=[],
        metavar="SESSION",
        help="confirm that the consent obtained elsewhere covers sharing this imported face "
        f"video; “{_ALL}” confirms every one that is on hold",
    )


def sessions(options: Namespace) -> int:
    """Make the choices, all or none, then list the sessions. Fails if one cannot be read."""
    study = StudyFolder(options.study)
    listed = study.sessions([])
    counting = [_find(study, listed, name) for name in options.count]
    videos = [_find(study, listed, name) for name in options.allow_video if name != _ALL]
    for each in videos:
        if not (each.video_on_hold or each.video_allowed):
            raise LabError(
                f"{each.folder.name} has no face video to confirm.",
                "Name a session whose video is on hold. A refusal or a withdrawal is final.",
            )
    for each in counting:
        study.include(each.folder)
    for each in listed if _ALL in options.allow_video else videos:
        if each.video_on_hold:
            study.confirm_video(each.folder)

    unreadable: list[LabError] = []
    if rows := list(map(_row, study.sessions(unreadable))):
        print_table(_COLUMNS, rows)
    tell(map(str, unreadable) if rows or unreadable else ["The study has no session yet."])
    return bool(unreadable)


def _find(study: StudyFolder, listed: list[SessionEntry], name: str) -> SessionEntry:
    places = Path(name).resolve(), study.path / name
    if found := next((each for each in listed if each.folder in places), None):
        return found
    raise LabError(
        f"{name} is not a finished session of {study.path}.",
        "Name a session's folder, as `toadstool sessions STUDY` lists them.",
    )


def _row(session: SessionEntry) -> list[str]:
    info = session.info
    return [
        session.folder.name,
        info.participant,
        date(info.start_unix),
        *((info.rules.name, f"{info.score:,}") if info.scorecard.frames else "––"),
        info.outcome + ", simulated" * info.simulated,
        "on hold" if session.video_on_hold else "allowed" if session.video_allowed else "none",
        "yes" if session.included else "no",
    ]
