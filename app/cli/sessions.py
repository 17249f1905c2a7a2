"""`toadstool sessions`: the Recordings tab's list and its choices, in the terminal."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from acquisition.markers import Interval
from acquisition.storage.backup import back_up
from acquisition.storage.holdings import any_damaged
from acquisition.storage.study_folder import SessionEntry, StudyFolder
from analysis.annotations import add_note, check_interval, check_note
from analysis.formatting import clock, date, scores
from analysis.session import Session
from analysis.study import Study
from analysis.wearer_answers import WearerQuestion, answer_wearer
from app.cli.terminal import print_table, progress_bar, tell
from protocol.errors import LabError, explain
from protocol.typed_numbers import readings

_ALL = "all"
_COLUMNS = (
    "Session",
    "Participant",
    "Visit",
    "Date",
    "Game",
    "Score",
    "Outcome",
    "Face video",
    "Included",
)


def add_arguments(parser: ArgumentParser) -> None:
    """The options that follow STUDY."""
    parser.set_defaults(run="sessions:sessions")
    add = parser.add_argument
    add(
        "--include",
        "--count",
        action="append",
        default=[],
        metavar="SESSION",
        help="include this session, in place of any other of its visit",
    )
    add(
        "--exclude",
        action="append",
        default=[],
        metavar="SESSION",
        help="leave this session out of analyses and exports; its data stay",
    )
    add(
        "--pilot",
        action="append",
        default=[],
        metavar="SESSION",
        help="exclude this session as a pilot",
    )
    add("--reason", default="", metavar="TEXT", help="why, for --exclude and --pilot")
    add(
        "--note",
        action="append",
        default=[],
        nargs=2,
        metavar=("SESSION", "TEXT"),
        help="add a note to this session",
    )
    for option, purpose in (
        ("--interval", "name an interval"),
        ("--baseline", "name the baseline"),
    ):
        add(
            option,
            action="append",
            default=[],
            nargs=4,
            metavar=("SESSION", "NAME", "START", "END"),
            help=f"{purpose} of this session, in seconds or minutes:seconds on its clock",
        )
    add(
        "--remove-interval",
        action="append",
        default=[],
        nargs=2,
        metavar=("SESSION", "NAME"),
        help="remove a named interval or baseline",
    )
    for option, who in (("--same-wearer", "the participant"), ("--other-wearer", "someone else")):
        add(
            option,
            action="append",
            default=[],
            nargs=2,
            metavar=("SESSION", "STREAM"),
            help=f"say that {who} wore the source that came back as this stream",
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
    """Make the choices, all or none, then list the sessions. Fails if one is damaged."""
    study = StudyFolder(options.study)
    _choose(study, options)
    left_out: list[LabError] = []
    with progress_bar() as progress:
        listed = Study(study).all_sessions(left_out, progress=progress)
    if listed:
        print_table(_COLUMNS, [_row(study, session.entry) for session in listed])
    for session in listed:
        try:
            for text, made in session.notes():
                print(f"Note on {session.folder.name}, {date(made)}: {' '.join(text.split())}")
            for name, start, end, baseline in session.intervals():
                kind = "Baseline" if baseline else "Interval"
                print(f"{kind} of {session.folder.name}, {clock(start)} to {clock(end)}: {name}")
            for question in session.wearer_questions():
                print(f"{session.folder.name}: {question}")
        except LabError as error:
            left_out.append(error)
    tell(map(str, left_out) if listed or left_out else ["The study has no session yet."])
    return any_damaged(left_out)


def _choose(study: StudyFolder, options: Namespace) -> None:
    listed = study.sessions([])

    def find(name: str) -> SessionEntry:
        places = Path(name).resolve(), study.path / name
        if found := next((session for session in listed if session.folder in places), None):
            return found
        raise LabError(
            f"{name} is not a finished session of {study.path}.",
            "Name a session's folder, as `toadstool sessions STUDY` lists them.",
        )

    included = [find(name).folder for name in options.include]
    excluded = {find(name).folder: False for name in options.exclude}
    excluded |= {find(name).folder: True for name in options.pilot}
    notes = [(find(name).folder, check_note(text)) for name, text in options.note]
    videos = [find(name) for name in options.allow_video if name != _ALL]
    named = [
        _named(Session(find(name)), label, start, end, baseline)
        for baseline, given in ((False, options.interval), (True, options.baseline))
        for name, label, start, end in given
    ]
    unnamed = [_existing(Session(find(name)), label) for name, label in options.remove_interval]
    wearers = [
        (find(name).folder, _question(Session(find(name)), stream), same)
        for same, given in ((True, options.same_wearer), (False, options.other_wearer))
        for name, stream in given
    ]
    if both := excluded.keys() & included:
        raise LabError(f"{min(both).name} cannot be both included and excluded.", "Name it once.")
    if (options.exclude and not options.reason.strip()) or (options.reason and not excluded):
        raise LabError(
            "--exclude and --reason go together.", "Give --exclude SESSION --reason TEXT."
        )
    for session in videos:
        if not (session.video_on_hold or session.video_allowed):
            raise LabError(
                f"{session.folder.name} has no face video to confirm.",
                "Name a session whose video is on hold. A refusal or a withdrawal is final.",
            )
    for folder, pilot in excluded.items():
        study.exclude(folder, options.reason, pilot=pilot)
    for folder in included:
        study.include(folder)
    for session in listed if _ALL in options.allow_video else videos:
        if session.video_on_hold:
            study.confirm_video(session.folder)
    for folder, text in notes:
        add_note(folder, text)
    for changed, interval in unnamed:
        changed.remove_interval(interval)
    for changed, interval in named:
        changed.add_interval(interval)
    for answer in wearers:
        answer_wearer(*answer)
    annotated = {folder for folder, _ in notes} | {answer[0] for answer in wearers}
    for folder in annotated | {changed.folder for changed, _ in named + unnamed}:
        try:
            back_up(study, folder)
        except (LabError, OSError) as error:
            tell([f"The change is saved, but not in the second copy. {explain(error)}"])


def _named(
    session: Session, name: str, start: str, end: str, baseline: bool
) -> tuple[Session, Interval]:
    interval = Interval(name, _seconds(start), _seconds(end), baseline)
    return session, check_interval(interval, session.duration)


def _existing(session: Session, name: str) -> tuple[Session, Interval]:
    if found := [interval for interval in session.intervals() if interval.name == name]:
        return session, found[0]
    raise LabError(
        f"{session.folder.name} has no interval “{name}”.", "`toadstool sessions STUDY` lists them."
    )


def _seconds(text: str) -> float:
    parts = [readings(part) for part in text.split(":")]
    if len(parts) > 3 or any(len(numbers) != 1 or numbers[0] < 0 for numbers in parts):
        raise LabError(f"“{text}” is not one clear time.", "Write it as 90, 1:30 or 0:01:30.")
    return float(sum(numbers[0] * 60**place for place, numbers in enumerate(reversed(parts))))


def _question(session: Session, stream: str) -> WearerQuestion:
    if found := [asked for asked in session.wearer_questions() if stream in asked.streams]:
        return found[0]
    raise LabError(
        f"{session.folder.name} has no stream “{stream}” whose wearer is in doubt.",
        "`toadstool sessions STUDY` lists them.",
    )


def _row(study: StudyFolder, session: SessionEntry) -> list[str]:
    info = session.info
    return [
        session.folder.relative_to(study.path).as_posix(),
        info.participant,
        str(info.visit),
        date(info.start_unix),
        info.rules.name if info.frames else "–",
        scores(info),
        info.outcome + ", simulated" * info.simulated,
        "on hold" if session.video_on_hold else "allowed" if session.video_allowed else "none",
        "yes" if session.included else f"no: {session.reason}",
    ]
