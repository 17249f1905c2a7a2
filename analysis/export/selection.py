"""Which sessions an export holds, what of them may leave the study, and under which name."""

import gc
import itertools
import re
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from operator import attrgetter
from pathlib import Path

from acquisition.storage.holdings import LeftOut
from acquisition.storage.inclusion import SessionEntry
from acquisition.storage.registry import Registry
from acquisition.storage.session import (
    FACE_FEATURES,
    FACE_VIDEO,
    GAME_VIDEO,
    SessionInfo,
    StoredAnswer,
)
from acquisition.storage.study_folder import StudyFolder
from analysis.cores import Work, map_on_cores
from analysis.export.formats import FORMATS, Format
from analysis.export.options import ExportOptions
from analysis.export.privacy import SharedSession, shared_info
from analysis.session import Session
from analysis.signals.derive import MAX_HOURS
from analysis.study import Study
from analysis.text_files import yes_or_no
from protocol.errors import LabError
from protocol.games import GAMES
from protocol.progress import Progress, silent
from protocol.study import StudyDefinition, StudyDetails

FIRST_NUMBER = 9001
"""Stand-in numbers start far above those that a study proposes as IDs."""


@dataclass(frozen=True)
class ExportedSession:
    """A session as a format sees it. Open one at a time, so that memory stays flat."""

    entry: SessionEntry
    definition: StudyDefinition
    """The study as it was when the session ran."""
    about: StudyDetails
    """The study's title, contact and licence as they are now."""
    label: str
    """The participant's name in the export: the ID, or its number if the format cannot hold it."""
    has_visits: bool
    """Whether the study has more than one."""
    face: Path | None
    """The face video, only if it may leave the study."""
    free_text: bool
    key: str
    """What keeps the neutral labels from being traced back."""

    @property
    def name(self) -> str:
        """What tells it apart from the export's other sessions."""
        return f"{self.label}-visit{self.info.visit}" if self.has_visits else self.label

    @cached_property
    def info(self) -> SessionInfo:
        """The session in brief, as far as that may leave the study."""
        return shared_info(self.entry.info, self.key, free_text=self.free_text)

    @property
    def answers(self) -> list[StoredAnswer]:
        """Its answers to the consent form's further items, and then to every other form."""
        items = self.info.consent.items.items()
        phase = next((phase.key for phase in self.info.phases if phase.kind == "consent"), "")
        return [
            StoredAnswer(phase=phase, form="consent", key=key, value=int(yes), label=yes_or_no(yes))
            for key, yes in items
        ] + self.info.form_answers

    def open(self, *, corrected: bool = True) -> SharedSession:
        """All of it that may leave the study."""
        if self.info.duration > 3 * 3600:
            gc.collect()  # a session refers to itself, so the one opened before lingers
        session = Session(self.entry, corrected)
        return SharedSession(session, self.key, free_text=self.free_text, face=bool(self.face))


@dataclass
class ExportSelection:
    """The sessions that an export holds, and why it lacks the others."""

    sessions: list[ExportedSession] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    """One for each session that is damaged."""


def select(
    study: StudyFolder, options: ExportOptions, progress: Progress = silent
) -> ExportSelection:
    """The included session of each visit."""
    form, left_out = FORMATS[options.format], list[LabError]()
    pictures = options.frames_of if options.format == "frames" else "face"
    faces = form.holds_faces and pictures != "game"
    videos = [FACE_VIDEO, FACE_FEATURES] * faces + [GAME_VIDEO] * (pictures != "face")
    listed = [session.entry for session in Study(study).all_sessions(left_out, videos, progress)]
    included, notices = _of_its_game([entry for entry in listed if entry.included], form)
    wanted = [entry for entry in included if options.include_simulated or not entry.info.simulated]
    selection = ExportSelection(notices=notices)
    for problem in left_out:
        sound = isinstance(problem, LeftOut) and problem.trouble != "damaged"
        (notices if sound else selection.faults).append(str(problem))
    notices += [
        f"{entry.folder.name} is excluded, and left out: {entry.reason.rstrip('.')}."
        for entry in listed
        if not entry.included
    ]
    if simulated := len(included) - len(wanted):
        notices.append(f"Simulated sessions left out: {simulated}.")

    with study.editing_registry() if study.writable else nullcontext(study.registry()) as registry:
        labels = _labels(wanted, listed, registry, form.id_pattern)
    now = study.definition()
    has_visits = now.design.visits > 1 or any(entry.info.visit > 1 for entry in wanted)
    for entry in wanted:
        session = Session(entry)
        try:
            _require_exportable(session)
            face = session.face_video(for_sharing=True) if faces else None
        except LabError as error:
            selection.faults.append(f"{entry.folder.name} is left out. {error}")
            continue
        exported = ExportedSession(
            entry,
            session.definition,
            now.study,
            labels[entry.info.participant],
            has_visits,
            face,
            options.include_free_text,
            registry.study_id,
        )
        selection.sessions.append(exported)
        notices += [
            f"The stream {name} of {entry.folder.name} is left out: its wearer or time is unsure."
            for name, spec in session.streams.specs.items()
            if spec.doubt
        ]
        notices += _video_notices(entry) if faces else []
    notices += [
        f"The format cannot hold the ID “{participant}”; it is {label} there."
        for participant, label in labels.items()
        if label != participant
    ]
    if selection.sessions:
        return selection
    if simulated and not selection.faults:
        raise LabError(
            "The study has only simulated sessions, and an export leaves those out.",
            "Choose to include simulated sessions (--include-simulated).",
        )
    why = " ".join(selection.faults + notices)
    raise LabError("The study has no session to export.", why or "Record or import one first.")


def _video_notices(entry: SessionEntry) -> list[str]:
    name = entry.folder.name
    if entry.video_refused_later:
        return [f"The face video of {name} is left out: the participant has since refused video."]
    return [
        f"The imported face video of {entry.info.participant} is left out until you confirm that "
        f"it may be exported: in the Recordings tab, or with `toadstool sessions STUDY "
        f"--allow-video {name}`."
    ] * entry.video_on_hold


def _require_exportable(session: Session) -> None:
    """Read what every format needs, so that a fault stops no export halfway."""
    if session.info.duration > MAX_HOURS * 3600:
        raise LabError(f"It spans more than {MAX_HOURS} hours.", "Exclude it.")
    _ = session.definition, session.streams, session.marks(), session.intervals()
    _ = session.traces(None), session.notes()


def on_every_core[R](
    write: Work[ExportedSession, R], sessions: list[ExportedSession], progress: Progress
) -> list[R]:
    """What `write` returns for each session. It must pickle, and touch only that one's files."""
    return list(map_on_cores(write, sessions, progress, _doing))


def _doing(session: ExportedSession) -> str:
    return f"Exporting participant {session.name}"


def _of_its_game(
    sessions: list[SessionEntry], form: Format
) -> tuple[list[SessionEntry], list[str]]:
    """The sessions that the format can hold, and a notice of the others."""
    held = [entry for entry in sessions if form.only_game in (None, entry.info.rules.name)]
    others = [
        entry.info for entry in sessions if form.only_game not in (None, entry.info.rules.name)
    ]
    if not (others and form.only_game):
        return held, []
    only = f"The {form.title} format is for {GAMES[form.only_game].title} only"
    titles = " and ".join(dict.fromkeys(info.rules.about.title for info in others))
    if not held:
        raise LabError(
            f"{only}: its readers replay the presses in that game. These sessions are of {titles}.",
            "Choose another format, such as BIDS, the aligned table or frames.",
        )
    who = ", ".join(info.participant for info in others)
    return held, [f"{only}, so those who played {titles} are left out: {who}."]


def _labels(
    chosen: list[SessionEntry], listed: list[SessionEntry], registry: Registry, id_pattern: str
) -> dict[str, str]:
    """Labels by ID. No two are alike, even on a disk that ignores case."""
    numbers, by_date = registry.numbers, attrgetter("info.start_unix")
    everyone = registry.withdrawn + [
        entry.info.participant for entry in sorted(listed, key=by_date)
    ]
    owners = {str(number): participant for participant, number in numbers.items()}
    for participant in sorted(everyone, key=numbers.__contains__):
        owners.setdefault(participant.casefold(), participant)

    labels = {}
    for participant in (entry.info.participant for entry in sorted(chosen, key=by_date)):
        if re.fullmatch(id_pattern, participant) and owners[participant.casefold()] == participant:
            labels[participant] = participant
            continue
        if participant not in numbers:
            after = itertools.count(max(numbers.values(), default=FIRST_NUMBER - 1) + 1)
            numbers[participant] = next(number for number in after if str(number) not in owners)
        labels[participant] = str(numbers[participant])
    return labels
